package revenant.detail;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import revenant.transform.Coverage;
import revenant.transform.Opacity;

/** One search for active values in the memory that code without twins can reach. */
final class Exposure {
  private final ObjectGraph graph = new ObjectGraph(true);
  private final Task task;

  /**
   * It is given the task and the holder of each active value, or null for a static one, and says
   * whether the search is over.
   */
  private final BiPredicate<Task, Object> found;

  private boolean hasMetUntransformed;

  private Exposure(Task task, BiPredicate<Task, Object> found) {
    this.task = task;
    this.found = found;
  }

  /** In an array of numbers of any depth. */
  static boolean holdsActive(Object object, Task task) {
    if (object instanceof Object[] rows && rows.getClass().getComponentType().isArray()) {
      return Arrays.stream(rows).anyMatch(row -> holdsActive(row, task));
    }
    return Memory.holdsNumbers(object) && Memory.isOwnElseNotice(Memory.activeIn(object), task);
  }

  /** Through any fields and arrays and, if that leads to untransformed code, from every static. */
  static boolean reachesActive(Object root, Task task) {
    return searchFrom(root, task, owner -> Memory.isOwnElseNotice(owner, task));
  }

  /** The same search. It gives the task of each active value to a test that can end it. */
  static boolean searchFrom(Object root, Task task, Predicate<Task> found) {
    var exposure = new Exposure(task, (owner, holder) -> found.test(owner));
    if (exposure.search(root, true)) return true;
    if (exposure.hasMetUntransformed) UnseenThreads.noteUntransformedCall(task);
    return false;
  }

  /** Tells each run which of its numbers are among those that the JDK would print. */
  static void notePrinting(Object root, boolean readsFields, Task task) {
    if (task.printed.matchesAll() || root instanceof String) return;
    BiPredicate<Task, Object> note =
        (owner, holder) -> {
          owner.printed.addWithin(holder);
          return task.printed.matchesAll();
        };
    new Exposure(task, note).search(root, readsFields);
    if (task.hasRun() && task.printed.any()) task.unseenThreads.refresh();
  }

  /** Whether a static number is active, in a run that this thread may be working for. */
  static boolean hasActiveStatic(Task task) {
    return searchStatics(
        layout -> true, owner -> task.mayWorkFor(owner) && Memory.isOwnElseNotice(owner, task));
  }

  /** Searches only the holder's own numbers. A class, or a Field, stands for static ones. */
  static boolean searchWithin(Object holder, Predicate<Task> found) {
    if (Memory.holdsNumbers(holder) || Memory.isBox(holder)) {
      return tell(Memory.activeIn(holder), found);
    }
    if (holder instanceof Class<?> type) {
      return searchStatics(layout -> layout.owner().isAssignableFrom(type), found);
    }
    if (holder instanceof Field field && Modifier.isStatic(field.getModifiers())) {
      return searchStatics(layout -> layout.declares(field), found);
    }
    List<Layout> layouts = Layout.allOf(holder);
    if (layouts == null) {
      // What cannot be read may be active.
      Task task = Task.current();
      return task != null && task.hasRun() && found.test(task);
    }
    return layouts.stream().anyMatch(layout -> tell(layout.activeIn(holder), found));
  }

  static boolean searchStatics(Predicate<Layout> chosen, Predicate<Task> found) {
    return Task.RUNNING.stream()
        .flatMap(run -> run.statics.stream())
        .anyMatch(layout -> chosen.test(layout) && tell(layout.activeIn(null), found));
  }

  private static boolean tell(Task owner, Predicate<Task> found) {
    return owner != null && found.test(owner);
  }

  /** Unless it reads fields, it leaves out the user's objects, which print themselves in twins. */
  private boolean search(Object root, boolean readsFields) {
    Predicate<Object> enters =
        object -> !(object instanceof Class) && (readsFields || isContainer(object));
    Predicate<Object> ends =
        object ->
            (readsFields && searchStaticsIfUntransformed(object))
                || (enters.test(object) && searchWithin(object, run -> found.test(run, object)));
    graph.follow(root);
    return graph.find(ends, enters) != null;
  }

  private static boolean isContainer(Object object) {
    return Coverage.isJdk(object.getClass())
        || object instanceof Object[]
        || object instanceof Collection
        || object instanceof Map
        || object instanceof Map.Entry;
  }

  /** Says whether the search is over. */
  private boolean searchStaticsIfUntransformed(Object object) {
    Class<?> type = object instanceof Class<?> named ? named : object.getClass();
    if (hasMetUntransformed || !Opacity.isUntransformed(type)) return false;
    hasMetUntransformed = true;
    if (Task.RUNNING.stream().noneMatch(task::mayWorkFor)) return false;
    graph.followStatics();
    return searchStatics(layout -> true, owner -> found.test(owner, null));
  }
}

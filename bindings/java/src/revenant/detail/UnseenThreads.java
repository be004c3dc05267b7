package revenant.detail;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import revenant.RevenantException;
import revenant.transform.Opacity;

/**
 * One run's watch on the threads whose code is not transformed, and so has no checks of its own.
 *
 * <p>Short of a data race, such a thread gets a value only when the run synchronises on an object
 * that it can reach. If it can then reach an active value too, the run is exposed. An exposed run
 * is refused unless all such threads have slept throughout.
 *
 * <p>A thread that runs during a walk can move an object out of its way. So a walk stands only if
 * no thread ran meanwhile; otherwise the JVM repeats it, at more cost, with all of them stopped.
 */
final class UnseenThreads {
  /** Each can take milliseconds. After so many, the run counts as exposed. */
  private static final int MOST_SEARCHES = 256;
  /** In place of a time. It is also that of a thread which has ended. */
  private static final long HAS_RUN = -1;

  /** What a thread held when it had used so much processor time. */
  private record Roots(long time, List<Object> objects) {}

  private final Task task;
  /** The processor time that each had used when it was first seen. */
  private final Map<Thread, Long> times = new ConcurrentHashMap<>();
  /** Of every other thread, since one with twins can pass a box on. They outlast the thread. */
  private final Map<Thread, Roots> roots = new HashMap<>();

  /** Whether threads may have begun, or have come to reach more, since the last search. */
  private volatile boolean isStale = true;
  /** Null unless there are such threads, and the run is not yet exposed. */
  private ObjectGraph reach;

  private boolean reachesActive;
  private long searches;
  /** Makes the refusal, for the place at which the run was exposed; or is null. */
  private Function<Thread, RevenantException> exposure;

  UnseenThreads(Task task) {
    this.task = task;
  }

  /** Before this thread calls untransformed code, which may wait, signal or start a thread. */
  static void noteUntransformedCall(Task caller) {
    if (caller.hasRun()) {
      // Such a call is slow already, so its search, and the next, are not held against the run.
      caller.unseenThreads.searches -= 2;
      caller.unseenThreads.give(null);
      caller.unseenThreads.expectChange();
      return;
    }
    for (Task run : Task.RUNNING) {
      UnseenThreads watch = run.unseenThreads;
      if (watch != null && watch.times.put(Thread.currentThread(), HAS_RUN) == null) {
        watch.expectChange();
      }
    }
  }

  void expectChange() {
    isStale = true;
  }

  /** Call before text can leave the run: its reader may have ended by the time that it answers. */
  void refresh() {
    if (isStale) search();
  }

  /** Before the run publishes through the object. Says whether they can reach that. */
  boolean give(Object shared) {
    boolean wasInReach = isInReach(shared);
    if (wasInReach || isStale) search();
    if (reach == null || !(wasInReach || isInReach(shared))) return false;
    expectChange();
    handOver(shared);
    return true;
  }

  /** For what goes with an object that they can reach. */
  void handOver(Object value) {
    if (reach == null) return;
    reach.follow(value);
    walk();
    if (reachesActive) expose();
  }

  /** Before the run learns something through the object. Text can have gone out by any route. */
  void take(Object shared) {
    boolean hasPrinted = task.printed.any();
    if (hasPrinted && !isInReach(shared)) refresh();
    if (!isInReach(shared)) return;
    expectChange();
    if (hasPrinted) expose();
  }

  /** Call when the function has returned. */
  void refuseIfAnyRan() {
    if (exposure == null) return;
    times.forEach(
        (thread, time) -> {
          if (time == HAS_RUN || Stacks.timeOf(thread) != time) task.fail(exposure.apply(thread));
        });
  }

  /** Null stands for a static field. Any code can name a class or a literal. */
  private boolean isInReach(Object shared) {
    return reach != null
        && (shared == null
            || shared instanceof Class
            || shared instanceof String
            || reach.contains(shared));
  }

  private void expose() {
    exposure = Refusals.unseenThread();
    if (exposure != null) reach = null;
  }

  private void search() {
    isStale = false;
    if (!LoadedClasses.UNTRANSFORMED.exist()) return;
    Map<Thread, Long> before = Stacks.times();
    addUnseen(before);
    if (times.isEmpty() || exposure != null) return;
    reach = new ObjectGraph(false);
    reach.follow(System.getProperties());
    reach.followStatics();
    reachesActive = Exposure.searchStatics(layout -> true, owner -> owner == task);
    for (Thread thread : before.keySet()) reach.follow(rootsOf(thread));
    roots.values().forEach(held -> reach.follow(held.objects));
    walk();
    if (!Stacks.times().equals(before)) {
      reach.follow(Stacks.reachAtOnce(Set.of(), ObjectGraph.usersClasses(), ObjectGraph::isOpen));
      walk();
    }
    if (++searches > MOST_SEARCHES) expose();
  }

  private void addUnseen(Map<Thread, Long> before) {
    before.forEach(
        (thread, time) -> {
          if (!times.containsKey(thread) && isUnseen(thread)) times.putIfAbsent(thread, time);
        });
    if (!LoadedClasses.UNTRANSFORMED_FUNCTIONS.exist() || thatRanSince(before).isEmpty()) return;
    Predicate<Class<?>> enters = type -> Wrappers.isWrapper(type) && ObjectGraph.isOpen(type);
    if (Stacks.reachAtOnce(times.keySet(), Stream.of(), enters).stream()
        .anyMatch(object -> Wrappers.isUntransformedFunction(object.getClass()))) {
      thatRanSince(before).forEach(thread -> times.putIfAbsent(thread, HAS_RUN));
    }
  }

  /** Among those not yet known to be unseen. It includes any that have begun or ended. */
  private Set<Thread> thatRanSince(Map<Thread, Long> before) {
    Map<Thread, Long> now = Stacks.times();
    var threads = new HashSet<>(now.keySet());
    threads.addAll(before.keySet());
    threads.removeIf(at -> times.containsKey(at) || Objects.equals(before.get(at), now.get(at)));
    return threads;
  }

  /** Between the turns of a periodic task, only its pool's queue leads to it. */
  private boolean isUnseen(Thread thread) {
    return Arrays.stream(Stacks.classesOf(thread)).anyMatch(Opacity::hasNoTwins)
        || (LoadedClasses.UNTRANSFORMED_FUNCTIONS.exist()
            && Wrappers.untransformedFunctionIn(rootsOf(thread)) != null);
  }

  private List<Object> rootsOf(Thread thread) {
    long time = Stacks.timeOf(thread);
    Roots known = roots.get(thread);
    if (known != null && (time == known.time || time == HAS_RUN)) return known.objects;
    var objects = new ArrayList<>(Arrays.asList(Stacks.localsOf(thread)));
    ObjectGraph.forEachRootIn(thread, objects::add);
    objects.add(thread);
    roots.put(thread, new Roots(time, objects));
    return objects;
  }

  /** It goes on past an active value, since all that they reach must be known. */
  private void walk() {
    reach.find(
        object -> {
          reachesActive =
              reachesActive
                  || (!(object instanceof Class)
                      && Exposure.searchWithin(object, owner -> owner == task));
          return false;
        },
        object -> true);
  }
}

package revenant.detail;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import revenant.RevenantException;

/**
 * One run's watch on the other threads, once the program has untransformed code. That has no checks
 * of its own, and any thread may begin it at any time.
 *
 * <p>Short of a data race, a thread gets a value only when the run synchronises on an object that
 * it can reach. If it can then reach an active value too, the run is exposed. An exposed run is
 * refused unless all other threads have slept throughout.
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

  final Cleanups cleanups = new Cleanups();

  private final Task task;
  /** The processor time that each had used when it was first seen. */
  private final Map<Thread, Long> times = new ConcurrentHashMap<>();
  /** They outlast the thread, which may have passed them on. */
  private final Map<Thread, Roots> roots = new HashMap<>();

  /** Whether threads may have begun, or have come to reach more, since the last search. */
  private volatile boolean isStale = true;
  /** Null unless there has been a search, and the run is not yet exposed. */
  private ObjectGraph reach;

  /** Whether the run went without a search, as all classes were then transformed. */
  private boolean hasSkippedSearch;

  private boolean hasSynchronised;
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
    }
    for (Task run : Task.RUNNING) {
      UnseenThreads watch = run == caller ? null : run.unseenThreads;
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
    hasSynchronised = true;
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
    hasSynchronised = true;
    boolean hasPrinted = task.printed.any();
    if (hasPrinted && !isInReach(shared)) refresh();
    if (!isInReach(shared)) return;
    expectChange();
    if (hasPrinted) expose();
  }

  /** Call when the function has returned. */
  void refuseIfAnyRan() {
    cleanups.refuseIfAnyRan(task, hasSynchronised);
    if (exposure == null && hasSkippedSearch && LoadedClasses.UNTRANSFORMED.exist()) expose();
    if (exposure == null) return;
    Stacks.times().keySet().forEach(thread -> times.putIfAbsent(thread, HAS_RUN));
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
    if (!LoadedClasses.UNTRANSFORMED.exist()) {
      if (!hasSkippedSearch) Stacks.times().forEach(times::putIfAbsent);
      hasSkippedSearch = true;
      return;
    }
    cleanups.noteThreads();
    Map<Thread, Long> before = Stacks.times();
    before.forEach(times::putIfAbsent);
    if (times.isEmpty() || exposure != null) return;
    reach = new ObjectGraph(false);
    reach.follow(System.getProperties());
    reach.followStatics();
    reachesActive = Exposure.searchStatics(layout -> true, owner -> owner == task);
    for (Thread thread : before.keySet()) reach.follow(rootsOf(thread));
    roots.values().forEach(held -> reach.follow(held.objects));
    walk();
    if (!Stacks.times().equals(before)) {
      reach.follow(Stacks.reachAtOnce(ObjectGraph.usersClasses(), ObjectGraph::isOpen));
      walk();
    }
    if (++searches > MOST_SEARCHES) expose();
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

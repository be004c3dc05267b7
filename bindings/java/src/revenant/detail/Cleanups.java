package revenant.detail;

import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One run's watch on the threads of finalizers and cleaners. They are given objects that nothing
 * leads to, so no search can clear them: if their code may be untransformed, they must sleep.
 */
final class Cleanups {
  /** In place of the time of a thread that was found later. */
  private static final long UNKNOWN = Long.MIN_VALUE;

  /** The processor time that each had used when the run began. */
  private final Map<Thread, Long> times = new ConcurrentHashMap<>();

  static {
    hearOfStarts();
  }

  Cleanups() {
    if (!LoadedClasses.UNTRANSFORMED.exist()) return;
    noteThreads();
    times.replaceAll((thread, unknown) -> Stacks.timeOf(thread));
  }

  /** A cleaner's thread may end before the run does. */
  void noteThreads() {
    Stacks.threads()
        .filter(thread -> isFinalizer(thread) || isUsersCleaner(thread))
        .forEach(thread -> times.putIfAbsent(thread, UNKNOWN));
  }

  /** The JVM calls this on each new thread: a cleaner's may end before any search finds it. */
  private static void started(Thread thread) {
    if (Task.RUNNING.isEmpty() || !isUsersCleaner(thread)) return;
    for (Task run : Task.RUNNING) {
      UnseenThreads watch = run.unseenThreads;
      if (watch != null) watch.cleanups.times.putIfAbsent(thread, UNKNOWN);
    }
  }

  private static native void hearOfStarts();

  /** An idle cleaner wakes once a minute, so it counts only if the run could learn its result. */
  void refuseIfAnyRan(Task task, boolean hasSynchronised) {
    if (!LoadedClasses.UNTRANSFORMED.exist()) return;
    noteThreads();
    times.forEach(
        (thread, time) -> {
          boolean finalizes = isFinalizer(thread);
          if (!(finalizes || hasSynchronised)) return;
          if (time == Stacks.timeOf(thread)) return;
          LoadedClasses code =
              finalizes
                  ? LoadedClasses.UNTRANSFORMED_FINALIZERS
                  : LoadedClasses.UNTRANSFORMED_FUNCTIONS;
          if (code.exist()) Refusals.cleanup(thread, code.example(), task);
        });
  }

  private static boolean isFinalizer(Thread thread) {
    return thread.getClass().getName().equals("java.lang.ref.Finalizer$FinalizerThread");
  }

  /** Only the JDK can register actions with the common one. */
  private static boolean isUsersCleaner(Thread thread) {
    var roots = new ArrayList<Object>();
    ObjectGraph.forEachRootIn(thread, roots::add);
    return !thread.getName().equals("Common-Cleaner")
        && roots.stream()
            .filter(root -> root.getClass().getName().equals("jdk.internal.ref.CleanerImpl"))
            .anyMatch(root -> !NativeMemory.isCleanedBy(root));
  }
}

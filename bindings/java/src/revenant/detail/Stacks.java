package revenant.detail;

import static java.util.stream.Collectors.toMap;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What other threads are doing. A run has loaded its native methods. */
final class Stacks {
  private Stacks() {}

  /** The processor time of each other live thread that is not the JVM's own. */
  static Map<Thread, Long> times() {
    return threads().filter(Stacks::isWatched).collect(toMap(thread -> thread, Stacks::timeOf));
  }

  /**
   * What such threads and the classes' statics all lead to at one instant. It stops every thread
   * for a pass over the heap.
   */
  static List<Object> reachAtOnce(Stream<Class<?>> withStatics, Predicate<Class<?>> enters) {
    Stream<Object> closed =
        Stream.concat(
            threads().filter(thread -> !isWatched(thread)),
            References.classes().filter(enters.negate()));
    return Arrays.asList(reachAtOnce(withStatics.toArray(), closed.toArray()));
  }

  /** The objects that its frames refer to. It stops every thread for a moment. */
  static native Object[] localsOf(Thread thread);

  /** The processor time that it has used, or -1 if it has ended. */
  static native long timeOf(Thread thread);

  private static native Object[] reachAtOnce(Object[] withStatics, Object[] closed);

  static Stream<Thread> threads() {
    ThreadGroup system = Thread.currentThread().getThreadGroup();
    while (system.getParent() != null) system = system.getParent();
    var threads = new Thread[16];
    int count;
    while ((count = system.enumerate(threads)) == threads.length) threads = new Thread[2 * count];
    return Arrays.stream(threads, 0, count);
  }

  private static boolean isWatched(Thread thread) {
    ThreadGroup group = thread.getThreadGroup();
    return group != null
        && group.getParent() != null
        && !group.getName().equals("InnocuousThreadGroup")
        && thread != Thread.currentThread();
  }
}

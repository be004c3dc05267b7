package revenant.detail;

import java.util.Arrays;
import java.util.List;

/** What other threads are doing. A run has loaded its native methods. */
final class Stacks {
  private Stacks() {}

  /** The live ones, without the JVM's own. */
  static List<Thread> threads() {
    ThreadGroup system = Thread.currentThread().getThreadGroup();
    while (system.getParent() != null) system = system.getParent();
    var threads = new Thread[16];
    int count;
    while ((count = system.enumerate(threads)) == threads.length) threads = new Thread[2 * count];
    return Arrays.stream(threads, 0, count).filter(thread -> !isOfJvm(thread)).toList();
  }

  /** The class of each of its frames. */
  static native Class<?>[] classesOf(Thread thread);

  /** The objects that its frames refer to. It stops every thread for a moment. */
  static synchronized native Object[] localsOf(Thread thread);

  /** The processor time that it has used, or -1 if it has ended. */
  static native long timeOf(Thread thread);

  private static boolean isOfJvm(Thread thread) {
    ThreadGroup group = thread.getThreadGroup();
    return group == null
        || group.getParent() == null
        || group.getName().equals("InnocuousThreadGroup");
  }
}

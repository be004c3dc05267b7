package revenant.detail;

import java.util.Set;
import java.util.concurrent.Executor;

/** The points at which a twin may pass values to another thread, or take that thread's results. */
public final class Synchronisation {
  private static final Set<String> ONLY_GIVE =
      Set.of("put", "offer", "add", "set", "lazySet", "complete", "countDown", "execute");
  private static final Set<String> ONLY_TAKE =
      Set.of("get", "getOrDefault", "containsKey", "size", "isEmpty", "isDone", "isAlive", "peek");

  private Synchronisation() {}

  /** Before a load of a volatile field. The holder of a static one is null. */
  public static void load(Object holder, Task task) {
    if (task.hasRun()) take(holder, task);
  }

  /** Before a store in one. A primitive value is given as null. */
  public static void store(Object holder, Object value, Task task) {
    if (task.hasRun() && task.unseenThreads.give(holder)) task.unseenThreads.handOver(value);
  }

  /** Before a monitor is left. */
  public static void unlock(Object monitor, Task task) {
    load(monitor, task);
    store(monitor, null, task);
  }

  /** Before a call that synchronises on the object. Gives the sight of its other operands. */
  public static int call(Object shared, Callee callee, Task task) {
    if (!task.hasRun() || callee.isPassive() || shared == task.thread) return ForeignCalls.SEEN;
    if (!ONLY_GIVE.contains(callee.method())) take(shared, task);
    if (ONLY_TAKE.contains(callee.method())) return ForeignCalls.SEEN;
    boolean isInReach = task.unseenThreads.give(shared);
    if (shared instanceof Thread || shared instanceof Executor) task.unseenThreads.expectChange();
    return isInReach ? ForeignCalls.SHARED : ForeignCalls.SEEN;
  }

  private static void take(Object shared, Task task) {
    task.printed.noteSynchronisation();
    task.hashes.noteSynchronisation();
    task.unseenThreads.take(shared);
  }
}

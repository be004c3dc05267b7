package revenant.detail;

import java.util.Arrays;

/**
 * The cells of twins' locals, in one chunk that is used as a stack. A local's offset in its frame
 * is its slot. A caller leaves arguments just above its own frame, and finds the result there.
 */
public final class Frames {
  /** A call's arguments take no more slots. */
  static final int ARGUMENT_CELLS = 256;

  private Frames() {}

  /** Gives the new frame's base. */
  public static int open(int size, Task task) {
    int base = task.top;
    task.top = base + size;
    if (task.top + ARGUMENT_CELLS > task.frames.activity.length) grow(task);
    return base;
  }

  public static void setTop(int top, Task task) {
    task.top = top;
  }

  /** In a handler. Frames that the exception left are still open. */
  public static void caught(Throwable thrown, int top, Task task) {
    task.top = top;
    if (thrown instanceof VirtualMachineError error) Refusals.interruptedStep(error, task);
    Batch.finish(task);
    if (task.hasActiveBoxes && task.hasRun()) TextCalls.caught(thrown, task);
  }

  public static byte[] activity(Task task) {
    return task.frames.activity;
  }

  public static double[] tangents(Task task) {
    return task.frames.tangents;
  }

  public static void setPassive(int cell, Task task) {
    task.frames.activity[cell] = 0;
  }

  private static void grow(Task task) {
    int size = 2 * (task.top + ARGUMENT_CELLS);
    task.frames.tangents = Arrays.copyOf(task.frames.tangents, size);
    task.frames.activity = Arrays.copyOf(task.frames.activity, size);
  }
}

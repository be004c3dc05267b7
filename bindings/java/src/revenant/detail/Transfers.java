package revenant.detail;

import java.util.Arrays;
import revenant.detail.Tilt.Part;

/** The steps that the runtime takes itself, for library calls: forward, tangent and reverse. */
public final class Transfers extends ReverseTwin {
  private static final int COPY = 0;
  private static final int FILL = 1;
  private static final int COMBINE = 2;
  private static final int SHORTCUT = 3;
  private static final int STEP_SIZE = 4;
  private static final int CANCELLATION = 5;
  static final int STEPS = 6;

  Transfers() {}

  /** Zero times an infinite partial derivative is zero. */
  private static double share(double partial, double derivative) {
    return derivative == 0 ? 0 : partial * derivative;
  }

  /** Both chunks are the task's own. The ranges may overlap. */
  static void copy(Chunk source, int from, Chunk target, int to, int count, Task task) {
    System.arraycopy(source.activity, from, target.activity, to, count);
    if (task.isTangent) {
      System.arraycopy(source.tangents, from, target.tangents, to, count);
    } else {
      push(COPY, source.pseudoAddress(from), target.pseudoAddress(to), count, task);
    }
  }

  /** From one active cell of the frames. */
  static void fill(int cell, Chunk target, int to, int count, Task task) {
    Arrays.fill(target.activity, to, to + count, (byte) 1);
    if (task.isTangent) {
      Arrays.fill(target.tangents, to, to + count, task.frames.tangents[cell]);
    } else {
      push(FILL, task.frames.pseudoAddress(cell), target.pseudoAddress(to), count, task);
    }
  }

  /**
   * Sets the cell above the frames from the first {@code count} of these, which are active. {@code
   * steep} is the call's number in {@link Infinities}, or 0.
   */
  static void combine(
      int[] cells, double[] partials, int count, boolean isBent, int steep, Task task) {
    int result = task.top;
    task.frames.activity[result] = 1;
    if (task.isTangent) {
      double[] tangents = task.frames.tangents;
      double sum = 0;
      for (int k = 0; k < count; ++k) sum += share(partials[k], tangents[cells[k]]);
      tangents[result] = sum;
      return;
    }
    int at = ValueStack.reserve(task);
    for (int k = 0; k < count; ++k) {
      task.values.words[at++] = cells[k] | (long) (steep << 1 | (isBent ? 1 : 0)) << Integer.SIZE;
      task.values.words[at++] = Double.doubleToRawLongBits(partials[k]);
    }
    ValueStack.commit(at, result, COMBINE, count, task);
  }

  static void shortcut(int cell, int site, boolean isTaken, double factor, Task task) {
    int at = ValueStack.reserve(task);
    task.values.words[at] = Double.doubleToRawLongBits(factor);
    task.values.words[at + 1] = site;
    ValueStack.commit(at + 2, cell, SHORTCUT, isTaken ? 1 : 0, task);
  }

  static void stepSize(int cell, double root, Task task) {
    pushNumber(STEP_SIZE, cell, root, task);
  }

  static void cancellation(int cell, double error, Task task) {
    pushNumber(CANCELLATION, cell, error, task);
  }

  private static void pushNumber(int step, int cell, double number, Task task) {
    int at = ValueStack.reserve(task);
    task.values.words[at] = Double.doubleToRawLongBits(number);
    ValueStack.commit(at + 1, cell, step, 0, task);
  }

  @Override
  public int undo(long[] words, int top, Sweep sweep, int successors) {
    long header = words[--top];
    int step = ValueStack.stepOf(header);
    if (step == COMBINE) return undoCombine(header, words, top, sweep);
    if (step == SHORTCUT) {
      double seed = sweep.seeds.of((int) words[--top], (header & 1) != 0);
      Sweep.frames(sweep)[ValueStack.high(header)] += seed * Double.longBitsToDouble(words[--top]);
      return top;
    }
    if (step == CANCELLATION) {
      double error = Double.longBitsToDouble(words[--top]);
      if (sweep.isShaken) Sweep.frames(sweep)[ValueStack.high(header)] *= 1 + error;
      return top;
    }
    if (step == STEP_SIZE) {
      double[] frames = Sweep.frames(sweep);
      int cell = ValueStack.high(header);
      frames[cell] = sweep.stepSizes.apply(Double.longBitsToDouble(words[--top]), frames[cell]);
      return top;
    }
    long to = words[--top];
    long from = words[--top];
    double[] target = Sweep.rebase(Chunk.serialOf(to), sweep);
    double[] source = Sweep.rebase(Chunk.serialOf(from), sweep);
    int count = ValueStack.high(header);
    // In this order, an overlap never takes what has just been added.
    boolean descends = to < from;
    for (int n = 0; n < count; ++n) {
      int k = descends ? count - 1 - n : n;
      double adjoint = target[(int) to + k];
      target[(int) to + k] = 0;
      source[(int) from + (step == COPY ? k : 0)] += adjoint;
    }
    return top;
  }

  private static int undoCombine(long header, long[] words, int top, Sweep sweep) {
    double[] frames = Sweep.frames(sweep);
    int result = ValueStack.high(header);
    int count = (int) header & (ValueStack.CHANGED - 1);
    double adjoint = frames[result];
    frames[result] = 0;
    for (int k = 0; k < count; ++k) {
      double partial = Double.longBitsToDouble(words[--top]);
      long operand = words[--top];
      int kind = ValueStack.high(operand);
      sweep.hasMetInfinity |= kind > 1;
      frames[(int) operand] +=
          sweep.tilt == null
              ? share(partial, adjoint)
              : tiltedShare(partial, adjoint, kind, top, sweep);
    }
    return top;
  }

  private static double tiltedShare(
      double partial, double adjoint, int kind, int salt, Sweep sweep) {
    Tilt.beginTerm(sweep);
    if (kind > 1 && !Double.isFinite(partial)) {
      String place = sweep.infinities.placeOf(kind >> 1);
      return sweep.tilt.times(adjoint, Double.POSITIVE_INFINITY, Part.ROOT, 0, salt, place);
    }
    Part part = kind % 2 != 0 ? Part.BENT : Part.FIXED;
    return sweep.tilt.times(adjoint, partial, part, 0, salt, null);
  }

  private static void push(int step, long from, long to, int count, Task task) {
    int at = ValueStack.reserve(task);
    task.values.words[at] = from;
    task.values.words[at + 1] = to;
    ValueStack.commit(at + 2, count, step, 0, task);
  }
}

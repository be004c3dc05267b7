package revenant.detail;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import revenant.detail.Convergence.Form;

/**
 * What the JDK's methods of the same names do to cells. Each takes the call's result, its receiver
 * and its arguments, with objects as Object and with a cell of the frames in place of each number.
 * Each runs after the call, which has checked the bounds, but sort needs the old order.
 */
public final class Models {
  private Models() {}

  /** Of a test for zero. It is below the step of any finite difference. */
  public static double largestTolerance(boolean isWide) {
    return isWide ? 1.1e-8 : 1.1e-5;
  }

  /** What rounding may leave of a zero, as a share of its scale. */
  private static double largestResidue(boolean isWide) {
    return isWide ? 1e-13 : 1e-6;
  }

  /** The same for its slope. */
  private static double residueSlope(boolean isWide) {
    return isWide ? 1e-4 : 3e-2;
  }

  public static void arraycopy(
      Object source, int from, Object target, int to, int length, Task task) {
    if (!Memory.holdsNumbers(source)) return;
    Chunk chunk = task.cache.entryOf(source).chunk;
    if (Memory.isOwnElseNotice(Memory.activeIn(chunk, from, length), task)) {
      Transfers.copy(chunk, from, Memory.birth(target, task), to, length, task);
    } else {
      makePassive(target, to, length, task);
    }
  }

  public static void clone(Object copy, Object source, Task task) {
    copyOf(copy, source, Array.getLength(source), task);
  }

  public static void copyOf(Object copy, Object source, int length, Task task) {
    copyOfRange(copy, source, 0, length, task);
  }

  public static void copyOfRange(Object copy, Object source, int from, int to, Task task) {
    arraycopy(source, from, copy, 0, Math.min(to, Array.getLength(source)) - from, task);
  }

  public static void fill(Object array, int cell, Task task) {
    fill(array, 0, Array.getLength(array), cell, task);
  }

  public static void fill(Object array, int from, int to, int cell, Task task) {
    if (task.frames.activity[cell] != 0) {
      Transfers.fill(cell, Memory.birth(array, task), from, to - from, task);
    } else {
      makePassive(array, from, to - from, task);
    }
  }

  public static void sort(Object array, Task task) {
    if (array != null) sort(array, 0, Array.getLength(array), task);
  }

  public static void sort(Object array, int from, int to, Task task) {
    if (array == null || from < 0 || from > to || to > Array.getLength(array)) return;
    Chunk chunk = task.cache.entryOf(array).chunk;
    if (!Memory.isOwnElseNotice(Memory.activeIn(chunk, from, to - from), task)) return;
    List<Integer> order =
        IntStream.range(from, to)
            .boxed()
            .sorted(Comparator.comparingDouble(k -> Array.getDouble(array, k)))
            .toList();
    Chunk sorted = task.heap.birth(null, to - from);
    for (int k = 0; k < order.size(); ++k) Transfers.copy(chunk, order.get(k), sorted, k, 1, task);
    Transfers.copy(sorted, 0, chunk, from, to - from, task);
  }

  /** Double and Float keep no cache, so the box is new. */
  public static void valueOf(Object box, int cell, Task task) {
    if (task.frames.activity[cell] == 0) return;
    task.hasActiveBoxes = true;
    Transfers.fill(cell, Memory.birth(box, task), 0, 1, task);
  }

  /** The shortcut is taken unless one of the two comparisons is positive. */
  public static void shortcut(
      int cell, int size, int bound, int kind, int isWide, Object place, Task task) {
    if (bound <= 0) task.shortcuts.test(cell, size <= 0, kind, isWide != 0, (String) place, task);
  }

  /** Twins call this before a test that may be a shortcut, for the sake of that model. */
  public static void shortcut(
      double number, int size, int bound, int kind, int isWide, String place) {}

  /** It is none if the divisor is passive. */
  public static void ratio(
      int cell, int size, int bound, int divisor, int kind, int isWide, Object place, Task task) {
    if (task.frames.activity[divisor] != 0) shortcut(cell, size, bound, kind, isWide, place, task);
  }

  /** Likewise, after a quotient whose divisor has a floor. */
  public static void ratio(
      double number, int size, int bound, double divisor, int kind, int isWide, String place) {}

  /** The size and the bound come as their bits. */
  public static void convergence(
      int cell, long size, long bound, int form, int isWide, Object place, Task task) {
    task.shortcuts.testConvergence(
        cell, fromBits(size), fromBits(bound), Form.of(form), isWide != 0, (String) place, task);
  }

  /** Likewise, before a test that may end an iteration. */
  public static void convergence(
      double number, long size, long bound, int form, int isWide, String place) {}

  public static void step(
      int cell, long error, long bound, int form, int halves, Object place, Task task) {
    task.shortcuts.testStep(
        cell, fromBits(error), fromBits(bound), Form.of(form), halves != 0, (String) place, task);
  }

  /** Likewise, before a test that accepts an adaptive step, or else halves an interval. */
  public static void step(
      double number, long error, long bound, int form, int halves, String place) {}

  public static void allowed(int cell, long unit, int kind, int isWide, Object place, Task task) {
    task.shortcuts.testAllowed(cell, fromBits(unit), kind, isWide != 0, (String) place, task);
  }

  /** Likewise, for a number that may have that slope for a relative change of 1 in an input. */
  public static void allowed(double number, long unit, int kind, int isWide, String place) {}

  public static void search(
      int cell, long a, long b, int bothVary, int isWide, Object place, Task task) {
    task.shortcuts.testSearch(
        cell, fromBits(a), fromBits(b), bothVary != 0, isWide != 0, (String) place, task);
  }

  /** Likewise, before a comparison that may steer a search. */
  public static void search(double gap, long a, long b, int bothVary, int isWide, String place) {}

  public static void searchBegins(Object place, Task task) {
    task.shortcuts.beginSearch((String) place);
  }

  /** Likewise, before its loop. */
  public static void searchBegins(String place) {}

  public static void stepError(int cell, long error, Object place, Task task) {
    task.shortcuts.testStep(
        cell, Math.abs(fromBits(error)), 1, Form.ELEMENTS, false, (String) place, task);
  }

  /** Likewise, for each component of an adaptive step's error. */
  public static void stepError(double number, long error, String place) {}

  /** The result has the argument's cell. */
  public static void stepSize(int cell, long root, Object place, Task task) {
    task.stepSizes.note(cell, fromBits(root), (String) place, task);
  }

  /** Twins pass the root of such an error through this. */
  public static double stepSize(double root, long bits, String place) {
    return root;
  }

  /** The result has the argument's cell. */
  public static void cancellation(int cell, long factor, long error, Object place, Task task) {
    task.shaking.note(cell, fromBits(factor), fromBits(error), (String) place, task);
  }

  /** Twins pass a factor of a quotient that may be near 0 / 0 through this. */
  public static double cancellation(double factor, long bits, long error, String place) {
    return factor;
  }

  /** Before a call whose answer may end a loop, and with none after it. */
  public static void ask(int answers) {
    Task task = Task.current();
    if (task != null) task.endingAnswers = answers;
  }

  /** Those of NaN, unless the answer would end a loop. */
  public static long boundIfAsked(long bits, int answer) {
    Task task = Task.current();
    return task != null && (task.endingAnswers & answer) != 0 ? bits : bitsOf(Double.NaN);
  }

  public static long bitsOf(double number) {
    return Double.doubleToRawLongBits(number);
  }

  private static double fromBits(long bits) {
    return Double.longBitsToDouble(bits);
  }

  /** Those of the larger of two sizes. */
  public static long largerBits(long bits, double number) {
    return Math.max(bits, bitsOf(Math.abs(number)));
  }

  /** That of the arm which a minimum or a maximum takes. The ranks break a tie. */
  public static int rankOfChosen(double a, double b, int rankOfA, int rankOfB, boolean isLeast) {
    boolean isLess = a == b ? rankOfA < rankOfB : a < b;
    return isLess == isLeast ? rankOfA : rankOfB;
  }

  public static double shareOfRank(int chosen, int rank) {
    return chosen == rank ? 1 : 0;
  }

  /** Positive unless it is whole. */
  public static int compareFraction(double number) {
    return number == Math.rint(number) ? 0 : 1;
  }

  /** Positive while a bisection is so coarse that it only finds a first guess. */
  public static int compareStep(double bound, double point) {
    return Double.compare(Math.abs(point - bound), 1e-4 * Math.abs(point) + 1e-5);
  }

  /** Positive unless a series ends at this factor. A loose tolerance ends one near zero too. */
  public static int compareFactor(double factor) {
    return Double.compare(Math.abs(factor), 1e-6);
  }

  /** The bits of 0, unless the number is within its bound and no larger than rounding. */
  public static long unitOfResidue(double number, double factor, double other, boolean isWide) {
    double tolerance = Math.min(Math.abs(factor), Math.abs(other));
    double scale = Math.max(Math.abs(factor), Math.abs(other));
    boolean isSmall = Math.abs(number) <= Math.min(tolerance, largestResidue(isWide)) * scale;
    boolean counts = isSmall && tolerance <= largestTolerance(isWide);
    return bitsOf(counts ? residueSlope(isWide) * scale : 0);
  }

  /** The bits of 0, unless a norm's square is only rounding, and so small that a floor counts. */
  public static long unitOfSquare(double square, double floor, boolean isWide) {
    double norm = Math.sqrt(square);
    boolean isSmall = norm <= Math.min(1e3 * Math.sqrt(floor), largestResidue(isWide));
    boolean counts = isSmall && floor <= largestTolerance(isWide);
    return bitsOf(counts ? 2 * norm * residueSlope(isWide) : 0);
  }

  /** The bits of 0, unless a rounding keeps six digits. A zero has none, but may have a slope. */
  public static long unitOfRounding(double scaled) {
    double mostStairs = 1e5;
    return bitsOf(scaled == 0 || Math.abs(scaled) > mostStairs ? mostStairs : 0);
  }

  /** The bits of 0, unless both sides are what rounding has left of numbers like the term. */
  public static long unitOfRotation(double side, double otherSide, double term, boolean isWide) {
    double size = Math.abs(side) + Math.abs(otherSide);
    // A repeated value of zero has no scale of its own.
    double scale = Math.max(Math.abs(term), 3e-3);
    boolean isResidue = size > 0 && size < (isWide ? 4e-11 : 2e-5) * scale;
    return bitsOf(isResidue ? residueSlope(isWide) * scale : 0);
  }

  /**
   * The bits of a factor's relative rounding, or of 0 if its slope can bear that. The factor is a
   * difference with that term, unless that is 0. It vanishes where {@code a} meets {@code b}, if
   * those are numbers.
   */
  public static long errorOfFactor(long factor, double term, double a, double b, boolean isWide) {
    double left = term != 0 ? Math.abs(fromBits(factor) / term) : 1;
    double error = Math.min((isWide ? Math.ulp(1.0) : Math.ulp(1f)) / left, 1);
    double nearness = Double.isNaN(a) ? left : Math.abs(b != 0 ? a / b - 1 : a);
    return bitsOf(nearness > 0 && error > 1e-4 * nearness ? error : 0);
  }

  /** Twins call these for the operator, so that it can have a rule. */
  public static double remainder(double dividend, double divisor) {
    return dividend % divisor;
  }

  public static float remainder(float dividend, float divisor) {
    return dividend % divisor;
  }

  /** Has the value of the second, and the derivative of the first. */
  public static double withValue(double followed, double value) {
    return value;
  }

  // These are passive.

  /** The very arrays of Commons Math's vectors, which the jar is not compiled against. */
  public static double[][] arraysIn(Object[] vectors) {
    double[][] arrays = new double[vectors.length][];
    try {
      for (int k = 0; k < arrays.length; ++k) {
        arrays[k] = (double[]) vectors[k].getClass().getMethod("getDataRef").invoke(vectors[k]);
      }
    } catch (ReflectiveOperationException otherVersion) {
      throw new IllegalStateException(otherVersion);
    }
    return arrays;
  }

  public static double valueAlone(double number) {
    return number;
  }

  public static long doubleToLongBits(double number) {
    return Double.doubleToLongBits(number);
  }

  public static long doubleToRawLongBits(double number) {
    return Double.doubleToRawLongBits(number);
  }

  public static int floatToIntBits(float number) {
    return Float.floatToIntBits(number);
  }

  public static int floatToRawIntBits(float number) {
    return Float.floatToRawIntBits(number);
  }

  /** After any object's clone, in plain methods too: the copy must not share its pseudo-address. */
  public static void cloned(Object source, Object copy) {
    if (!Task.anyRunning || copy == null || copy == source) return;
    if (copy.getClass() != source.getClass()) return;
    Task task = Task.current();
    // Old compilers name Object.clone for arrays too.
    if (task != null && Memory.holdsNumbers(source)) clone(copy, source, task);
    List<Layout> layouts = Layout.allOf(copy);
    if (layouts == null) {
      String what = "a clone of " + copy.getClass().getName();
      if (task != null && task.hasRun()) Refusals.activeField(what, task);
      return;
    }
    for (Layout layout : layouts) {
      Chunk chunk = layout.chunkOf(source);
      int offset = layout.offsetOf(source);
      if (chunk != layout.chunkOf(copy) || offset != layout.offsetOf(copy)) continue;
      layout.set(copy, null, 0);
      if (task == null || !Memory.isOwnElseNotice(layout.activeIn(source), task)) continue;
      layout.birth(copy, task);
      int size = layout.cells().size();
      Transfers.copy(chunk, offset, layout.chunkOf(copy), layout.offsetOf(copy), size, task);
    }
  }

  /** Into the cell above the frames, which is passive. */
  static void unbox(Object box, Task task) {
    Chunk chunk = IdentityTable.chunkOf(box);
    if (Memory.isOwnElseNotice(Memory.activeIn(chunk, 0, 1), task)) {
      Transfers.copy(chunk, 0, task.frames, task.top, 1, task);
    }
  }

  private static void makePassive(Object array, int first, int count, Task task) {
    Chunk chunk = task.cache.entryOf(array).chunk;
    if (Memory.isOwn(chunk, task)) {
      Arrays.fill(chunk.activity, first, first + count, (byte) 0);
    } else {
      Memory.noticeOtherRun(chunk, first, count);
    }
  }
}

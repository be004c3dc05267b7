package revenant.detail;

import java.util.function.Supplier;

/**
 * Near 0 / 0, a quotient's slope is the difference of two huge ones, and their rounding may be all
 * that is left of it. That often does not matter, as where a square of the divisor multiplies it.
 * So one more sweep is <i>shaken</i>: there, one of the two is off by its rounding. A tangent
 * cannot know what that will do to the result, and has a limit.
 */
final class Shaking {
  // Of the gradient; and of a quotient, for a tangent's relative change of 1 in an input.
  private static final double LARGEST_SHARE = 1e-3;
  private static final double LARGEST_SHARE_OF_QUOTIENT = 1e-2;

  private String place;

  /** The cell holds a factor of the quotient, and {@code error} is its relative rounding. */
  void note(int cell, double factor, double error, String where, Task task) {
    if (error == 0 || task.frames.activity[cell] == 0) return;
    if (!task.isTangent) {
      place = where;
      Transfers.cancellation(cell, error, task);
    } else if (error * Math.abs(task.frames.tangents[cell])
        > LARGEST_SHARE_OF_QUOTIENT * Math.abs(factor) * task.shortcuts.relativeDirection) {
      throw task.fail(Refusals.shortcut(ShortcutKind.CANCELLATION, where));
    }
  }

  void judge(double value, double[] gradient, double[] inputSizes, Supplier<double[]> sweep) {
    if (place == null) return;
    double[] shaken = sweep.get();
    // No relative change in a tiny input would show.
    if (StepSizes.changeOf(value, gradient, shaken, k -> inputSizes[k]) > LARGEST_SHARE
        || StepSizes.changeOf(value, gradient, shaken, k -> 1) > LARGEST_SHARE) {
      throw Refusals.shortcut(ShortcutKind.CANCELLATION, place);
    }
  }
}

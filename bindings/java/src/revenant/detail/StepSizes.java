package revenant.detail;

import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;

/**
 * The roots of errors by which a run scales its adaptive steps. Where stability limits those, their
 * slopes grow without bound, and the exact derivative is that of the solver's noise. One more sweep
 * holds them fixed. If that gives another gradient, a probe tells wild steps from a loose
 * tolerance. A tangent cannot know what a step will do to the result, and has a limit.
 */
final class StepSizes {
  /** What a sweep makes of a root's adjoint. */
  interface Filter {
    double apply(double root, double adjoint);
  }

  static final Filter KEEP = (root, adjoint) -> adjoint;

  // Of the gradient's largest component, for relative changes in the inputs.
  private static final double LARGEST_SHARE = 1e-3;
  // Relative slopes of a root: their mean size in a gradient, and the largest in a tangent. The
  // first must be larger, the smaller their share is.
  private static final double WILD_SLOPE = 10;
  private static final double WILD_SLOPE_TIMES_SHARE = 0.3;
  private static final double WILDEST_SLOPE = 1e7;

  private String place;
  private int count;

  void note(int cell, double root, String where, Task task) {
    if (task.frames.activity[cell] == 0 || root == 0 || !Double.isFinite(root)) return;
    if (!task.isTangent) {
      place = where;
      ++count;
      Transfers.stepSize(cell, root, task);
    } else if (Math.abs(task.frames.tangents[cell] / root)
        > WILDEST_SLOPE * task.shortcuts.relativeDirection) {
      throw task.fail(Refusals.shortcut(ShortcutKind.STEP_SIZE, where));
    }
  }

  /** Relative to the other's largest component, if the inputs have those sizes. */
  static double changeOf(
      double value, double[] gradient, double[] other, IntToDoubleFunction size) {
    // At an optimum the gradient is no measure of anything.
    double largest = 1e-3 * Math.abs(value);
    double largestChange = 0;
    for (int k = 0; k < other.length; ++k) {
      largest = Math.max(largest, size.applyAsDouble(k) * Math.abs(other[k]));
      largestChange =
          Math.max(largestChange, size.applyAsDouble(k) * Math.abs(gradient[k] - other[k]));
    }
    return largestChange / largest;
  }

  /** Each sweep gives the inputs' adjoints: the first from the output, and the second unseeded. */
  void judge(
      double value,
      double[] gradient,
      double[] inputSizes,
      Function<Filter, double[]> sweep,
      Function<Filter, double[]> probe) {
    if (count == 0) return;
    double[] fixed = sweep.apply((root, adjoint) -> 0);
    double share = changeOf(value, gradient, fixed, k -> inputSizes[k]);
    if (!(share > LARGEST_SHARE)) return;
    double wild = Math.max(WILD_SLOPE, WILD_SLOPE_TIMES_SHARE / share);
    // Of either sign, or many tame slopes would add up to a wild one.
    var random = new SplittableRandom(1);
    double[] probed = probe.apply((root, adjoint) -> adjoint + random.nextGaussian() / root);
    for (int k = 0; k < probed.length; ++k) {
      if (!(inputSizes[k] * Math.abs(probed[k]) <= wild * Math.sqrt(count))) {
        throw Refusals.shortcut(ShortcutKind.STEP_SIZE, place);
      }
    }
  }
}

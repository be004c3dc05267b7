package revenant.detail;

/** The ways in which a test for zero can drop a slope. */
public enum ShortcutKind {
  TERM(
      "a number is exactly 0 or 1, so the work on it is skipped, but it changes with the inputs:"
          + " remove the test, or move the point a little"),
  PATCH(
      "two numbers are equal, and the branch for that has the formula's value but not its slope:"
          + " give that branch its term of first order, as in x == 0 ? 1 + x / 2 : expm1(x) / x"),
  /** A norm has no slope at zero to be judged by, so any active one counts. */
  NORM(
      "a norm is zero, and the branch for that has the formula's value but not its slope:"
          + " give that branch its terms of first order, or move the point a little"),
  DIRECTION(
      "the direction of a vector of zero is taken, and the vector changes with the inputs; but"
          + " neither its direction nor its length has a slope there, and so nor has their product:"
          + " scale the vector itself, as in v * (n < 1e-8 ? 1 : sin(n) / n), or move the point a"
          + " little"),
  /** Its length comes from a loop or a call, so any active one counts. */
  UNSEEN_DIRECTION(DIRECTION.cause),
  SCALED_STEP(
      "a residual has vanished, and a floor under the divisor makes every later step zero, though"
          + " the slopes may still need them: start from another guess, or give the solve a rule"),
  NO_STEP(SCALED_STEP.cause),
  RATIO(
      "a guarded ratio of 0 / 0 changes with the inputs, but has no slope there, and so nor has its"
          + " product with the divisor: use the numerator itself in place of that product, or move"
          + " the point a little"),
  HUE(
      "two of the three numbers of a hue are equal, and their spread and its sector may each take"
          + " another side: move the point a little"),
  SIGNED_ROOT(
      "a root is given a sign, and both are zero and change with the inputs, but neither has a"
          + " slope there: compute the signed number directly near zero, or move the point a"
          + " little"),
  CANCELLATION(
      "a quotient is nearly 0 / 0, and rounding has swamped its slope: use its series near the"
          + " limit, as in abs(x) < 1e-4 ? 1 + x / 2 + x * x / 6 : expm1(x) / x"),
  LIBRARY(
      "the library has a special case for a number that is zero, and that zero changes with the"
          + " inputs: move the point a little"),
  REPEATED(
      "the inputs split a repeated eigenvalue or singular value, so its vectors have no derivative;"
          + " nor has a defective eigenvalue, or the long vector of a singular value of zero: move"
          + " the point a little"),
  ROTATION(REPEATED.cause),
  STEP(
      "the solution is at rest, so this adaptive step is too long for its slopes: move the point a"
          + " little, or limit the length of the steps"),
  STEP_SIZE(
      "the size of this adaptive step changes so fast with the inputs that the derivative is that"
          + " of the solver's error, and not of the solution: declare the method that gives the"
          + " error passive, and see that a tighter tolerance gives the same"),
  HALVING(
      "two estimates agree, but not their slopes, so this interval is too long for those: move the"
          + " point a little, or limit the length of the intervals"),
  SPECIAL_CASE(
      "a number is exactly whole, or equal to another, and the branch for that lacks the general"
          + " one's slope: move the point a little, or remove the test"),
  NEGLIGIBLE(
      "an entry is no larger than rounding and is taken for zero, but it changes with the inputs:"
          + " move the point a little, or remove the test"),
  FINE_ROUNDING(
      "a rounding keeps six digits or more of a number that changes with the inputs, as fixed point"
          + " does, but what is made of it has no slope: keep the number unrounded, or round it in"
          + " a passive method if it should have none"),
  INTERVAL(
      "the number is whole, so its floor and its ceiling are one point, with no slope between them:"
          + " interpolate from floor(x) to floor(x) + 1, or move the point a little"),
  PIN(
      "a number lies exactly on an edge, such as a knot or the end of a step, and two tests or"
          + " kinks send it to different sides, so each may leave the slope to the other: move the"
          + " point a little, or let both take a tie the same way"),
  TENT(
      "a point lies exactly on a knot, where neither its weight nor its neighbours' have a slope:"
          + " move the point a little; or find the cell once, and weigh by w and 1 - w"),
  INFINITY(
      "an infinite slope meets a slope of zero, as where a root of 0 is squared, so their product"
          + " is not known: move the point a little, or write the formula without this step"),
  KEY(
      "a number equals its key in a table or a cache, but the inputs move them apart, so what is"
          + " kept there has the wrong slope: compute the value anew, or clear the cache first"),
  BISECTION(
      "the root of this bisection changes with the inputs, but is made of the first bounds alone:"
          + " bisect in a passive method, and then take one step of Newton's method"),
  SEARCH(
      "what this search by comparisons closes in upon changes with the inputs, but the point that"
          + " it finds is made of its steps alone: search in a passive method, and then take one"
          + " step of Newton's method; a least value that is computed again there needs none"),
  SERIES(
      "a series ends at a factor of zero, and its later terms change with the inputs: move the"
          + " point a little, or sum a fixed number of terms"),
  THIRD_CASE(
      "two numbers are equal, so the work for either order is skipped, but they change with the"
          + " inputs: let one of the two tests include the tie, or move the point a little"),
  ITERATION(
      "an iteration ends before its slopes have converged, since its first guess is right or nearly"
          + " so, or its error has vanished at once: start from another guess; or, if it has taken"
          + " a step of Newton's method, compute what it tests in a passive method");

  final String cause;

  ShortcutKind(String cause) {
    this.cause = cause;
  }

  /** It is then judged by that alone. */
  boolean hasAllowance() {
    return switch (this) {
      case ITERATION, STEP, HALVING, SEARCH, NEGLIGIBLE, FINE_ROUNDING, ROTATION, SCALED_STEP ->
          true;
      default -> false;
    };
  }

  /** Its number is a norm of zero, which has no slope to be judged by. */
  boolean isRefusedUnprobed() {
    return this == NORM || this == UNSEEN_DIRECTION || this == NO_STEP;
  }

  /** For a number's slope, relative to those of the others at the same test. */
  double tolerance(boolean isWide) {
    if (hasAllowance()) return 1;
    return switch (this) {
      // What it compares may be a product that shrinks with the interval.
      case BISECTION, SERIES -> 0;
      case REPEATED -> 1e-9;
      // A slope lags its value, so that of a converged residual is about the root of a rounding.
      default -> isWide ? 1e-5 : 3e-3;
    };
  }
}

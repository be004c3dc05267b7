package automatic;

import static automatic.Oracle.assertRefusedAt;
import static java.lang.Math.abs;
import static java.lang.Math.max;
import static java.lang.Math.min;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import org.apache.commons.math3.util.FastMath;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** Smooth functions that are written with kinks, at the very point where those lie. */
class KinkTest {
  private static void assertSlope(double slope, double at, DoubleUnaryOperator f) {
    ToDoubleFunction<double[]> g = x -> f.applyAsDouble(x[0]);
    double[] point = {at};
    assertEquals(f.applyAsDouble(at), Revenant.gradient(g, point).value());
    assertEquals(slope, Revenant.gradient(g, point).gradient()[0], 1e-12);
    assertEquals(slope, Revenant.tangent(g, point, new double[] {1}).slope(), 1e-12);
  }

  private static void assertSlopeAtZeros(double slope, DoubleUnaryOperator f) {
    assertSlope(slope, 0.0, f);
    assertSlope(slope, -0.0, f);
  }

  /** Nothing follows the call in such a method but its return. */
  @Test
  void aKinkMayBeAMethodReference() {
    assertSlope(-1, -2, Math::abs);
  }

  private static float softplus(float x) {
    return max(x, 0) + (float) Math.log1p(Math.exp(-abs(x)));
  }

  private static double logOfSum(double x, double y) {
    double apart = y - x;
    return FastMath.max(x, y) + Math.log1p(Math.exp(-FastMath.abs(apart)));
  }

  @Test
  void thoseOfOnePairAgree() {
    assertSlopeAtZeros(1, x -> max(x, 0) + min(x, 0));
    assertSlopeAtZeros(3, x -> max(3 * x, 0) - 3 * max(-x, 0));
    assertSlopeAtZeros(1, x -> 2 * max(0, x) - abs(x));
    assertSlopeAtZeros(0.5, x -> softplus((float) x));
    assertSlope(-1, 1, x -> logOfSum(x, 4 - 3 * x));
    assertSlope(4, 1, x -> max(x, 3 * x - 2) * min(x, 3 * x - 2));
    assertSlope(2, 0.5, x -> 3 * max(x, 0) + min(x, 0) - abs(x));
  }

  private static double outflow(double x) {
    return max(x, 0);
  }

  private static double backflow(double x) {
    return min(x, 0);
  }

  private static double positivePart(double x) {
    return max(x, 0);
  }

  @Test
  void thoseAtZeroAgreeAmongTheMethodsOfOneCaller() {
    assertSlopeAtZeros(1, x -> outflow(x) + backflow(x));
    assertSlopeAtZeros(1, x -> positivePart(x) - positivePart(-x));
  }

  private static double logistic(double x) {
    double small = Math.exp(-abs(x));
    return x > 0 ? 1 / (1 + small) : small / (1 + small);
  }

  @Test
  void theyFollowABranchOrASign() {
    assertSlopeAtZeros(0.25, KinkTest::logistic);
    assertSlopeAtZeros(1, x -> (x < 0 ? -1 : 1) * Math.tanh(abs(x)));
    assertSlopeAtZeros(1, x -> Math.copySign(Math.log1p(abs(x)), x));
    assertSlopeAtZeros(1, x -> Math.signum(x) * Math.log1p(abs(x)));
    assertSlopeAtZeros(-1, x -> Math.log1p(abs(x)) * Math.signum(-x));
    assertSlopeAtZeros(0, x -> Math.signum(x) * max(abs(x) - 1, 0));
    assertSlope(0.5, -1, x -> Math.signum(x) * Math.log1p(abs(x)));
    assertSlope(0.5, -1, x -> Math.copySign(Math.log1p(abs(x)), x));
  }

  private static double inflow(double speed) {
    double[] flux = {0, speed, 2 * speed, 3 * speed};
    double[] change = new double[3];
    for (int k = 0; k < 3; ++k) {
      change[k] -= max(flux[k + 1], 0) + max(-flux[k], 0);
      change[k] += max(flux[k], 0) + max(-flux[k + 1], 0);
    }
    return 3 * change[1];
  }

  @Test
  void anUpwindSchemeAtRestTakesEachFluxOnce() {
    assertSlopeAtZeros(-3, KinkTest::inflow);
  }

  @Test
  void oneAloneKeepsItsSide() {
    assertSlope(1, 0, x -> max(x, 0));
    assertSlope(0, 0, x -> max(0, x));
    assertSlope(0, 0, x -> abs(x));
  }

  private static double byCases(double x) {
    if (x > 0) return 4 * x;
    if (x < 0) return 4 * Math.sin(x);
    return 0;
  }

  @Test
  void aThirdCaseThatDropsASlopeIsRefused() {
    assertRefusedAt(0, "either order", KinkTest::byCases);
    assertRefusedAt(0, "either order", x -> (x > 0 ? x : 0) + (x < 0 ? x : 0));
    // Friction jumps there, and drag is flat.
    assertSlope(1, 0, x -> x - (x > 0 ? 3 : x < 0 ? -3 : 0));
    assertSlope(1, 0, x -> x - (x > 0 ? x * x : x < 0 ? -x * x : 0));
  }
}

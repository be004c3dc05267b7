package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static automatic.Oracle.check;
import static java.lang.Math.abs;
import static java.lang.Math.max;
import static java.lang.Math.min;

import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;

/** Quotients by a divisor that vanishes with its numerator, and that multiplies them again. */
class RatioTest {
  private double epsilon = 1e-12;

  private static double divide(double a, double b, double floor) {
    return a / (b + floor);
  }

  private static double[] multiplesOf(double t, double first) {
    return new double[] {first * t, (first + 1) * t, (first + 2) * t};
  }

  private static void assertRefusedWhereDry(DoubleUnaryOperator f) {
    assertRefusedAt(0, "a guarded ratio", f);
    check(x -> f.applyAsDouble(x[0]), 0.5);
    // The inputs do not move this zero.
    assertSlope(1, t -> t + f.applyAsDouble(0 * t), 0.5);
  }

  @Test
  void thatOfADryCellIsRefusedUnderAnyGuard() {
    for (DoubleBinaryOperator velocity :
        new DoubleBinaryOperator[] {
          (h, m) -> m / (h + 1e-12),
          (h, m) -> m / max(h, 1e-12),
          (h, m) -> h * m / (h * h + 1e-24),
          (h, m) -> m * (1 / (h + 1e-30)),
          (h, m) -> m / (epsilon + h),
          (h, m) -> m / max(h, epsilon),
          (h, m) -> h * m / (h * h + epsilon * epsilon),
          (h, m) -> divide(m, h, 1e-12),
          (h, m) -> h != 0 ? m / h : 0,
          (h, m) -> abs(h) > 1e-10 ? m / h : 0
        }) {
      assertRefusedWhereDry(t -> 5 * t * velocity.applyAsDouble(5 * t, 2 * t));
    }
    assertRefusedWhereDry(
        t -> {
          double[] depths = multiplesOf(t, 4);
          double[] velocities = multiplesOf(t, 1);
          for (int k = 0; k < depths.length; ++k) velocities[k] /= depths[k] + 1e-12;
          return depths[1] * velocities[1];
        });
  }

  @Test
  void notEverySettingIsAFloor() {
    assertSlope(0.5, t -> divide(t, t, 2), 0);
    assertSlope(-0.5, t -> divide(t, t, -2), 0);
    epsilon = 0x1p-30;
    DoubleUnaryOperator monod = c -> 3 * c / (epsilon + c);
    assertSlope(3 * 0x1p30, monod, 0);
    DoubleUnaryOperator hill = c -> 3 * c * c / (c * c + epsilon * epsilon);
    assertSlope(1, t -> t + hill.applyAsDouble(t), 0);
  }

  @Test
  void soIsTheScalingOfEqualNumbersByTheirSpread() {
    assertRefusedWhereDry(
        t -> {
          double[] x = multiplesOf(t, 1);
          double least = x[0];
          double most = x[0];
          for (double each : x) {
            if (each < least) least = each;
            if (each > most) most = each;
          }
          for (int k = 0; k < x.length; ++k) x[k] = 2 * (x[k] - least) / (most - least + 1e-12) - 1;
          return least + (most - least) * (x[1] + 1) / 2;
        });
  }

  private static double flux(double depth, double momentum) {
    return momentum * (momentum / (depth + 1e-12));
  }

  private static double relative(double error, double datum) {
    return error / (datum + 1e-12);
  }

  @Test
  void soIsAFlux() {
    assertRefusedWhereDry(t -> flux(5 * t, 2 * t));
  }

  @Test
  void itIsRightOverAFixedDivisor() {
    assertSlope(1, t -> t + relative(t, 0) * relative(t, 0), 0);
  }

  private static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int k = 0; k < a.length; ++k) sum += a[k] * b[k];
    return sum;
  }

  /** A fixed number of steps of conjugate gradients, for a diagonal matrix of 1, 2 and 3. */
  private static double lastOfSolution(double first, double t) {
    double[] residual = {first, 1, t};
    double[] direction = residual.clone();
    double square = dot(residual, residual);
    double last = 0;
    for (int pass = 0; pass < 9; ++pass) {
      double curvature = 0;
      for (int k = 0; k < 3; ++k) curvature += (k + 1) * direction[k] * direction[k];
      double step = square / (curvature + 1e-30);
      last += step * direction[2];
      for (int k = 0; k < 3; ++k) residual[k] -= step * (k + 1) * direction[k];
      double next = dot(residual, residual);
      double share = next / (square + 1e-30);
      for (int k = 0; k < 3; ++k) direction[k] = residual[k] + share * direction[k];
      square = next;
    }
    return last;
  }

  @Test
  void thatOfConjugateGradientsIsRefusedIfTheResidualVanishesBeforeItsSlope() {
    assertRefusedAt(0, "a residual has vanished", t -> lastOfSolution(0, t));
    assertRefusedAt(0, "a residual has vanished", t -> lastOfSolution(1, t));
    for (double at : new double[] {0.5, 1, 7}) assertSlope(1.0 / 3, t -> lastOfSolution(1, t), at);
  }

  private static double minmod(double ratio) {
    return max(0, min(ratio, 1));
  }

  private static double limited(double left, double right) {
    return minmod(left / (right + 1e-12)) * right;
  }

  private static double ofNeighbours(double[] u) {
    return minmod((u[1] - u[0]) / (u[2] - u[1] + 1e-12)) * (u[2] - u[1]);
  }

  private static double ofKeptGaps(double[] u) {
    for (int k = 0; k < 2; ++k) u[k] = u[k + 1] - u[k];
    return minmod(u[0] / (u[1] + 1e-12)) * u[1];
  }

  /** The field is flat, so each has no derivative, and gets 0. */
  @Test
  void aLimiterHasNone() {
    assertSlope(1, t -> t + limited(t, 2 * t), 0);
    assertSlope(1, t -> t + ofNeighbours(multiplesOf(t, 1)), 0);
    assertSlope(1, t -> t + ofKeptGaps(multiplesOf(t, 1)), 0);
  }

  /** By way of the hue of a colour that is mostly red. */
  private static double greenOf(double r, double g, double b) {
    double chroma = max(r, max(g, b)) - min(r, min(g, b));
    double hue = (g - b) / chroma;
    double sector = Math.floor(hue);
    return r - chroma * (sector < 0 ? 1 : 1 - (hue - sector));
  }

  @Test
  void aHueIsRefusedAtTheEdgeOfASector() {
    DoubleUnaryOperator green = t -> greenOf(3 * t + 1, t, 2 - t);
    assertRefusedAt(1, "a hue", green);
    assertSlope(1, green, 0.5);
    assertSlope(1, t -> greenOf(3 * t, t, t), 1);
  }
}

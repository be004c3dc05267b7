package automatic;

import static automatic.Oracle.assertRefused;
import static automatic.Oracle.assertSlope;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.SplittableRandom;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import revenant.Revenant;
import revenant.RevenantException;

/** An infinite slope and a zero adjoint: harmless unless a later step is flat at that point. */
class InfinityTest {
  private static final int SIZE = 300;

  private static double slopeOf(DoubleUnaryOperator f, double x) {
    return Revenant.gradient(p -> f.applyAsDouble(p[0]), new double[] {x}).gradient()[0];
  }

  private static void assertRefusedOnlyAt(double x, DoubleUnaryOperator f) {
    assertRefused("an infinite slope", p -> f.applyAsDouble(x + (p[0] - Oracle.POINT[0])));
    var tangent = Revenant.tangent(p -> f.applyAsDouble(p[0]), new double[] {x}, new double[] {1});
    assertFalse(Double.isFinite(tangent.slope()));
    assertSlope((f.applyAsDouble(0.5 + 1e-5) - f.applyAsDouble(0.5 - 1e-5)) / 2e-5, f, 0.5);
  }

  private static double square(double x) {
    return x * x;
  }

  private static double[] rootsFrom(double x) {
    var roots = new double[SIZE];
    for (int k = 0; k < SIZE; ++k) roots[k] = Math.sqrt(x + k);
    return roots;
  }

  private static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int k = 0; k < a.length; ++k) sum += a[k] * b[k];
    return sum / a.length;
  }

  @Test
  void aRootOfZeroThatIsRaisedAgainIsRefused() {
    assertRefusedOnlyAt(0, x -> square(Math.sqrt(x)));
    assertRefusedOnlyAt(0, x -> 1 + Math.sqrt(x) * Math.sqrt(4 * x));
    assertRefusedOnlyAt(0, x -> Math.cos(Math.sqrt(x)));
    assertRefusedOnlyAt(0, x -> Math.pow(Math.cbrt(x), 3));
    assertRefusedOnlyAt(0, x -> dot(rootsFrom(x), rootsFrom(2 * x)));
    assertRefusedOnlyAt(0, x -> square(Math.sqrt(x) * Math.sqrt(x + 2)));
    assertRefusedOnlyAt(0, x -> square(Math.abs(Math.sqrt(x))));
    assertRefusedOnlyAt(1, x -> Math.cos(3 * Math.acos(x)));
    assertRefusedOnlyAt(
        0,
        x -> {
          double root = Math.cbrt(x);
          return root * root * root;
        });
  }

  @Test
  void soIsOneWhoseSlopesCancel() {
    assertRefusedOnlyAt(
        0,
        x -> {
          double root = Math.sqrt(x);
          return (1 + root) * (1 - root);
        });
    assertRefusedOnlyAt(
        0,
        x -> {
          double root = Math.sqrt(x);
          return Math.exp(root) + Math.exp(-root);
        });
  }

  @Test
  void soAreALogarithmAQuotientAndAnAngle() {
    assertRefusedOnlyAt(0, x -> Math.exp(Math.log(x)));
    assertRefusedOnlyAt(0, x -> Math.hypot(x, 2 * x) * Math.cos(Math.atan2(2 * x, x)));
    assertRefusedOnlyAt(
        0,
        x -> {
          double resistance = 0;
          for (int k = 0; k < SIZE; ++k) resistance += 1 / (x + k);
          return 1 / resistance;
        });
  }

  @Test
  void oneThatIsUnusedOrHasNoSlopeIsHarmless() {
    assertSlope(1, x -> square(rootsFrom(x)[4]), 0);
    assertSlope(1, x -> x + square(Math.max(Math.sqrt(x), 2)), 0);
    assertSlope(1, x -> x + Math.sqrt(Math.max(x, 0)), -1);
    assertEquals(1, slopeOf(x -> x + square(Math.sqrt(x * x + 4 * x * x)), 0));
    assertSlope(1, x -> x + Math.exp(Math.log(0 * x)), 2);
    assertEquals(1, slopeOf(x -> x + square(Math.acos(1 + 1e-17 * x)), 1));
  }

  @Test
  void soIsOneThatVanishesFasterThanItsOperand() {
    assertSlope(1, x -> Math.exp(x + x * Math.sqrt(x)), 0);
    DoubleUnaryOperator powers =
        x -> {
          double root = Math.sqrt(x);
          return x + x * root;
        };
    DoubleUnaryOperator cubed =
        x -> {
          double root = Math.sqrt(x);
          return x + root * root * root;
        };
    assertEquals(1, slopeOf(powers, 0));
    assertEquals(1, slopeOf(cubed, 0));
  }

  @Test
  void oneThatNothingHidesIsStillTheSlope() {
    assertEquals(Double.POSITIVE_INFINITY, slopeOf(x -> Math.exp(Math.sqrt(x)), 0));
  }

  /** A few random steps, each of which takes one or two of the latest numbers. */
  private static double randomFormula(int seed, double x) {
    var random = new SplittableRandom(seed);
    double[] made = {1, x, 0, 0, 0, 0, 0};
    for (int k = 2; k < made.length; ++k) {
      double a = made[k - 1];
      double b = made[random.nextInt(k)];
      made[k] =
          switch (random.nextInt(10)) {
            case 0 -> Math.sqrt(a);
            case 1 -> Math.cbrt(a);
            case 2 -> Math.log(a);
            case 3 -> Math.exp(a);
            case 4 -> Math.cos(a);
            case 5 -> a + b;
            case 6 -> b - a;
            case 7 -> b / a;
            default -> a * b;
          };
    }
    return made[made.length - 1];
  }

  @Test
  void aFiniteSlopeAtZeroIsTheLimitOfThoseNearIt() {
    int compared = 0;
    for (int each = 0; each < 20_000; ++each) {
      int seed = each;
      DoubleUnaryOperator f = x -> randomFormula(seed, x);
      DoubleUnaryOperator slopeNear = x -> (f.applyAsDouble(2 * x) - f.applyAsDouble(x)) / x;
      double near = slopeNear.applyAsDouble(1e-7);
      boolean hasLimit =
          Math.abs(slopeNear.applyAsDouble(1e-9) - near) < 1e-3
              && Math.abs(f.applyAsDouble(1e-9) - f.applyAsDouble(0)) < 1e-6;
      boolean isKink = Math.abs(slopeNear.applyAsDouble(-1e-7) - near) > 1e-2;
      double slope = hasLimit && !isKink ? slopeOrNaN(f) : Double.NaN;
      if (!Double.isFinite(slope)) continue;
      ++compared;
      assertEquals(near, slope, 0.02, "seed " + seed);
    }
    assertTrue(compared > 2000);
  }

  private static double slopeOrNaN(DoubleUnaryOperator f) {
    try {
      return slopeOf(f, 0);
    } catch (RevenantException refused) {
      return Double.NaN;
    }
  }

  @Test
  void eachRowOfAJacobianIsJudged() {
    double[] zero = {0};
    double[][] rows =
        Revenant.jacobian(x -> new double[] {3 * x[0], square(rootsFrom(x[0])[4])}, zero).rows();
    assertArrayEquals(new double[][] {{3}, {1}}, rows);
    assertThrows(
        RevenantException.class,
        () -> Revenant.jacobian(x -> new double[] {x[0], square(rootsFrom(x[0])[0])}, zero));
  }
}

package automatic;

import static automatic.Oracle.check;
import static automatic.Oracle.expect;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import org.apache.commons.math3.analysis.polynomials.PolynomialFunction;
import org.apache.commons.math3.analysis.solvers.BisectionSolver;
import org.apache.commons.math3.analysis.solvers.BrentSolver;
import org.apache.commons.math3.distribution.NormalDistribution;
import org.apache.commons.math3.distribution.TDistribution;
import org.apache.commons.math3.linear.OpenMapRealMatrix;
import org.apache.commons.math3.linear.OpenMapRealVector;
import org.apache.commons.math3.special.Erf;
import org.junit.jupiter.api.Test;
import revenant.Revenant;
import revenant.RevenantException;

/** Tests that skip a term whose factor is exactly 0 or 1, and those that only look like them. */
class SkippedTermTest {
  /** Solves a lower triangle of ones by columns. */
  private static double substitute(double... b) {
    for (int k = 0; k < b.length; ++k) {
      if (b[k] == 0) continue;
      for (int i = k + 1; i < b.length; ++i) b[i] -= b[k];
    }
    return b[0] + 2 * b[1] + 3 * b[2];
  }

  /** The determinant of the tridiagonal (-1, diagonal, -1), with a corner at its bottom left. */
  private static double eliminate(double diagonal, double corner) {
    double[][] a = {{diagonal, -1, 0}, {-1, diagonal, -1}, {corner, -1, diagonal}};
    double determinant = 1;
    for (int k = 0; k < 3; ++k) {
      determinant *= a[k][k];
      for (int i = k + 1; i < 3; ++i) {
        if (a[i][k] != 0) {
          double factor = a[i][k] / a[k][k];
          for (int j = k; j < 3; ++j) a[i][j] -= factor * a[k][j];
        }
      }
    }
    return determinant;
  }

  private static double sumOfNonzeros(double... dense) {
    var kept = new HashMap<Integer, Double>();
    for (int k = 0; k < dense.length; ++k) {
      if (dense[k] != 0) kept.put(k, dense[k]);
    }
    double sum = 0;
    for (double each : kept.values()) sum += each;
    return sum;
  }

  private static float scaled(float factor, float value) {
    if (factor == 1) return value;
    return factor * value;
  }

  private static double root(double a) {
    double x = 1;
    for (int k = 0; k < 40; ++k) {
      double residual = x * x - a;
      if (residual == 0) break;
      x -= residual / (2 * x);
    }
    return x;
  }

  private static double beyond(double least, double x) {
    return 1 + (Math.abs(x) > least ? 3 * x : 0);
  }

  private static double sumByPattern(double... dense) {
    int[] pattern = new int[dense.length];
    int count = 0;
    for (int k = 0; k < dense.length; ++k) {
      if (dense[k] != 0) pattern[count++] = k;
    }
    double sum = 0;
    for (int k = 0; k < count; ++k) sum += dense[pattern[k]];
    return sum;
  }

  private static double rootFrom(double x, double a) {
    while (Math.abs(x * x - a) > 1e-12) x -= (x * x - a) / (2 * x);
    return x;
  }

  private static double bisect(double a, int passes) {
    double low = 0;
    double high = 4;
    for (int k = 0; k < passes; ++k) {
      double middle = 0.5 * (low + high);
      if (middle * middle < a) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private static double bernoulli(double x) {
    if (x > 50) return 0;
    if (x == 0) return 1;
    return x < -50 ? -x : x / Math.expm1(x);
  }

  private static double logarithmicMean(double... u) {
    return u[0] == u[1] ? u[0] : (u[0] - u[1]) / Math.log(u[0] / u[1]);
  }

  private static double rotated(double x, double y, double[] point) {
    double angle = Math.sqrt(x * x + y * y);
    if (angle < 1e-10) return point[0];
    return point[0] * Math.cos(angle) + y * point[1] * Math.sin(angle) / angle;
  }

  private static void assertRefusedIn(String method, DoubleUnaryOperator f) {
    assertRefusedIn(method, "0 or 1", f);
  }

  private static void assertRefusedIn(String method, String cause, DoubleUnaryOperator f) {
    ToDoubleFunction<double[]> g = x -> f.applyAsDouble(x[0]);
    double[] zero = {0};
    for (var thrown :
        new RevenantException[] {
          assertThrows(RevenantException.class, () -> Revenant.gradient(g, zero)),
          assertThrows(RevenantException.class, () -> Revenant.tangent(g, zero, new double[] {1}))
        }) {
      String message = thrown.getMessage();
      String pattern = ".*" + method + ".*[.]java:\\d+\\).*" + cause + ".*";
      assertTrue(message.matches(pattern), message);
    }
  }

  private static void assertSlopeAtZero(double slope, DoubleUnaryOperator f) {
    expect(x -> f.applyAsDouble(x[0]), new double[] {0}, slope);
  }

  @Test
  void aZeroWithASlopeIsRefused() {
    assertRefusedIn("substitute", x -> substitute(x, 1, 2));
    assertRefusedIn("substitute", x -> substitute(x, -x, 2));
    assertRefusedIn("eliminate", x -> eliminate(2, x));
    assertRefusedIn("sumOfNonzeros", x -> sumOfNonzeros(1, x));
    assertRefusedIn("scaled", x -> scaled((float) (1 + x), 3));
    assertRefusedIn("lambda", x -> 1 + (x != 0 ? 3 * x : 0));
    assertRefusedIn("lambda", x -> 1 + (x == 0 ? 0 : 3 * x));
    // The first that it meets is harmless.
    assertRefusedIn("substitute", x -> eliminate(2 + x, 0 * x) + substitute(x, 1, 2));
  }

  @Test
  void aZeroThatStaysZeroIsHarmless() {
    check(x -> eliminate(3 + x[0], 0 * x[1]) + substitute(x[2] - x[2], x[0], 0));
  }

  @Test
  void aResidualThatHasConvergedToZeroIsHarmless() {
    for (int k = 1; k <= 200; ++k) check(x -> root(x[0]), 1 + 0.137 * k);
    // A guess that is right already has not converged.
    assertRefusedIn("root", x -> root(1 + x));
  }

  @Test
  void aTinyToleranceIsATestForZeroAndALargerOneIsADeadZone() {
    assertRefusedIn("beyond", x -> beyond(1e-14, x));
    assertSlopeAtZero(0, x -> beyond(0.01, x));
  }

  @Test
  void aPatternThatIsTakenFromTheValuesSkipsTermsToo() {
    assertRefusedIn("sumByPattern", x -> sumByPattern(1, x, 2));
    assertSlopeAtZero(1, x -> sumByPattern(1 + x, 0 * x, 2));
  }

  @Test
  void aPatchThatDropsTheFormulasSlopeIsRefused() {
    assertRefusedIn("bernoulli", "first order", x -> bernoulli(x));
    assertRefusedIn("logarithmicMean", "first order", x -> logarithmicMean(300 + x, 300));
    assertRefusedIn("rotated", "first order", x -> rotated(0, x, new double[] {1, 2}));
    assertRefusedIn("lambda", "first order", x -> Math.abs(x) < 1e-9 ? 1 : Math.expm1(x) / x);
    assertSlopeAtZero(1, x -> logarithmicMean(2 + x, 2 + x) + bernoulli(0 * x));
  }

  @Test
  void aBisectionIsRefusedOnceItHasClosedOnARootThatMoves() {
    assertRefusedIn("bisect", "first bounds", x -> bisect(2 + x, 40));
    assertRefusedIn(
        "BisectionSolver", "first bounds", x -> new BisectionSolver().solve(99, y -> y - x, -1, 2));
    check(x -> rootFrom(bisect(x[0], 8), x[0]), 2);
  }

  private static double sumByMask(double... numbers) {
    var isPresent = new boolean[numbers.length];
    for (int k = 0; k < numbers.length; ++k) isPresent[k] = numbers[k] != 0;
    double sum = 0;
    for (int k = 0; k < numbers.length; ++k) sum += isPresent[k] ? numbers[k] : 0;
    return sum;
  }

  @Test
  void aFlagThatDropsAZeroWithASlopeIsRefused() {
    assertRefusedIn("sumByMask", x -> sumByMask(1, x, 2));
    assertSlopeAtZero(1, x -> sumByMask(0, 1 + x, 0 * x));
  }

  @Test
  void commonsMathsSpecialCasesHaveTheirSlopesOrAreRefused() {
    check(x -> new NormalDistribution(null, 0, 1).cumulativeProbability(x[0]), 0);
    check(x -> Erf.erf(x[0]) + Erf.erf(x[0], x[1]), 0, 0.7);
    assertRefusedIn("TDistribution", "special", x -> new TDistribution(4).cumulativeProbability(x));
    assertRefusedIn("Brent", "special", x -> new BrentSolver().solve(99, y -> y - x, -1, 1));
    assertRefusedIn("OpenMap", "special", x -> new OpenMapRealVector(new double[] {x}).getEntry(0));
    assertRefusedIn("Polynomial", x -> new PolynomialFunction(new double[] {1, x}).value(3));
    assertRefusedIn(
        "OpenMapRealMatrix",
        x -> {
          var sparse = new OpenMapRealMatrix(1, 1);
          sparse.setEntry(0, 0, x);
          return sparse.getEntry(0, 0);
        });
  }

  @Test
  void otherTestsForZeroKeepTheSlopeOfTheBranchTaken() {
    assertSlopeAtZero(0, x -> x == 0 ? 1 : Math.sin(3 * x) / (3 * x));
    assertSlopeAtZero(0.5, x -> x == 0 ? 1 + x / 2 : Math.expm1(x) / x);
    assertSlopeAtZero(0, x -> x == 0 ? 0 : 3 * x * x);
    assertSlopeAtZero(0, x -> x == 0 ? 1 : x);
    assertSlopeAtZero(0, x -> x == 0 ? 0.5 : (1 - Math.cos(x)) / (x * x));
    assertSlopeAtZero(0, x -> x == 0 ? 0 : x * Math.log(x));
    assertSlopeAtZero(2, x -> x == 0 ? 2 * x : 2 * x + x * x);
  }
}

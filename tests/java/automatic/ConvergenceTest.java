package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.ConjugateGradient;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** Iterations whose values converge before their slopes, and those that only look like them. */
class ConvergenceTest {
  private static final int SIZE = 12;

  private static void assertRefused(DoubleUnaryOperator f, double x) {
    assertRefusedAt(x, "its slopes", f);
  }

  private static double rootByResidual(double a, double x) {
    while (Math.abs(x * x - a) > 1e-12) x -= (x * x - a) / (2 * x);
    return x;
  }

  private static double rootByRelaxation(double a, double x) {
    double last;
    do {
      last = x;
      x = (a + x) / (1 + x);
    } while (Math.abs(x - last) > 1e-12 * x);
    return x;
  }

  @Test
  void oneNumberIsRefusedFromAGuessThatHasTheValueButNotTheSlope() {
    for (DoubleBinaryOperator root :
        List.<DoubleBinaryOperator>of(
            ConvergenceTest::rootByResidual, ConvergenceTest::rootByRelaxation)) {
      assertRefused(a -> root.applyAsDouble(a, Math.sqrt(2)), 2);
      for (int k = 1; k <= 50; ++k) {
        double x = 1 + 0.137 * k;
        assertSlope(0.5 / Math.sqrt(x), a -> root.applyAsDouble(a, root.applyAsDouble(a, 1)), x);
      }
    }
  }

  private static double rootBySteps(double a, double x) {
    double step;
    do {
      step = (x * x - a) / (2 * x);
      x -= step;
    } while (Math.abs(step) > 1e-9);
    return x;
  }

  private static double rootByChanges(double a, double x) {
    while (true) {
      double next = x - (x * x - a) / (2 * x);
      if (Math.abs(next - x) < 1e-9) return next;
      x = next;
    }
  }

  private static double exponential(double x) {
    double sum = 1;
    double term = 1;
    for (int k = 1; Math.abs(term) > 1e-12; ++k) {
      term *= x / k;
      sum += term;
    }
    return sum;
  }

  private static double rootsOfArray(double a) {
    double[] x = {3, 3};
    double[] steps = new double[x.length];
    do {
      for (int i = 0; i < x.length; ++i) steps[i] = (x[i] * x[i] - a) / (2 * x[i]);
      for (int i = 0; i < x.length; ++i) x[i] -= steps[i];
    } while (norm(steps) > 1e-9);
    return x[1];
  }

  @Test
  void oneStepOfNewtonsOrOneTermOfASeriesIsEnough() {
    assertSlope(1.0 / 6, a -> rootBySteps(a, 3), 9);
    assertSlope(1.0 / 6, a -> rootByChanges(a, 3), 9);
    assertSlope(1.0 / 6, ConvergenceTest::rootsOfArray, 9);
    assertSlope(1, ConvergenceTest::exponential, 0);
  }

  private static double rootBySecants(double a, double x) {
    double last = 2 * x;
    while (true) {
      double residual = x * x - a;
      double step = residual * (x - last) / (residual - (last * last - a));
      last = x;
      x -= step;
      if (Math.abs(step) < 1e-9) return x;
    }
  }

  private static double rootByChords(double a, double x) {
    double step;
    do {
      step = (x * x - a) / 8;
      x -= step;
    } while (Math.abs(step) > 1e-12);
    return x;
  }

  private static double geometricSum(double term) {
    double sum = 0;
    do {
      term /= 2;
      sum += term;
    } while (Math.abs(term) > 1e-12);
    return sum;
  }

  private static double exponentialWithLastTest(double x) {
    double sum = 1;
    double term = 1;
    int k = 0;
    do {
      term *= x / ++k;
      sum += term;
    } while (Math.abs(term) > 1e-12);
    return sum;
  }

  @Test
  void oneStepOfAnyOtherMethodIsNot() {
    for (DoubleBinaryOperator root :
        List.<DoubleBinaryOperator>of(
            ConvergenceTest::rootBySecants, ConvergenceTest::rootByChords)) {
      assertRefused(a -> root.applyAsDouble(a, 3), 9);
      assertSlope(1.0 / 8, a -> root.applyAsDouble(a, 3), 16);
    }
    assertRefused(ConvergenceTest::geometricSum, 0);
    assertSlope(1, ConvergenceTest::geometricSum, 1);
    assertSlope(1, ConvergenceTest::exponentialWithLastTest, 0);
  }

  /** The root follows a wave. Near a crest, it may be within the tolerance of the last. */
  private static double meanRoot(double a) {
    double x = 1;
    double sum = 0;
    for (int step = 0; step < 200_000; ++step) {
      double square = 2 + Math.sin(1e-3 * step + a);
      while (Math.abs(x * x - square) > 1e-6) x -= (x * x - square) / (2 * x);
      sum += x;
    }
    return sum / 200_000;
  }

  @Test
  void aFewOfManyMayEndEarlyByChance() {
    double slope = (Math.sqrt(2 + Math.sin(201.3)) - Math.sqrt(2 + Math.sin(1.3))) / 200;
    double[] gradient = Revenant.gradient(x -> meanRoot(x[0]), new double[] {1.3}).gradient();
    assertEquals(slope, gradient[0], 1e-5);
  }

  // The rest solve for the tridiagonal matrix (-1, 3, -1).

  private static double neighbours(double[] x, int i) {
    return (i > 0 ? x[i - 1] : 0) + (i + 1 < SIZE ? x[i + 1] : 0);
  }

  private static double norm(double[] x) {
    double sum = 0;
    for (double each : x) sum += each * each;
    return Math.sqrt(sum);
  }

  private static double[] residual(double[] b, double[] x) {
    double[] r = new double[SIZE];
    for (int i = 0; i < SIZE; ++i) r[i] = b[i] - 3 * x[i] + neighbours(x, i);
    return r;
  }

  private static double sweep(double[] b, double[] x) {
    double change = 0;
    for (int i = 0; i < SIZE; ++i) {
      double next = (b[i] + neighbours(x, i)) / 3;
      change = Math.max(change, Math.abs(next - x[i]));
      x[i] = next;
    }
    return change;
  }

  private static void byResidualNorm(double[] b, double[] x) {
    for (int k = 0; k < 1000 && norm(residual(b, x)) > 1e-11; ++k) sweep(b, x);
  }

  private static void byFlag(double[] b, double[] x) {
    boolean isDone = false;
    while (!isDone) {
      double squares = 0;
      for (int i = 0; i < SIZE; ++i) {
        double last = x[i];
        x[i] = (b[i] + neighbours(x, i)) / 3;
        squares += (x[i] - last) * (x[i] - last);
      }
      isDone = squares < 1e-22;
    }
  }

  private static void byEarlyReturn(double[] b, double[] x) {
    double tolerance = 1e-11;
    if (norm(residual(b, x)) <= tolerance) return;
    do {
      sweep(b, x);
    } while (norm(residual(b, x)) > tolerance);
  }

  private static void byCorrections(double[] b, double[] x) {
    double[] steps = new double[SIZE];
    do {
      for (int i = 0; i < SIZE; ++i) steps[i] = (b[i] - 3 * x[i] + neighbours(x, i)) / 3;
      for (int i = 0; i < SIZE; ++i) x[i] += steps[i];
    } while (norm(steps) > 1e-11);
  }

  private static void byEachElement(double[] b, double[] x) {
    boolean goesOn;
    do {
      goesOn = false;
      for (int i = 0; i < SIZE; ++i) {
        double next = (b[i] + neighbours(x, i)) / 3;
        if (Math.abs(next - x[i]) > 1e-12) goesOn = true;
        x[i] = next;
      }
    } while (goesOn);
  }

  private static boolean isSolved(double[] b, double[] x) {
    return norm(residual(b, x)) < 1e-11;
  }

  private static void byPredicate(double[] b, double[] x) {
    while (!isSolved(b, x)) sweep(b, x);
  }

  private static boolean areNear(double[] x, double[] y) {
    for (int i = 0; i < SIZE; ++i) {
      if (Math.abs(x[i] - y[i]) > 1e-12) return false;
    }
    return true;
  }

  private static void byPredicateOfElements(double[] b, double[] x) {
    double[] last;
    do {
      last = x.clone();
      sweep(b, x);
    } while (!areNear(x, last));
  }

  private static void byCommonsMath(double[] b, double[] x) {
    var a = new Array2DRowRealMatrix(SIZE, SIZE);
    for (int i = 0; i < SIZE; ++i) {
      a.setEntry(i, i, 3);
      if (i > 0) a.setEntry(i, i - 1, -1);
      if (i > 0) a.setEntry(i - 1, i, -1);
    }
    new ConjugateGradient(100, 1e-11, false)
        .solveInPlace(a, new ArrayRealVector(b), new ArrayRealVector(x, false));
  }

  private static final List<BiConsumer<double[], double[]>> SOLVERS =
      List.of(
          ConvergenceTest::byResidualNorm,
          ConvergenceTest::byFlag,
          ConvergenceTest::byEarlyReturn,
          ConvergenceTest::byCorrections,
          ConvergenceTest::byEachElement,
          ConvergenceTest::byPredicate,
          ConvergenceTest::byPredicateOfElements,
          ConvergenceTest::byCommonsMath);

  private static double[] solved(
      BiConsumer<double[], double[]> solver, double level, double load, double[] guess) {
    double[] b = new double[SIZE];
    for (int i = 0; i < SIZE; ++i) b[i] = level * Math.sin(i * i);
    b[3] += load;
    double[] x = guess.clone();
    solver.accept(b, x);
    return x;
  }

  @Test
  void anArrayIsRefusedFromAnEarlierSolutionOrAtRest() {
    double[] zeros = new double[SIZE];
    for (var solver : SOLVERS) {
      double slope = solved(solver, 0, 1, zeros)[5];
      double[] earlier = solved(solver, 1, 0.5, zeros);
      assertRefused(a -> solved(solver, 1, a, earlier)[5], 0.5);
      assertRefused(a -> solved(solver, 0, a, zeros)[5], 0);
      assertSlope(slope, a -> solved(solver, 1, a, earlier)[5], 0.6);
      assertSlope(slope, a -> solved(solver, 1, a, solved(solver, 1, a, zeros))[5], 0.5);
      assertSlope(slope, a -> solved(solver, 1, a, solved(solver, 0, 0 * a, zeros))[5], 0.5);
    }
  }

  @Test
  void aSearchOrAnEventIsNoIteration() {
    DoubleUnaryOperator found =
        a -> {
          double[] times = {1.5, 2};
          int k = 0;
          while (Math.abs(times[k] - a) > 1e-9) ++k;
          return a * (1 + k);
        };
    assertSlope(1, found, 1.5);
    DoubleUnaryOperator braked =
        speed -> {
          while (speed > 1e-3) speed /= 2;
          return speed;
        };
    assertSlope(1, braked, 0.9e-3);
  }
}

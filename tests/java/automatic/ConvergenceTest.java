package automatic;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.ConjugateGradient;
import org.apache.commons.math3.ode.FirstOrderDifferentialEquations;
import org.apache.commons.math3.ode.FirstOrderIntegrator;
import org.apache.commons.math3.ode.nonstiff.AdamsMoultonIntegrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince54Integrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince853Integrator;
import org.apache.commons.math3.ode.nonstiff.GraggBulirschStoerIntegrator;
import org.junit.jupiter.api.Test;
import revenant.Revenant;
import revenant.RevenantException;

/** Iterations whose values converge before their slopes, and those that only look like them. */
class ConvergenceTest {
  private static final int SIZE = 12;

  private static void assertRefused(DoubleUnaryOperator f, double x) {
    ToDoubleFunction<double[]> g = p -> f.applyAsDouble(p[0]);
    double[] point = {x};
    for (RevenantException thrown :
        List.of(
            assertThrows(RevenantException.class, () -> Revenant.gradient(g, point)),
            assertThrows(
                RevenantException.class, () -> Revenant.tangent(g, point, new double[] {1})))) {
      assertTrue(thrown.getMessage().contains("its slopes"), thrown.getMessage());
    }
  }

  private static void assertSlope(double slope, DoubleUnaryOperator f, double x) {
    ToDoubleFunction<double[]> g = p -> f.applyAsDouble(p[0]);
    assertEquals(slope, Revenant.gradient(g, new double[] {x}).gradient()[0], 1e-6);
    assertEquals(slope, Revenant.tangent(g, new double[] {x}, new double[] {1}).slope(), 1e-6);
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

  /** A spring that starts at rest, under a constant force. */
  private static double displacement(FirstOrderIntegrator integrator, double force, double spring) {
    var equations =
        new FirstOrderDifferentialEquations() {
          @Override
          public int getDimension() {
            return 2;
          }

          @Override
          public void computeDerivatives(double t, double[] y, double[] rates) {
            rates[0] = y[1];
            rates[1] = force - spring * y[0];
          }
        };
    double[] y = new double[2];
    integrator.integrate(equations, 0, y, 10, y);
    return y[0];
  }

  @Test
  void anAdaptiveIntegratorAtRestIsRefusedUnlessItsStepsAreShort() {
    List<DoubleFunction<FirstOrderIntegrator>> kinds =
        List.of(
            longest -> new DormandPrince54Integrator(1e-9, longest, 1e-10, 1e-10),
            longest -> new DormandPrince853Integrator(1e-9, longest, 1e-10, 1e-10),
            longest -> new GraggBulirschStoerIntegrator(1e-9, longest, 1e-10, 1e-10),
            longest -> new AdamsMoultonIntegrator(4, 1e-9, longest, 1e-10, 1e-10));
    for (var kind : kinds) {
      assertRefused(force -> displacement(kind.apply(100), force, 1), 0);
      assertSlope(1 - Math.cos(10), force -> displacement(kind.apply(100), force, 1), 0.5);
      assertSlope(0, spring -> displacement(kind.apply(100), 0, spring), 1);
    }
    assertSlope(1 - Math.cos(10), force -> displacement(kinds.get(0).apply(0.05), force, 1), 0);
    // A polynomial has no error, and nor has its slope.
    assertSlope(50, force -> displacement(kinds.get(0).apply(100), force, 0), 2);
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

package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ObjDoubleConsumer;
import org.apache.commons.math3.analysis.integration.IterativeLegendreGaussIntegrator;
import org.apache.commons.math3.analysis.integration.MidPointIntegrator;
import org.apache.commons.math3.analysis.integration.RombergIntegrator;
import org.apache.commons.math3.analysis.integration.UnivariateIntegrator;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** Iterations at rest whose tests do not look like those of a norm. */
class IdleLoopTest {
  /** The solution is twice the load. */
  private static void relax(double[] x, double load) {
    for (int i = 0; i < x.length; ++i) x[i] += load - x[i] / 2;
  }

  private static double residualOf(double[] x, double load) {
    double sum = 0;
    for (double each : x) sum += (load - each / 2) * (load - each / 2);
    return Math.sqrt(sum);
  }

  private static double energyOf(double[] x, double load) {
    double sum = 0;
    for (double each : x) sum += each * (each / 4 - load);
    return sum;
  }

  private static void byEnergy(double[] x, double load) {
    double energy = 1e30;
    double last;
    do {
      last = energy;
      relax(x, load);
      energy = energyOf(x, load);
    } while (Math.abs(energy - last) > 1e-14);
  }

  private static void byLogarithm(double[] x, double load) {
    while (Math.log10(residualOf(x, load)) > -12) relax(x, load);
  }

  private static void byTolerances(double[] x, double load) {
    while (residualOf(x, load) / 1e-12 > 1) relax(x, load);
  }

  private record Criterion(double tolerance) {
    boolean hasConverged(double residual) {
      return residual < tolerance;
    }

    boolean accepts(double residual) {
      return residual < tolerance;
    }

    boolean needsMore(double[] x, double load) {
      for (double each : x) {
        if (Math.abs(load - 0.5 * each) > tolerance) return true;
      }
      return false;
    }
  }

  private static void byAnotherClass(double[] x, double load) {
    var criterion = new Criterion(1e-12);
    while (!criterion.hasConverged(residualOf(x, load))) relax(x, load);
  }

  private static void byAnyName(double[] x, double load) {
    var criterion = new Criterion(1e-10);
    while (!criterion.accepts(residualOf(x, load))) relax(x, load);
  }

  private static void byKeptAnswer(double[] x, double load) {
    for (boolean isGood = false; !isGood; ) {
      relax(x, load);
      isGood = new Criterion(1e-10).accepts(residualOf(x, load));
    }
  }

  @Test
  void anotherClassMayTestEachElementOfAWarmStart() {
    DoubleFunction<DoubleUnaryOperator> from =
        guess ->
            load -> {
              double[] x = {guess, guess};
              while (new Criterion(1e-10).needsMore(x, load)) relax(x, load);
              return x[1];
            };
    assertRefusedAt(1, "its slopes", from.apply(2 + 1e-10));
    Oracle.assertSlope(2, from.apply(0), 1);
  }

  @Test
  void anotherClassesTestCountsOnlyWhereItEndsALoop() {
    var criterion = new Criterion(1e-4);
    Oracle.assertSlope(3, x -> criterion.accepts(Math.abs(x - 1)) ? 3 * x : 0, 1 + 1e-5);
  }

  @Test
  void oneIsRefusedUnlessItTakesStepsInTheRun() {
    for (var solver :
        List.<ObjDoubleConsumer<double[]>>of(
            IdleLoopTest::byEnergy,
            IdleLoopTest::byLogarithm,
            IdleLoopTest::byTolerances,
            IdleLoopTest::byAnotherClass,
            IdleLoopTest::byAnyName,
            IdleLoopTest::byKeptAnswer)) {
      DoubleUnaryOperator ramped =
          load -> {
            var x = new double[8];
            for (int step = 0; step < 9; ++step) solver.accept(x, load * Math.min(step, 3));
            return x[3];
          };
      assertRefusedAt(0, "its slopes", ramped);
      var result = Revenant.gradient(x -> ramped.applyAsDouble(x[0]), new double[] {1});
      assertEquals(6, result.gradient()[0], 1e-6);
    }
  }

  @Test
  void aQuadratureThatIsExactAtOnceIsNone() {
    for (var rule :
        List.<UnivariateIntegrator>of(
            new MidPointIntegrator(),
            new RombergIntegrator(),
            new IterativeLegendreGaussIntegrator(5, 1e-10, 1e-10))) {
      assertSlope(0.5, slope -> rule.integrate(9999, t -> 1 + slope * t, 0, 1), 2);
    }
  }
}

package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;

import java.util.List;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import org.apache.commons.math3.ode.FirstOrderDifferentialEquations;
import org.apache.commons.math3.ode.FirstOrderIntegrator;
import org.apache.commons.math3.ode.nonstiff.AdamsMoultonIntegrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince54Integrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince853Integrator;
import org.apache.commons.math3.ode.nonstiff.GraggBulirschStoerIntegrator;
import org.junit.jupiter.api.Test;

/** Integrators and quadratures whose error is zero, at rest or for a flat integrand. */
class AdaptiveStepTest {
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
      assertRefusedAt(0, "its slopes", force -> displacement(kind.apply(100), force, 1));
      assertSlope(1 - Math.cos(10), force -> displacement(kind.apply(100), force, 1), 0.5);
      assertSlope(0, spring -> displacement(kind.apply(100), 0, spring), 1);
    }
    assertSlope(1 - Math.cos(10), force -> displacement(kinds.get(0).apply(0.05), force, 1), 0);
    // A polynomial has no error, and nor has its slope.
    assertSlope(50, force -> displacement(kinds.get(0).apply(100), force, 0), 2);
  }

  /** y' = rate * (cos t - y), from y = 1. */
  private record Relaxation(double rate) implements FirstOrderDifferentialEquations {
    private static final double END = 6;

    static double exactSlope(double rate) {
      return (new Relaxation(rate + 1e-4).exact() - new Relaxation(rate - 1e-4).exact()) / 2e-4;
    }

    private double exact() {
      double forced = rate * (rate * Math.cos(END) + Math.sin(END));
      return (forced + Math.exp(-rate * END)) / (rate * rate + 1);
    }

    @Override
    public int getDimension() {
      return 1;
    }

    @Override
    public void computeDerivatives(double t, double[] y, double[] rates) {
      rates[0] = slope(t, y[0]);
    }

    private double slope(double t, double y) {
      return rate * (Math.cos(t) - y);
    }

    double by(FirstOrderIntegrator integrator) {
      double[] y = {1};
      integrator.integrate(this, 0, y, END, y);
      return y[0];
    }

    private static double growthFor(double error) {
      return Math.min(5, Math.max(0.2, 0.9 / Math.cbrt(error)));
    }

    double byOwnSteps(double tolerance) {
      double y = 1;
      for (double time = 0, step = 1e-3; time < END; ) {
        double a = slope(time, y);
        double b = slope(time + step / 2, y + step * a / 2);
        double c = slope(time + 0.75 * step, y + 0.75 * step * b);
        double next = y + step * (2 * a + 3 * b + 4 * c) / 9;
        double d = slope(time + step, next);
        double error = Math.abs(step * (-5 * a / 72 + b / 12 + c / 9 - d / 8)) / tolerance;
        if (error <= 1) {
          time += step;
          y = next;
        }
        step = Math.min(step * growthFor(error), END - time);
      }
      return y;
    }
  }

  @Test
  void stepsWhoseSlopesSwampTheSolutionAreRefused() {
    String cause = "the solver's error";
    assertRefusedAt(500, cause, rate -> new Relaxation(rate).byOwnSteps(1e-6));
    assertRefusedAt(
        500,
        cause,
        rate -> new Relaxation(rate).by(new DormandPrince853Integrator(1e-9, 1, 1e-6, 1e-6)));
  }

  @Test
  void stepsThatAccuracyLimitsPass() {
    double slope = Relaxation.exactSlope(2);
    assertSlope(slope, rate -> new Relaxation(rate).byOwnSteps(1e-9), 2);
    assertSlope(
        slope,
        rate -> new Relaxation(rate).by(new DormandPrince54Integrator(1e-9, 1, 1e-10, 1e-10)),
        2);
    // They keep their share of the slope at a loose tolerance.
    DoubleUnaryOperator loose = rate -> new Relaxation(rate).byOwnSteps(2e-2);
    assertSlope((loose.applyAsDouble(2 + 1e-7) - loose.applyAsDouble(2 - 1e-7)) / 2e-7, loose, 2);
  }

  // The rest integrate from 0 to 3.

  private static double simpson(DoubleUnaryOperator f, double a, double b) {
    double sum = f.applyAsDouble(a) + 4 * f.applyAsDouble((a + b) / 2) + f.applyAsDouble(b);
    return (b - a) * sum / 6;
  }

  private static double refined(DoubleUnaryOperator f, double a, double b, double whole) {
    double middle = (a + b) / 2;
    double left = simpson(f, a, middle);
    double right = simpson(f, middle, b);
    if (Math.abs(left + right - whole) <= 1e-10) return left + right;
    return refined(f, a, middle, left) + refined(f, middle, b, right);
  }

  private static double byHalvedSteps(DoubleUnaryOperator f) {
    double sum = 0;
    for (double time = 0, step = 1; time < 3; ) {
      step = Math.min(step, 3 - time);
      double fine = simpson(f, time, time + step / 2) + simpson(f, time + step / 2, time + step);
      if (Math.abs(fine - simpson(f, time, time + step)) > 1e-10) {
        step /= 2;
      } else {
        sum += fine;
        time += step;
      }
    }
    return sum;
  }

  private static double byScaledSteps(DoubleUnaryOperator f) {
    double sum = 0;
    for (double time = 0, step = 0.1; time < 3; ) {
      step = Math.min(step, 3 - time);
      double fine = simpson(f, time, time + step / 2) + simpson(f, time + step / 2, time + step);
      double error = Math.abs(fine - simpson(f, time, time + step)) / 1e-11;
      if (error <= 1) {
        sum += fine;
        time += step;
      }
      step *= Math.min(5, 0.9 * Math.pow(error + 1e-30, -0.2));
    }
    return sum;
  }

  @Test
  void aProgramsOwnIsRefusedWhereOnlyItsSlopeIsRough() {
    List<ToDoubleFunction<DoubleUnaryOperator>> integrals =
        List.of(
            f -> refined(f, 0, 3, simpson(f, 0, 3)),
            AdaptiveStepTest::byHalvedSteps,
            AdaptiveStepTest::byScaledSteps);
    for (var integral : integrals) {
      DoubleUnaryOperator wave = a -> integral.applyAsDouble(x -> a * Math.cos(9 * x));
      assertRefusedAt(0, "too long for", wave);
      assertSlope(Math.sin(27) / 9, wave, 0.5);
    }
  }
}

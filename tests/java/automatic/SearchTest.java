package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.check;
import static automatic.Oracle.expect;

import java.util.List;
import java.util.SplittableRandom;
import org.apache.commons.math3.optim.InitialGuess;
import org.apache.commons.math3.optim.MaxEval;
import org.apache.commons.math3.optim.nonlinear.scalar.GoalType;
import org.apache.commons.math3.optim.nonlinear.scalar.ObjectiveFunction;
import org.apache.commons.math3.optim.nonlinear.scalar.noderiv.AbstractSimplex;
import org.apache.commons.math3.optim.nonlinear.scalar.noderiv.MultiDirectionalSimplex;
import org.apache.commons.math3.optim.nonlinear.scalar.noderiv.NelderMeadSimplex;
import org.apache.commons.math3.optim.nonlinear.scalar.noderiv.SimplexOptimizer;
import org.apache.commons.math3.special.Gamma;
import org.junit.jupiter.api.Test;

/** Searches whose results are made of their steps alone, and iterations that look like them. */
class SearchTest {
  private static final String CAUSE = "search by comparisons";

  /** Least at (a, a / 2). */
  private static double bowl(double[] point, double a) {
    return Math.pow(point[0] - a, 2) + 3 * Math.pow(point[1] - point[0] / 2, 2) + 1;
  }

  private static double[] along(double[] from, double[] to, double share) {
    return new double[] {from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1])};
  }

  private static double nelderMead(double a) {
    double[][] corners = {{0.1, 0.2}, {0.6, 0.2}, {0.1, 0.7}};
    double[] values = {bowl(corners[0], a), bowl(corners[1], a), bowl(corners[2], a)};
    for (int pass = 0; pass < 120; ++pass) {
      int best = 0;
      int worst = 0;
      for (int k = 1; k < 3; ++k) {
        if (values[k] < values[best]) best = k;
        if (values[k] >= values[worst]) worst = k;
      }
      if (values[worst] - values[best] < 1e-10) break;
      int next = 3 - best - worst;
      double[] centre = along(corners[best], corners[next], 0.5);
      double[] trial = along(centre, corners[worst], -1);
      double value = bowl(trial, a);
      if (value >= values[next]) trial = along(centre, corners[worst], 0.5);
      corners[worst] = trial;
      values[worst] = bowl(trial, a);
    }
    return corners[0][1];
  }

  private static double byCompass(double a) {
    double[] point = {0.1, 0.1};
    double least = bowl(point, a);
    for (double step = 1; step > 1e-9; ) {
      boolean hasMoved = false;
      for (int way = 0; way < 4; ++way) {
        double[] trial = point.clone();
        trial[way / 2] += way % 2 == 0 ? step : -step;
        double value = bowl(trial, a);
        if (value >= least) continue;
        point = trial;
        least = value;
        hasMoved = true;
      }
      if (!hasMoved) step /= 2;
    }
    return point[1];
  }

  private static double byFinerGrids(double a) {
    double centre = 0;
    for (double width = 8; width > 1e-8; width /= 5) {
      double least = Double.MAX_VALUE;
      double best = centre;
      for (int k = -10; k <= 10; ++k) {
        double x = centre + width * k / 10;
        double value = (x - a) * (x - a);
        if (value < least) {
          least = value;
          best = x;
        }
      }
      centre = best;
    }
    return centre;
  }

  private static double bySimplex(AbstractSimplex simplex, double a) {
    return new SimplexOptimizer(1e-12, 1e-14)
        .optimize(
            new MaxEval(10_000),
            new ObjectiveFunction(point -> bowl(point, a)),
            GoalType.MINIMIZE,
            new InitialGuess(new double[] {0.1, 0.2}),
            simplex)
        .getPoint()[1];
  }

  @Test
  void oneForALeastValueIsRefused() {
    assertRefusedAt(1.3, CAUSE, SearchTest::nelderMead);
    assertRefusedAt(1.3, CAUSE, SearchTest::byCompass);
    assertRefusedAt(1.3, CAUSE, SearchTest::byFinerGrids);
    assertRefusedAt(1.37, CAUSE, a -> bySimplex(new NelderMeadSimplex(2), a));
    assertRefusedAt(1.37, CAUSE, a -> bySimplex(new MultiDirectionalSimplex(2), a));
  }

  private static double byTurningBack(double a) {
    double x = 1;
    double before = x * x - 9 * a;
    for (double step = 1; Math.abs(step) > 1e-12; ) {
      x += step;
      double residual = x * x - 9 * a;
      if (residual * before < 0) step = -step / 2;
      before = residual;
    }
    return x;
  }

  private static double byDigits(double a) {
    double x = 0;
    for (double digit = 1; digit > 1e-12; digit /= 10) {
      while ((x + digit) * (x + digit) < a) x += digit;
    }
    return x;
  }

  private static double byGeometricMeans(double a) {
    double low = 1e-6;
    double high = 1e3;
    while (high / low > 1 + 1e-11) {
      double middle = Math.sqrt(low * high);
      if (middle * middle > a) {
        high = middle;
      } else {
        low = middle;
      }
    }
    return low;
  }

  private static double tangentByRotations(double angle) {
    double x = 1;
    double y = 0;
    for (int k = 0; k < 40; ++k) {
      double turn = Math.scalb(angle >= 0 ? 1.0 : -1.0, -k);
      double turned = x - turn * y;
      y += turn * x;
      x = turned;
      angle -= Math.atan(turn);
    }
    return y / x;
  }

  private static final class Interval {
    double low;
    double high = 10;

    void halve(double square) {
      double middle = 0.5 * (low + high);
      if (middle * middle > square) {
        high = middle;
      } else {
        low = middle;
      }
    }

    double rootOf(double square) {
      while (high - low > 1e-11) halve(square);
      return low;
    }
  }

  @Test
  void soIsOneForARoot() {
    assertRefusedAt(1.3, CAUSE, SearchTest::byTurningBack);
    assertRefusedAt(1.3, CAUSE, SearchTest::byDigits);
    assertRefusedAt(1.3, CAUSE, SearchTest::byGeometricMeans);
    assertRefusedAt(0.6, CAUSE, SearchTest::tangentByRotations);
    assertRefusedAt(1.3, CAUSE, a -> new Interval().rootOf(a));
  }

  private static double byGuardedNewton(double a) {
    double low = 0;
    double high = 30;
    double x = 15;
    for (int pass = 0; pass < 60; ++pass) {
      double residual = x * x * x - a;
      if (residual < 0) {
        low = x;
      } else {
        high = x;
      }
      x -= residual / (3 * x * x);
      if (x < low || x > high) x = (low + high) / 2;
    }
    return x;
  }

  /** It creeps up to its yield surface. */
  private static double relaxedStrain(double stiffness) {
    double plastic = 0;
    for (int step = 0; step < 2000; ++step) {
      double excess = stiffness * (9 - plastic) - (1 + plastic);
      if (excess > 0) plastic += 0.02 * Math.tanh(excess) / (stiffness + 1);
    }
    return plastic;
  }

  private static double threeTimesByKey(double x) {
    double centre = 0;
    long key = 0;
    for (double width = 4; width > 1e-12; width /= 2) {
      key = 2 * key + (x > centre ? 1 : 0);
      centre += x > centre ? width : -width;
    }
    return key == 0 ? 0 : 3 * x;
  }

  private static double apart(double a, double b) {
    return Math.abs(a - b);
  }

  private static double distanceToNearest(double x) {
    double least = Double.MAX_VALUE;
    double[] nearest = {0};
    for (double each : List.of(9.0, 5.0, 1.1, 1.01, 1.001, 1.0001, 1.00001, 1.000001, 1.0000001)) {
      double distance = apart(x, each);
      if (distance < least) {
        least = distance;
        nearest[0] = each;
      }
    }
    return nearest[0] - x;
  }

  @Test
  void anIterationWhoseSlopesCloseTooIsNone() {
    var random = new SplittableRandom(1);
    for (int k = 0; k < 20; ++k) {
      double a = random.nextDouble(0.5, 2);
      check(x -> byGuardedNewton(x[0]), a);
      expect(x -> relaxedStrain(x[0]), new double[] {a}, 10 / ((a + 1) * (a + 1)));
    }
    check(x -> threeTimesByKey(x[0]), 1.3);
    expect(x -> distanceToNearest(x[0]), new double[] {1}, -1);
  }

  /** (1 + x)^power */
  private static double binomialSeries(double power, double x) {
    double sum = 1;
    double term = 1;
    for (int k = 0; Math.abs(term) > 1e-15; ++k) {
      term *= (power - k) / (k + 1) * x;
      sum += term;
    }
    return sum;
  }

  @Test
  void aSeriesThatEndsAtAFactorOfZeroIsRefused() {
    assertRefusedAt(2, "factor of zero", power -> binomialSeries(power, 0.5));
    assertRefusedAt(2, "factor of zero", a -> Gamma.regularizedGammaQ(a, 5));
    check(x -> binomialSeries(x[0], x[1]), 2.5, 0.5);
    check(x -> binomialSeries(2, x[0]), 0.5);
    check(x -> Gamma.regularizedGammaQ(2, x[0]), 5);
  }

  private static boolean isBelowRoot(double x, double square) {
    return x * x < square;
  }

  private static double rootByPredicate(double square) {
    double low = 0;
    double high = 3;
    while (high - low > 1e-12) {
      double middle = (low + high) / 2;
      if (isBelowRoot(middle, square)) {
        low = middle;
      } else {
        high = middle;
      }
    }
    return low;
  }

  @Test
  void aBisectionMayAskAnotherMethod() {
    Oracle.assertRefusedAt(2, "search by comparisons", SearchTest::rootByPredicate);
  }
}

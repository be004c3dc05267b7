package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;

/** A number that two ties send to different sides. Each function is {@code 3 * x}. */
class PinTest {
  private static final String CAUSE = "send it to different sides";
  private static final double[] KNOTS = {0, 1, 2, 3, 4};
  private static final double[] TABLE = {0, 3, 6, 9, 12};
  private static final double[] BINOMIALS = {1, 4, 6, 4, 1};
  private static double tolerance = 1e-12;

  private static void assertRefusedOnEdge(String cause, DoubleUnaryOperator f) {
    assertRefusedAt(2, cause, f);
    new Random(1).doubles(8, 0.5, 3.5).forEach(x -> assertSlope(3, f, x));
    assertSlope(1, x -> x + f.applyAsDouble(2 + 0 * x), 0.5);
  }

  private static void assertAllRefusedOnEdge(DoubleUnaryOperator... functions) {
    for (DoubleUnaryOperator f : functions) assertRefusedOnEdge(CAUSE, f);
  }

  private static double between(int cell, double fraction) {
    return (1 - fraction) * TABLE[cell] + fraction * TABLE[cell + 1];
  }

  private static int compare(double a, double b) {
    return a < b - 1e-12 ? -1 : a > b + 1e-12 ? 1 : 0;
  }

  @Test
  void twoOrderingsMayTestForEquality() {
    assertAllRefusedOnEdge(
        x -> x > 2 - 1e-9 && x < 2 + 1e-9 ? 6 : 3 * x,
        x -> x - KNOTS[2] < 1e-12 && KNOTS[2] - x < 1e-12 ? 6 : 3 * x,
        x -> x >= KNOTS[2] && x <= KNOTS[2] ? 6 : 3 * x,
        x -> x > KNOTS[2] - tolerance && x < KNOTS[2] + tolerance ? 6 : 3 * x,
        x -> compare(x, KNOTS[2]) == 0 ? 6 : 3 * x);
  }

  @Test
  void oneMayFollowARoundingOrASearch() {
    assertAllRefusedOnEdge(
        x -> {
          int k = (int) x;
          return x > k ? between(k, x - k) : TABLE[k];
        },
        x -> {
          double whole = Math.floor(x);
          return between((int) whole, Math.max(0, x - whole));
        },
        x -> {
          double rest = x % 0.5;
          return 1.5 * (int) (x / 0.5) + (rest > 1e-12 ? 3 * rest : 0);
        },
        x -> {
          int k = 0;
          while (KNOTS[k + 1] < x) ++k;
          double fraction = (x - KNOTS[k]) / (KNOTS[k + 1] - KNOTS[k]);
          return fraction >= 1 ? TABLE[k + 1] : between(k, fraction);
        });
  }

  @Test
  void theCellsOnBothSidesMayDisagree() {
    assertAllRefusedOnEdge(
        x -> {
          double sum = 0;
          for (int k = 0; k < 4; ++k) sum += 3 * Math.max(0, Math.min(1, x - KNOTS[k]));
          return sum;
        },
        x -> {
          double sum = 0;
          for (int k = 0; k < 4; ++k) {
            sum += KNOTS[k + 1] <= x ? 3 : KNOTS[k] < x ? 3 * (x - KNOTS[k]) : 0;
          }
          return sum;
        });
    assertRefusedOnEdge(
        "exactly on a knot",
        x -> {
          double sum = 0;
          for (int k = 0; k < 5; ++k) sum += TABLE[k] * Math.max(0, 1 - Math.abs(x - KNOTS[k]));
          return sum;
        });
  }

  @Test
  void aFullStepMayLandOnTheEnd() {
    for (double longest : List.of(0.25, 0.125)) {
      assertAllRefusedOnEdge(
          end -> {
            double time = 0;
            while (time < end - 1e-12) time += Math.min(longest, end - time);
            return 3 * time;
          },
          end -> {
            double time = 0;
            for (double step = longest; time < end; time += step) {
              if (time + step > end) step = end - time;
            }
            return 3 * time;
          },
          left -> {
            double distance = 0;
            for (; left >= longest; left -= longest) distance += 3 * longest;
            return left > 0 ? distance + 3 * left : distance;
          });
    }
  }

  @Test
  void theLoopMayCountItsStepsOrTestLast() {
    assertAllRefusedOnEdge(
        end -> {
          double time = 0;
          for (int k = 0, count = (int) Math.ceil(end / 0.25); k < count; ++k) {
            time += Math.min(0.25, end - time);
          }
          return 3 * time;
        },
        end -> {
          double time = 0;
          do {
            time += Math.min(0.25, end - time);
          } while (time < end * (1 - 1e-12));
          return 3 * time;
        },
        end -> {
          double distance = 0;
          double time = 0;
          for (int k = 1; time <= end; ++k) {
            distance += 3 * Math.min(0.1, end - time);
            time = k * 0.1;
          }
          return distance;
        });
  }

  @Test
  void aCellsShareMayBeTestedOrClamped() {
    double width = KNOTS[1];
    assertAllRefusedOnEdge(
        x -> {
          double sum = 0;
          for (double bottom = 0; bottom < 4; bottom += width) {
            double part = x >= bottom + width ? width : x - bottom;
            if (part > 0) sum += 3 * part;
          }
          return sum;
        },
        x -> {
          double sum = 0;
          for (int k = 0; k < 4; ++k) sum += 3 * (clamp(x, KNOTS[k], KNOTS[k + 1]) - KNOTS[k]);
          return sum;
        });
    assertSlope(
        3,
        x -> {
          double sum = 0;
          for (double bottom = 0; bottom < 4; bottom += width) {
            double part = Math.min(width, x - bottom);
            if (part >= 0) sum += 3 * part;
          }
          return sum;
        },
        2);
  }

  private record Position(int cell, double fraction) {
    static Position of(double x) {
      return new Position((int) x, x - (int) x);
    }
  }

  @Test
  void aWeightIsKnownByItsUse() {
    assertAllRefusedOnEdge(
        x -> {
          Position at = Position.of(x);
          int k = at.cell();
          double fraction = Math.max(0, at.fraction());
          return TABLE[k] + fraction * (TABLE[k + 1] - TABLE[k]);
        },
        x -> {
          Position at = Position.of(x);
          int k = at.cell();
          double[] weights = {1 - at.fraction(), at.fraction()};
          double sum = 0;
          for (int j = 0; j < 2; ++j) {
            if (weights[j] > 1e-12) sum += weights[j] * TABLE[k + j];
          }
          return sum;
        });
    assertSlope(
        3,
        x -> {
          for (int k = 0; k < 4; ++k) {
            double fraction = x - KNOTS[k];
            if (fraction > 0 && fraction <= 1) {
              return (1 - fraction) * TABLE[k] + fraction * TABLE[k + 1];
            }
          }
          return 0;
        },
        2);
  }

  /** The operator gives the part of a cell from a level set at its two nodes. */
  private static DoubleUnaryOperator areaBy(DoubleBinaryOperator cover) {
    return x -> {
      double sum = 0;
      for (int k = 0; k < 4; ++k) sum += 3 * cover.applyAsDouble(KNOTS[k] - x, KNOTS[k + 1] - x);
      return sum;
    };
  }

  @Test
  void aLevelSetMayPassThroughANodeOrAFace() {
    assertAllRefusedOnEdge(
        areaBy((a, b) -> a * b < 0 ? a / (a - b) : a + b < 0 ? 1 : 0),
        areaBy((a, b) -> b <= 0 ? 1 : a < 0 ? a / (a - b) : 0),
        areaBy((a, b) -> b < 0 ? 1 : a < 0 ? Math.min(1, a / (a - b)) : 0),
        x -> {
          double sum = 0;
          for (int k = 0; k < 4; ++k) {
            double[] distances = {x - k - 0.5};
            sum += 3 * Math.max(0, Math.min(1, 0.5 + distances[0]));
          }
          return sum;
        });
    assertSlope(3, areaBy((a, b) -> b < 0 ? 1 : a < 0 ? a / (a - b) : 0), 2);
    assertSlope(0, a -> a * KNOTS[1] > 0 ? a / (Math.abs(a) + Math.abs(KNOTS[1])) : 0, 0);
  }

  @Test
  void aKinkMustFollowTheCountOfItsLoop() {
    assertAllRefusedOnEdge(
        x -> {
          double sum = 0;
          int last = (int) x;
          for (int k = 0; k <= last; ++k) sum += 3 * (Math.min(x, KNOTS[k + 1]) - KNOTS[k]);
          return sum;
        });
  }

  @Test
  void aLoopMayStopAtAKnot() {
    assertRefusedOnEdge(
        "cannot differentiate",
        x -> {
          double above = 0;
          double below = 0;
          for (int k = 0; k < 5; ++k) {
            double offset = x - KNOTS[k];
            if (Math.abs(offset) < 1e-12) return TABLE[k];
            double weight = (k % 2 == 0 ? 1 : -1) / offset;
            above += weight * BINOMIALS[k] * TABLE[k];
            below += weight * BINOMIALS[k];
          }
          return above / below;
        });
  }

  private static int cellOf(double[] knots, double x) {
    int k = 0;
    while (knots[k + 1] <= x) ++k;
    return k;
  }

  private static double clamp(double x, double low, double high) {
    return Math.max(low, Math.min(high, x));
  }

  private static final class Clock {
    double end;
    double step = 0.25;
    double time;

    void cutAndAdvance() {
      if (time + step > end) step = end - time;
      time += step;
    }

    double nextStep() {
      return Math.min(step, end - time);
    }
  }

  @Test
  void oneOfTheTwoMayBeInAnotherMethod() {
    assertAllRefusedOnEdge(
        x -> {
          int k = cellOf(KNOTS, x);
          return x <= KNOTS[k] ? TABLE[k] : between(k, x - KNOTS[k]);
        },
        x -> {
          int k = (int) x;
          return between(k, clamp(x - k, 0, 1));
        },
        x -> {
          double sum = 0;
          for (int k = 0; k < 4; ++k) sum += 3 * clamp(x - KNOTS[k], 0, 1);
          return sum;
        },
        end -> {
          var clock = new Clock();
          for (clock.end = end; clock.time < end - 1e-12; ) clock.cutAndAdvance();
          return 3 * clock.time;
        },
        end -> {
          var clock = new Clock();
          for (clock.end = end; clock.time < end - 1e-12; ) clock.time += clock.nextStep();
          return 3 * clock.time;
        });
  }

  @Test
  void aPivotOrASquaredHingeIsNotPinned() {
    assertSlope(
        3,
        x -> {
          double[] all = {x, 2, 4 - x};
          double pivot = all[1];
          int low = 0;
          int high = 2;
          while (all[low] < pivot) ++low;
          while (all[high] > pivot) --high;
          return all[0] + all[2] + 3 * x + 0 * (low + high);
        },
        2);
    assertSlope(
        3,
        x -> {
          double sum = 3 * x;
          for (double knot : new double[] {2, 2}) {
            sum += Math.pow(Math.max(x - knot, 0), 2) + Math.pow(Math.min(x - 2 * knot + 2, 0), 2);
          }
          return sum;
        },
        2);
  }

  @Test
  void tiesThatAgreeOrDoNotMeetPass() {
    for (DoubleUnaryOperator f :
        List.<DoubleUnaryOperator>of(
            x -> between((int) x, x - (int) x),
            x -> {
              int k = (int) x;
              return between(k, Math.min(Math.max(x - k, 0), 1));
            },
            x -> x > 1 && x <= 2 ? 3 * x : 0,
            end -> {
              double time = 0;
              while (time < end) time += Math.min(end - time, 0.25);
              return 3 * time;
            },
            x -> {
              Double[] all = {x, 2.0, 4 - x};
              Arrays.sort(all, (a, b) -> a < b ? -1 : a > b ? 1 : 0);
              return all[0] + all[1] + all[2] + 3 * x;
            })) {
      assertSlope(3, f, 2);
    }
  }
}

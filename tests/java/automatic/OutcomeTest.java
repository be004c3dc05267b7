package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.DoubleFunction;
import java.util.function.DoubleUnaryOperator;
import org.apache.commons.math3.analysis.solvers.BrentSolver;
import org.apache.commons.math3.util.Precision;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** Tests for equality of no known form. They are refused unless their outcome reaches no number. */
class OutcomeTest {
  private static final class Reaction {
    final double rate;
    double amount = 1;
    boolean isOff;
    int order;
    int warnings;

    Reaction(double rate) {
      this.rate = rate;
    }

    boolean isInert() {
      return rate == 0;
    }

    void advance() {
      amount += 4 * rate;
    }
  }

  /** It has that slope everywhere. */
  private static void assertRefusedAtZeroOnly(DoubleUnaryOperator f, double slope) {
    assertRefusedAt(0, "cannot differentiate", f);
    assertSlope(slope, f, 0.5);
    assertSlope(1, x -> x + f.applyAsDouble(0 * x), 0.5);
  }

  private static void checkReaction(Consumer<Reaction> steps) {
    assertRefusedAtZeroOnly(
        rate -> {
          var reaction = new Reaction(rate);
          steps.accept(reaction);
          return reaction.amount;
        },
        4);
  }

  @Test
  void aSkippedCallMayReadTheNumberForItself() {
    checkReaction(
        each -> {
          if (each.rate != 0) each.advance();
        });
    checkReaction(
        each -> {
          if (Math.abs((float) each.rate) > 1e-12f) each.advance();
        });
    checkReaction(
        each -> {
          if (!each.isInert()) each.advance();
        });
    checkReaction(
        each -> {
          if (!Precision.equals(each.rate, 0)) each.advance();
        });
  }

  @Test
  void anAbsoluteValueMayBeEqualWhateverItsSign() {
    checkReaction(
        each -> {
          if (Math.abs(each.rate - 1) != 1) each.advance();
        });
    checkReaction(
        each -> {
          if (Math.abs(each.rate) != 0) each.advance();
        });
  }

  @Test
  void oneMayBeKeptForLater() {
    checkReaction(
        each -> {
          each.isOff = each.rate == 0;
          if (!each.isOff) each.advance();
        });
    checkReaction(
        each -> {
          if (each.rate == 0) each.order = 3;
          if (each.order != 3) each.advance();
        });
    checkReaction(
        each -> {
          int present = 0;
          for (int k = 0; k < 2; ++k) {
            if (each.rate != 0) ++present;
          }
          if (present > 0) each.advance();
        });
  }

  @Test
  void aSkippedTermMayBeMadeFromTheNumberElsewhere() {
    assertRefusedAtZeroOnly(
        x -> {
          double[] factors = {x, x / 2};
          double sum = 1;
          if (factors[0] != 0) sum += factors[1];
          return sum;
        },
        0.5);
  }

  private record Point(double x, double y) {}

  private record Node(double x, int index) {
    @Override
    public boolean equals(Object other) {
      if (!(other instanceof Node node)) return false;
      if (Double.doubleToLongBits(x) != Double.doubleToLongBits(node.x)) return false;
      return index == node.index;
    }

    @Override
    public int hashCode() {
      return 0;
    }
  }

  @Test
  void aKeyMayHaveSeveralParts() {
    for (var keyOf : List.<DoubleFunction<Object>>of(x -> new Point(2, x), x -> new Node(x, 1))) {
      DoubleUnaryOperator f =
          a -> {
            Map<Object, Double> known = new HashMap<>();
            double sum = 0;
            for (double x : new double[] {a, 3 * a - 2, a}) {
              known.putIfAbsent(keyOf.apply(x), x * x);
              sum += known.get(keyOf.apply(x));
            }
            return sum;
          };
      assertRefusedAt(1, "slope", f);
      assertSlope(32, f, 2);
    }
  }

  @Test
  void aKeyMayBeAListOfNumbers() {
    DoubleUnaryOperator f =
        a -> {
          Map<List<Number>, Double> known = new HashMap<>();
          double sum = 0;
          for (double x : new double[] {a, 3 * a - 2, a}) {
            List<Number> key = List.of(7, x);
            sum += known.computeIfAbsent(key, unused -> x * x);
          }
          return sum;
        };
    assertRefusedAt(1, "equals its key", f);
    assertSlope(32, f, 2);
  }

  private static Object keyOf(double x, boolean isList) {
    return isList ? List.of(7, x) : x;
  }

  @Test
  void aKeyMayBeMadeInAnotherMethod() {
    for (boolean isList : new boolean[] {false, true}) {
      DoubleUnaryOperator f =
          a -> {
            Map<Object, Double> known = new HashMap<>();
            double sum = 0;
            for (double x : new double[] {a, 3 * a - 2, a}) {
              sum += known.merge(keyOf(x, isList), x * x, (first, second) -> first);
            }
            return sum;
          };
      assertRefusedAt(1, "equals its key", f);
      assertSlope(32, f, 2);
    }
  }

  @Test
  void oneCountsOnlyWhereItsWholeConditionHolds() {
    assertSlope(1, x -> new Node(x, 1).equals(new Node(0, 2)) ? 0 : x, 0);
    assertSlope(1, x -> new Point(x, 1).equals(new Point(0, 2)) ? 0 : x, 0);
    assertSlope(1, x -> new Point(x, 1).equals(null) ? 0 : x, 0);
  }

  @Test
  void aMessageATallyACheckOrATieIsNone() {
    var text = new StringBuilder();
    DoubleUnaryOperator f =
        x -> {
          var reaction = new Reaction(x);
          if (x == 0) text.append("at rest");
          if (x == 0) ++reaction.warnings;
          if (reaction.rate != 0) throw new IllegalArgumentException("not at rest");
          List<Point> points = new ArrayList<>();
          for (int k = 4; k > 0; --k) points.add(new Point(k * x, k));
          points.sort((a, b) -> a.x != b.x ? Double.compare(a.x, b.x) : Double.compare(a.y, b.y));
          double sum = 0;
          for (Point each : points) sum += each.x;
          return sum;
        };
    assertSlope(10, f, 0);
  }

  private static final class Mixture {
    private int inert;

    void count(double rate) {
      if (rate == 0) ++inert;
    }

    double yieldAt(double rate) {
      return inert > 0 ? 1 : 1 + 4 * rate;
    }
  }

  @Test
  void aCountThatAnotherMethodTestsIsNoTally() {
    assertRefusedAtZeroOnly(
        x -> {
          var mixture = new Mixture();
          mixture.count(x);
          return mixture.yieldAt(x);
        },
        4);
  }

  @Test
  void norIsOneInAnArrayOrInAFormulaOrThatAnotherClassReads() {
    assertRefusedAtZeroOnly(
        x -> {
          int[] counts = new int[3];
          if (x == 0) ++counts[1];
          return counts[1] > 0 ? 1 : 1 + 4 * x;
        },
        4);
    assertRefusedAtZeroOnly(
        x -> {
          int zeros = 0;
          if (x == 0) ++zeros;
          return 4 * (1 - zeros) * x;
        },
        4);
    assertRefusedAtZeroOnly(
        x -> {
          var census = new Census();
          census.count(x);
          return census.zeros > 0 ? 1 : 1 + 4 * x;
        },
        4);
  }

  private static final class Census {
    private int zeros;

    void count(double rate) {
      if (rate == 0) ++zeros;
    }
  }

  @Test
  void aRootThatIsHitExactlyIsNone() {
    DoubleUnaryOperator root =
        volume -> new BrentSolver(1e-12).solve(999, t -> t * t * t - 3.3 - volume, 0, 5);
    var result = Revenant.gradient(x -> root.applyAsDouble(x[0]), new double[] {1});
    assertEquals(Math.cbrt(4.3) / (3 * 4.3), result.gradient()[0], 1e-8);
  }

  private static double interpolate(double x) {
    var table = new TreeMap<>(Map.of(-1.0, -2.0, 0.0, 0.0, 1.0, 2.0));
    double below = table.floorKey(x);
    double above = table.ceilingKey(x);
    double width = Math.max(above - below, 1e-9);
    return table.get(below) + (table.get(above) - table.get(below)) * (x - below) / width;
  }

  private static double advance(double time) {
    int steps = (int) Math.ceil(Math.abs(time) / 0.3);
    double sum = 0;
    for (int k = 0; k < steps; ++k) sum += 2 * time / steps;
    return sum;
  }

  @Test
  void aCeilingMayLeaveNoRoomForASlope() {
    assertRefusedAtZeroOnly(OutcomeTest::interpolate, 2);
    assertRefusedAtZeroOnly(OutcomeTest::advance, 2);
  }
}

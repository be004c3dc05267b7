package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static automatic.Oracle.check;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Supplier;
import org.apache.commons.math3.analysis.interpolation.SplineInterpolator;
import org.apache.commons.math3.special.BesselJ;
import org.apache.commons.math3.special.Gamma;
import org.junit.jupiter.api.Test;

/** Branches that take a general method's place at isolated points, and lack its slope. */
class SpecialCaseTest {
  private static final String CAUSE = "lacks the general one's slope";
  private static final double[] KNOTS = {0, 1, 2, 3};
  private static final double[] TABLE = {0, 2, 4, 6};

  private static double wholePower(int exponent) {
    return 1 << exponent;
  }

  private static double powerByFloor(double p) {
    if (p == Math.floor(p)) return wholePower((int) p);
    return Math.pow(2, p);
  }

  private static double powerByConversion(double p) {
    int whole = (int) p;
    return whole == p && whole >= 0 ? wholePower(whole) : Math.pow(2, p);
  }

  private static double powerByRemainder(double p) {
    if (p % 1 != 0) return Math.pow(2, p);
    return wholePower((int) p);
  }

  @Test
  void oneForWholeNumbersIsRefused() {
    for (var power :
        List.<DoubleUnaryOperator>of(
            SpecialCaseTest::powerByFloor,
            SpecialCaseTest::powerByConversion,
            SpecialCaseTest::powerByRemainder)) {
      assertRefusedAt(3, CAUSE, power);
      assertSlope(Math.pow(2, 3.5) * Math.log(2), power, 3.5);
      assertSlope(8, x -> x * power.applyAsDouble(3 + 0 * x), 1);
    }
    assertRefusedAt(2, CAUSE, order -> BesselJ.value(order, 1.5));
  }

  private static final class Cache {
    double key = 1;
    double value = Math.sin(1);
    boolean isValid = true;

    double ifValid(double x) {
      if (x == key && isValid) return value;
      return Math.sin(x);
    }

    double ifNear(double x) {
      return Math.abs(x - key) + Math.abs(x * x - key) < 1e-12 ? value : Math.sin(x);
    }

    double distanceTo(double x) {
      return Math.hypot(x - key, x * x - key);
    }

    double byDistance(double x) {
      return distanceTo(x) == 0 ? value : Math.sin(x);
    }
  }

  @Test
  void oneThatGivesAKeptNumberIsRefused() {
    var cache = new Cache();
    for (var f : List.<DoubleUnaryOperator>of(cache::ifValid, cache::ifNear, cache::byDistance)) {
      assertRefusedAt(1, "the branch for that", f);
      assertSlope(Math.cos(2), f, 2);
    }
    assertSlope(1, x -> x == KNOTS[1] ? TABLE[0] : x, 2);
  }

  @Test
  void soIsOneThatFindsAZeroByItsQuotientOrByANormsSign() {
    for (var f :
        List.<DoubleUnaryOperator>of(
            x -> {
              double ratio = Math.expm1(x) / x;
              return Double.isNaN(ratio) ? 1 : ratio;
            },
            x -> {
              double inverse = 1 / x;
              return Double.isInfinite(inverse) ? 1 : Math.expm1(x) * inverse;
            },
            x -> {
              double angle = Math.sqrt(x * x + 4 * x * x);
              return angle > 0 ? 1 + Math.sin(angle) * x / angle : 1;
            })) {
      assertRefusedAt(0, "but not its slope", f);
      assertSlope((f.applyAsDouble(1 + 1e-5) - f.applyAsDouble(1 - 1e-5)) / 2e-5, f, 1);
    }
  }

  @Test
  void aCheckOfTheDomainIsNone() {
    check(x -> Gamma.gamma(x[0]), 3);
  }

  private static double area(double start, double end) {
    if (start == end) return 0;
    double sum = 0;
    for (int k = 0; k < 4; ++k) sum += start + (k + 0.5) * (end - start) / 4;
    return sum * (end - start) / 4;
  }

  @Test
  void oneThatSkipsALoopIsRefused() {
    assertRefusedAt(1, CAUSE, end -> area(1, end));
    assertSlope(2, end -> area(1, end), 2);
  }

  private static double byNeighbours(double x) {
    int below = (int) Math.floor(x);
    int above = (int) Math.ceil(x);
    return TABLE[below] + (TABLE[above] - TABLE[below]) * (x - below);
  }

  private static double bySearch(double x) {
    int index = Arrays.binarySearch(KNOTS, x);
    if (index >= 0) return TABLE[index];
    int below = -index - 2;
    return TABLE[below] + (TABLE[below + 1] - TABLE[below]) * (x - KNOTS[below]);
  }

  @Test
  void anInterpolationThatHasNoIntervalAtAKnotIsRefused() {
    assertRefusedAt(1, "its floor and its ceiling", SpecialCaseTest::byNeighbours);
    assertRefusedAt(1, "equals its key", SpecialCaseTest::bySearch);
    assertSlope(2, SpecialCaseTest::byNeighbours, 1.5);
    assertSlope(2, SpecialCaseTest::bySearch, 1.5);
    assertSlope(2, x -> new SplineInterpolator().interpolate(KNOTS, TABLE).value(x), 1);
  }

  private static boolean areEqual(double[] a, double[] b) {
    for (int k = 0; k < a.length; ++k) {
      if (a[k] != b[k]) return false;
    }
    return true;
  }

  @Test
  void aCacheOfTheLastPointIsRefusedIfItIsFromBeforeTheRun() {
    for (var equality :
        List.<BiPredicate<double[], double[]>>of(
            (a, b) -> Arrays.equals(a, b), SpecialCaseTest::areEqual)) {
      double[] last = {1, 3};
      DoubleUnaryOperator square = x -> equality.test(new double[] {1, x}, last) ? 9 : x * x;
      assertRefusedAt(3, "equals its key", square);
      assertSlope(4, square, 2);
      assertSlope(6, x -> equality.test(new double[] {x}, new double[] {x}) ? x * x : 0, 3);
    }
  }

  private static double sumOfRemembered(Map<Double, Double> known, double... numbers) {
    double sum = 0;
    for (double each : numbers) sum += known.computeIfAbsent(each, x -> x * x);
    return sum;
  }

  @Test
  void aKeyOfAMapMayBeFoundOnlyForANumberWithItsSlope() {
    for (var maps : List.<Supplier<Map<Double, Double>>>of(HashMap::new, TreeMap::new)) {
      DoubleUnaryOperator f = x -> sumOfRemembered(maps.get(), x, 3 * x - 2, x);
      assertRefusedAt(1, "equals its key", f);
      assertSlope(32, f, 2);
    }
  }

  private static final class Last {
    private String text = "";
    private int hash;
    private double known;

    double squareByText(double x) {
      String key = Arrays.toString(new double[] {1, x});
      if (!key.equals(text)) known = x * x;
      text = key;
      return known;
    }

    double squareByHash(double x) {
      int key = Arrays.hashCode(new double[] {1, x});
      if (key != hash) known = x * x;
      hash = key;
      return known;
    }
  }

  @Test
  void aKeyMayBeTheTextOrTheHashCodeOfANumber() {
    Map<String, Double> hashed = new HashMap<>();
    Map<String, Double> sorted = new TreeMap<>();
    Map<Integer, Double> byHash = new HashMap<>();
    for (var square :
        List.<DoubleUnaryOperator>of(
            x -> hashed.computeIfAbsent(x + ",2", key -> x * x),
            x -> sorted.computeIfAbsent(String.valueOf(x), key -> x * x),
            x -> byHash.computeIfAbsent(Double.hashCode(x), key -> x * x),
            new Last()::squareByText,
            new Last()::squareByHash)) {
      square.applyAsDouble(3);
      assertRefusedAt(3, "as a key", square);
      assertSlope(9, x -> x * square.applyAsDouble(3), 2);
    }
    assertSlope(4, x -> new Last().squareByText(x), 2);
  }

  private static boolean areZero(double... numbers) {
    for (double each : numbers) {
      if (each != 0) return false;
    }
    return true;
  }

  private static double sumByComparing(double x) {
    double sum = 1;
    if (Double.compare(x, 0) != 0) sum += 2 * x;
    return sum;
  }

  @Test
  void aLookAFilterOrAComparisonThatSkipsZerosIsRefused() {
    for (var twice :
        List.<DoubleUnaryOperator>of(
            x -> areZero(x, 0, x) ? 0 : 2 * x,
            x -> Arrays.stream(new double[] {x, 1, x}).filter(each -> each != 0).sum(),
            SpecialCaseTest::sumByComparing)) {
      assertRefusedAt(0, "is skipped", twice);
      assertSlope(2, twice, 1);
    }
    assertSlope(2, x -> areZero(x, 1) ? 0 : 2 * x, 0);
  }

  @Test
  void aLimitMayHaveAWideTolerance() {
    DoubleUnaryOperator bernoulli = x -> Math.abs(x) < 1e-4 ? 1 : x / Math.expm1(x);
    assertRefusedAt(0, "the formula's value but not its slope", bernoulli);
    assertRefusedAt(7e-5, "the formula's value but not its slope", bernoulli);
    assertSlope(0, x -> Math.abs(x) < 1e-4 ? 0 : x, 0);
    assertSlope(-0.5, x -> Math.abs(x) < 1e-4 ? 1 - x / 2 : x / Math.expm1(x), 0);
  }
}

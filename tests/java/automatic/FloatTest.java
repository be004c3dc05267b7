package automatic;

import static automatic.Oracle.assertRefusedAt;
import static java.lang.Math.abs;
import static java.lang.Math.max;
import static java.lang.Math.min;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import revenant.Revenant;

/** Floats meet the same shortcuts as doubles. */
class FloatTest {
  private static final float[] KNOTS = {0, 1, 2, 3, 4};
  private static final float[] TABLE = {0, 3, 6, 9, 12};

  private interface Function {
    float of(float x);
  }

  /** Each function is {@code 3 * x}, and drops its slope at 2. */
  private record Case(String name, String cause, Function f) {}

  private static void assertSlope(double slope, Function f, double x) {
    ToDoubleFunction<double[]> g = point -> f.of((float) point[0]);
    double[] point = {x};
    assertEquals(slope, Revenant.gradient(g, point).gradient()[0], 1e-4);
    assertEquals(slope, Revenant.tangent(g, point, new double[] {1}).slope(), 1e-4);
  }

  private static float byDirection(float t) {
    float x = 0.6f * t;
    float y = 0.8f * t;
    float length = (float) Math.sqrt(x * x + y * y);
    return length * (x / (length + 1e-6f));
  }

  private static float byTestedDirection(float t) {
    float[] v = {0.6f * t, 0.8f * t};
    float length = (float) Math.sqrt(v[0] * v[0] + v[1] * v[1]);
    if (length > 1e-6) {
      for (int k = 0; k < 2; ++k) v[k] /= length;
    }
    return abs(t) * v[0];
  }

  private static float velocityOf(float depth, float momentum) {
    return momentum / (depth + 1e-7f);
  }

  private static float greenOf(float r, float g, float b) {
    float chroma = max(r, max(g, b)) - min(r, min(g, b));
    float hue = (g - b) / chroma;
    float sector = (float) Math.floor(hue);
    return r - chroma * (sector < 0 ? 1 : 1 - (hue - sector));
  }

  private static float byClampedCells(float x) {
    float sum = 0;
    for (int k = 0; k < 4; ++k) sum += 3 * max(0, min(1, x - KNOTS[k]));
    return sum;
  }

  private static float byTents(float x) {
    float sum = 0;
    for (int k = 0; k < 5; ++k) sum += TABLE[k] * max(0, 1 - abs(x - KNOTS[k]));
    return sum;
  }

  private static float byWeights(float x) {
    int k = (int) x;
    float fraction = x - k;
    float[] weights = {1 - fraction, fraction};
    float sum = 0;
    for (int j = 0; j < 2; ++j) {
      if (weights[j] > 0) sum += weights[j] * TABLE[k + j];
    }
    return sum;
  }

  private static float byCrossings(float x) {
    float sum = 0;
    for (int k = 0; k < 4; ++k) {
      float a = KNOTS[k] - x;
      float b = KNOTS[k + 1] - x;
      sum += 3 * (a * b < 0 ? a / (a - b) : a + b < 0 ? 1 : 0);
    }
    return sum;
  }

  private static float byClearing(float x) {
    float[] entries = {6, x - 2, 2 * x - 4};
    for (int k = 0; k < 3; ++k) {
      if (abs(entries[k]) < 1e-6f) entries[k] = 0;
    }
    return entries[0] + entries[1] + entries[2];
  }

  private static float byLimit(float x) {
    float y = (3 * x * (x - 2)) / (x - 2);
    if (Float.isNaN(y)) y = 6;
    return y;
  }

  private static float byCache(float x, Map<Float, Float> known) {
    known.put(2f, 6f);
    return known.computeIfAbsent(x, key -> 3 * key);
  }

  private static float bySearch(float x) {
    int found = Arrays.binarySearch(KNOTS, x);
    if (found >= 0) return TABLE[found];
    return 3 * x;
  }

  @TestFactory
  Stream<DynamicTest> aDroppedSlopeIsRefused() {
    String pin = "different sides";
    String key = "cannot differentiate";
    return Stream.of(
            new Case("a floor", "direction", x -> 6 + 5 * byDirection(x - 2)),
            new Case("a test", "direction", x -> 6 + 5 * byTestedDirection(x - 2)),
            new Case("a ratio", "ratio", x -> 6 + (x - 2) * velocityOf(x - 2, 3 * x - 6)),
            new Case("a hue", "a hue", x -> x < 2.9f ? 3 * greenOf(9, x, 4 - x) : 3 * x),
            new Case(
                "a signed root",
                "a sign",
                x -> 6 + Math.copySign((float) Math.sqrt(9 * (x - 2) * (x - 2)), x - 2)),
            new Case("clamped cells", pin, FloatTest::byClampedCells),
            new Case("tents", "on a knot", FloatTest::byTents),
            new Case("weights", pin, FloatTest::byWeights),
            new Case("crossings", pin, FloatTest::byCrossings),
            new Case("a cleared entry", "taken for zero", FloatTest::byClearing),
            new Case("a known end", key, x -> x == KNOTS[2] ? 6 : 3 * x),
            new Case("a replaced NaN", key, FloatTest::byLimit),
            new Case("a hash map", key, x -> byCache(x, new HashMap<>())),
            new Case("a tree map", key, x -> byCache(x, new TreeMap<>())),
            new Case("a search", key, FloatTest::bySearch),
            new Case(
                "equal arrays",
                key,
                x -> Arrays.equals(new float[] {x}, new float[] {2}) ? 6 : 3 * x),
            new Case(
                "equal bits",
                key,
                x -> Float.floatToIntBits(x) == Float.floatToIntBits(KNOTS[2]) ? 6 : 3 * x))
        .map(each -> DynamicTest.dynamicTest(each.name, () -> checkCase(each)));
  }

  private static void checkCase(Case each) {
    assertRefusedAt(2, each.cause, x -> each.f.of((float) x));
    for (double x : List.of(1.3, 2.7)) assertSlope(3, each.f, x);
    assertSlope(1, x -> x + each.f.of(2 + 0 * x), 0.5);
  }

  private static float rootByBisection(float square) {
    float low = 0;
    float high = 4;
    for (int k = 0; k < 24; ++k) {
      float middle = (low + high) / 2;
      if (middle * middle < square) low = middle;
      else high = middle;
    }
    return low;
  }

  @Test
  void soAreStairsAndRounding() {
    assertRefusedAt(2, "bisection", x -> rootByBisection((float) x));
    assertRefusedAt(0.7, "rounding", x -> Math.round((float) x * 1e6f) / 1e6f);
    Function quotient = x -> ((float) Math.exp(x) - 1) / x;
    assertRefusedAt(1, "nearly 0 / 0", x -> quotient.of((float) x - 0.9999f));
    assertSlope(1, quotient, 1);
  }

  private static float pullOnFirst(float first) {
    float[] places = {first, 3};
    float sum = 0;
    for (float other : places) {
      float gap = other - places[0];
      sum += gap / (float) Math.pow(gap * gap + 1e-12f, 1.5);
    }
    return sum;
  }

  @Test
  void othersAreRight() {
    assertSlope(
        6,
        x -> {
          float a = x;
          float b = 2 * x - 1;
          float c = 3 * x - 2;
          return min(min(a, b), c) + max(min(a, b), min(max(a, b), c)) + max(max(a, b), c);
        },
        1);
    assertSlope(0.25, FloatTest::pullOnFirst, 1);
  }

  /** Each way in which a float can pass through a method that has a shortcut. */
  private static final class Mixer {
    static float shared;
    float own;

    Mixer(float first, long count, float second) {
      own = first != 0 ? second * first + count : count;
    }

    float mix(int turns, float a, double wide, float b, float[] kept) {
      float sum = 16777217L * turns;
      if (a != 0) sum += a * b;
      for (int k = 0; k < turns; ++k) {
        float copy = own = shared = kept[k % 2] = sum / 3 - k * 16777217;
        kept[0]++;
        sum = (float) (k % 3 == 0 ? wide * copy : k % 3 == 1 ? own-- % 7.3f : -shared);
        sum += new Mixer(sum, k, b).own * 1e-9f + Math.scalb(a, k) + Math.ulp(b);
        float captured = sum;
        Function shift = x -> x + captured * 0.1f;
        shift.of(a);
        sum = shift.of((float) (Math.signum(wide) * wide * Math.PI)) + (long) a + max(b, kept[1]);
        a = Float.compare(a, b) < 0 ? 1e-42f * a : a / 2;
      }
      return sum + a + ("" + turns * 0.1f + turns).length();
    }
  }

  @Test
  void everyValueIsRoundedAsInThePlainRun() {
    var random = new Random(1);
    ToDoubleFunction<double[]> f =
        x ->
            new Mixer((float) x[0], 3, (float) x[1])
                .mix((int) (3 + abs(x[3])), (float) x[0], x[2], (float) x[1], new float[2]);
    for (int k = 0; k < 200; ++k) {
      double[] x = random.doubles(4, -5, 5).toArray();
      assertEquals(f.applyAsDouble(x), Revenant.gradient(f, x).value());
    }
  }
}

package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static automatic.Oracle.check;

import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;

/** Textbook methods that take an entry for zero, though it has a slope. */
class DeflationTest {
  private static final String CAUSE = "is taken for zero";

  /** The entries before the split, which its caller would go on with. */
  private static double sumBefore(int split, double[] entries) {
    double sum = 0;
    for (int k = 0; k < split; ++k) sum += entries[k];
    return sum;
  }

  private static double splitIfAbsorbed(double x) {
    double[] entries = {1, x, x};
    int split = 0;
    for (double scale = 3; split < 3; ++split) {
      if (Math.abs(entries[split]) + scale == scale) break;
    }
    return sumBefore(split, entries);
  }

  private static double splitIfSmallBeside(double x) {
    double[] entries = {1, x, x};
    double epsilon = Math.ulp(1.0);
    int split = 0;
    for (double scale = 3; split < 3; ++split) {
      if (Math.abs(entries[split]) <= epsilon * scale) break;
    }
    return sumBefore(split, entries);
  }

  private static double clearIfSmall(double x) {
    double[] entries = {1, x, x};
    for (int k = 0; k < 3; ++k) {
      if (Math.abs(entries[k]) < 1e-14) entries[k] = 0;
    }
    return sumBefore(3, entries);
  }

  @Test
  void aNegligibleEntryIsRefusedIfItHasASlope() {
    for (DoubleUnaryOperator f :
        List.<DoubleUnaryOperator>of(
            DeflationTest::splitIfAbsorbed,
            DeflationTest::splitIfSmallBeside,
            DeflationTest::clearIfSmall)) {
      assertRefusedAt(0, CAUSE, f);
      assertRefusedAt(0.1, CAUSE, x -> f.applyAsDouble(3 * x - 0.3));
      assertSlope(2, f, 0.5);
      assertSlope(1, x -> x + f.applyAsDouble(1e-17 * x), 0.5);
    }
  }

  private static double normOf(double[] v) {
    double sum = 0;
    for (double each : v) sum += each * each;
    return Math.sqrt(sum);
  }

  /** One step of Gram and Schmidt, which drops a column that depends on the first. */
  private static double orthogonalised(double x) {
    double[] first = {1, 1};
    double[] second = {x, 2 * x};
    if (normOf(second) <= 1e-14 * normOf(first)) Arrays.fill(second, 0);
    return second[0];
  }

  @Test
  void soIsAColumnThatIsNegligibleBesideAnother() {
    assertRefusedAt(0, "a norm is zero", DeflationTest::orthogonalised);
    assertRefusedAt(0.1, CAUSE, x -> orthogonalised(3 * x - 0.3));
    assertSlope(1, DeflationTest::orthogonalised, 0.5);
    assertSlope(1, x -> x + orthogonalised(1e-17 * x), 0.5);
  }

  private static double reflected(double x) {
    double[] row = {x, 2 * x};
    double scale = 0;
    for (double entry : row) scale += Math.abs(entry);
    if (scale == 0) return 0;
    return scale * (row[0] / scale + row[1] / scale);
  }

  @Test
  void aRowOfZerosShowsThroughTheSumOfItsSizes() {
    assertRefusedAt(0, "the work on it is skipped", DeflationTest::reflected);
    assertSlope(3, DeflationTest::reflected, 0.5);
    assertSlope(1, x -> x + reflected(0 * x), 0.5);
  }

  private static double sumOfSquares(double... numbers) {
    double least = Double.MAX_VALUE;
    double largest = -least;
    double sum = 0;
    for (double each : numbers) {
      least = Math.min(least, each);
      largest = Math.max(largest, each);
      sum += each * each;
    }
    return largest - least < 1e-12 ? numbers.length * numbers[0] * numbers[0] : sum;
  }

  @Test
  void aSpreadOfZeroFindsAllEqual() {
    assertRefusedAt(1, "a norm is zero", x -> sumOfSquares(x, 3 * x - 2));
    assertSlope(28, x -> sumOfSquares(x, 3 * x - 2), 2);
  }

  /** Odd and even terms differ, as in that of the incomplete gamma function. */
  private static double continuedFraction(double a) {
    double value = 1;
    double upper = 1e40;
    double lower = 1;
    for (int n = 2; n < 999; ++n) {
      double term = n % 2 == 1 ? 0.5 * (n - 1) / 7 : (0.5 * n - a) / 7;
      lower = 1 / (1 + term * lower);
      upper = 1 + term / upper;
      value *= upper * lower;
      if (Math.abs(upper * lower - 1) < 3e-16) break;
    }
    return value;
  }

  @Test
  void aContinuedFractionMayEndAtAMultipleOfItsCount() {
    assertRefusedAt(4, "a series ends", DeflationTest::continuedFraction);
    check(x -> continuedFraction(x[0]), 4.3);
  }
}

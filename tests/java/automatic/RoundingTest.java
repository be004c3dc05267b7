package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;

import java.util.HashMap;
import org.apache.commons.math3.util.Precision;
import org.junit.jupiter.api.Test;

/** Roundings that keep so many digits that they are meant to have a slope, and others. */
class RoundingTest {
  private static final String CAUSE = "keeps six digits or more";

  private static double toDecimals(double x, int decimals) {
    double scale = Math.pow(10, decimals);
    return Math.round(x * scale) / scale;
  }

  private static double inFixedPoint(double x) {
    var forces = new long[3];
    for (int pair = 0; pair < 9; ++pair) forces[pair % 3] += (long) (Math.sin(pair * x) * 0x1p32);
    return forces[1] / 0x1p32;
  }

  private static double remembered(double a) {
    var known = new HashMap<Long, Double>();
    double sum = 0;
    for (double x : new double[] {a, 3 * a - 3}) {
      long key = Math.round(x * 1e9);
      known.putIfAbsent(key, x * x);
      sum += known.get(key);
    }
    return sum;
  }

  @Test
  void aFineOneIsRefused() {
    assertRefusedAt(1.5, CAUSE, x -> toDecimals(x, 9));
    assertRefusedAt(0, CAUSE, x -> toDecimals(x, 9));
    assertRefusedAt(1.5, CAUSE, x -> Math.floor(x / 1e-9 + 0.5) * 1e-9);
    assertRefusedAt(1.5, CAUSE, x -> Precision.round(x, 9));
    assertRefusedAt(1.5, CAUSE, RoundingTest::inFixedPoint);
    assertRefusedAt(1.5, CAUSE, RoundingTest::remembered);
  }

  @Test
  void aCoarseOneIsFlat() {
    assertSlope(1.5, x -> x * toDecimals(x, 2), 1.5);
    assertSlope(1, x -> x + toDecimals(x, 2), 0);
    assertSlope(1.5, x -> x * Precision.round(x, 2), 1.5);
  }

  @Test
  void oneMayFindACellOrLeaveARemainder() {
    var table = new double[1 << 19];
    for (int k = 0; k < table.length; ++k) table[k] = 3 * k / 0x1p18;
    assertSlope(
        3,
        x -> {
          int cell = (int) (x * 0x1p18);
          return table[cell] + (x * 0x1p18 - cell) * (table[cell + 1] - table[cell]);
        },
        1.3);
    assertSlope(1, x -> x - 2.7 * Math.floor(x / 2.7), 1e7);
  }

  @Test
  void oneByALargeNumberReducesAnArgument() {
    assertSlope(
        Math.exp(2.2),
        x -> {
          double whole = (x / Math.log(2) + 0x1.8p52) - 0x1.8p52;
          return Math.scalb(Math.exp(x - whole * Math.log(2)), (int) whole);
        },
        2.2);
    assertSlope(1, x -> x - ((x + 0x1.8p45) - 0x1.8p45), 2.2);
    assertSlope(1, x -> (x + 1e12) - 1e12, 2.2);
  }
}

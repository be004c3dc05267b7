package automatic;

import static automatic.Oracle.assertRefusedAt;
import static automatic.Oracle.assertSlope;
import static automatic.Oracle.check;
import static java.lang.Math.abs;
import static java.lang.Math.cos;
import static java.lang.Math.exp;
import static java.lang.Math.hypot;
import static java.lang.Math.sin;
import static java.lang.Math.sqrt;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.function.DoubleUnaryOperator;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** Formulas that lose a slope at a point where the function has one. */
class SingularityTest {
  private static final String DIRECTION = "the direction of a vector of zero";

  private record Vector(double x, double y) {
    /** Its length is |t|. */
    static Vector along(double t) {
      return new Vector(0.6 * t, 0.8 * t);
    }

    double length() {
      return sqrt(x * x + y * y);
    }

    Vector scale(double factor) {
      return new Vector(factor * x, factor * y);
    }

    Vector directionByTest() {
      double length = length();
      return length > 0 ? scale(1 / length) : this;
    }

    Vector directionByFloor() {
      double length = length() + 1e-30;
      return new Vector(x / length, y / length);
    }
  }

  /** Each is 0.6 sin(t). */
  private static void assertRefusedAtRest(DoubleUnaryOperator f) {
    assertRefusedAt(0, DIRECTION, f);
    assertSlope(0.6 * cos(0.5), f, 0.5);
  }

  private static double byFloor(double t) {
    double x = 0.6 * t;
    double length = hypot(x, 0.8 * t);
    return sin(length) * x / Math.max(length, 1e-12);
  }

  private static double inPlace(double t) {
    double[] v = {0.6 * t, 0.8 * t};
    double square = 0;
    for (double each : v) square += each * each;
    if (square > 0) {
      for (int k = 0; k < v.length; ++k) v[k] /= sqrt(square);
    }
    return sin(abs(t)) * v[0];
  }

  @Test
  void aDirectionHasNoSlopeAtRest() {
    assertRefusedAtRest(SingularityTest::byFloor);
    assertRefusedAtRest(SingularityTest::inPlace);
    assertRefusedAtRest(t -> sin(abs(t)) * Vector.along(t).directionByTest().x());
    assertRefusedAtRest(t -> sin(abs(t)) * Vector.along(t).directionByFloor().x());
    assertRefusedAtRest(t -> 0.6 * sin(abs(t)) * t / (abs(t) + 1e-30));
    // The inputs do not move this zero.
    assertSlope(1, t -> t + byFloor(0 * t), 0.5);
  }

  @Test
  void soHasAnAngleOrAShareOfATotal() {
    assertRefusedAtRest(
        t -> {
          double length = hypot(0.6 * t, 0.8 * t);
          return sin(length) * cos(length > 1e-12 ? Math.atan2(0.8 * t, 0.6 * t) : 0);
        });
    assertRefusedAtRest(
        t -> {
          double part = 0.6 * t;
          double total = part + 0.4 * t;
          return sin(total) * part / (total + 1e-30);
        });
  }

  /** Each particle meets itself too. */
  private static double forces(double[] x) {
    double sum = 0;
    for (int i = 0; i < x.length; i += 2) {
      for (int j = 0; j < x.length; j += 2) {
        double dx = x[j] - x[i];
        double dy = x[j + 1] - x[i + 1];
        double distance = sqrt(dx * dx + dy * dy);
        sum += x[i + 1] * dx / (distance * distance * distance + 1e-30);
        sum += x[i] * dy / (dy * dy + 1e-20);
        sum += dy / Math.pow(1e-14 + dx * dx + dy * dy, 1.5);
        double reciprocal = 1 / Math.max(distance, 1e-6);
        sum += x[i] * (2 * Math.pow(reciprocal, 4) - reciprocal) * dx;
      }
    }
    return sum;
  }

  @Test
  void theForceOfAParticleOnItselfLeavesTheOtherSlopesWhole() {
    check(SingularityTest::forces, 0.3, 1.2, -1.1, 0.5, 2.3, -0.4);
    assertRefusedAt(1, DIRECTION, t -> forces(new double[] {t, 2, 1, 2}));
  }

  private static double withDrag(double t) {
    double speed = hypot(t, 2 * t);
    return t - 0.5 * speed * speed * (t / (speed + 1e-30));
  }

  private static double vanLeer(double a, double b) {
    return (a * abs(b) + abs(a) * b) / (abs(a) + abs(b) + 1e-30);
  }

  @Test
  void otherQuotientsByALengthAreRightAtRest() {
    assertSlope(1, SingularityTest::withDrag, 0);
    assertSlope(1, t -> t + vanLeer(t, -2 * t), 0);
    assertSlope(1, t -> t * Math.min(1, 0.1 / (Vector.along(t).length() + 1e-30)), 0);
  }

  private static double negatedBelowZero(double t) {
    double size = sqrt(1 - cos(t) * cos(t));
    return t < 0 ? -size : size;
  }

  @Test
  void aRootThatIsGivenASignHasNoSlopeAtZero() {
    for (DoubleUnaryOperator sine :
        new DoubleUnaryOperator[] {
          t -> Math.copySign(sqrt(Math.max(0, 1 - cos(2 * t)) / 2), sin(2 * t)),
          t -> Math.signum(t) * sin(Math.acos(cos(t))),
          t -> sin(Math.cbrt(8 * t * t * t) / 2),
          t -> sin(Math.cbrt(Math.pow(t, 3))),
          SingularityTest::negatedBelowZero
        }) {
      assertRefusedAt(0, "a root is given a sign", sine);
      assertSlope(cos(0.5), sine, -0.5);
    }
  }

  /** Kahan's form of Heron's formula, which sorts the sides. */
  private static double areaOf(double[] s) {
    double a = Math.max(s[0], Math.max(s[1], s[2]));
    double lower = Math.min(s[0], s[1]);
    double b = Math.max(lower, Math.min(Math.max(s[0], s[1]), s[2]));
    double c = Math.min(lower, s[2]);
    return sqrt((a + (b + c)) * (c - (a - b)) * (c + (a - b)) * (a + (b - c))) / 4;
  }

  @Test
  void kinksThatSortThreeNumbersAgree() {
    for (int k = 0; k < 27; ++k) {
      check(SingularityTest::areaOf, 3 + k % 3, 3 + k / 3 % 3, 3 + k / 9);
    }
  }

  private static void assertRefusedWithin(double gap, DoubleUnaryOperator f) {
    assertRefusedAt(1, "nearly 0 / 0", x -> f.applyAsDouble(x - 1 + gap));
    check(x -> f.applyAsDouble(x[0]), 0.3);
  }

  private static double dividedDifference(double a, double b) {
    return (exp(a) - exp(b)) / (a - b);
  }

  @Test
  void aQuotientLosesItsSlopeLongBeforeItsValue() {
    assertRefusedWithin(2e-8, x -> (exp(x) - 1) / x);
    assertRefusedWithin(2e-8, x -> x / Math.log(1 + x));
    assertRefusedWithin(1e-15, x -> Math.expm1(x) / x);
    assertRefusedWithin(1e-9, x -> dividedDifference(1 + x, 1));
    assertSlope(0.5, x -> Math.expm1(x) / x, 2e-8);
  }

  @Test
  void thatDoesNotMatterIfItsSquareMultipliesIt() {
    double[] angle = {1e-7};
    var result =
        Revenant.gradient(x -> x[0] + (1 - cos(x[0])) / (x[0] * x[0]) * x[0] * x[0], angle);
    assertEquals(1, result.gradient()[0], 1e-6);
  }

  /** w' exp(A) w, by one rotation. It is smooth even where the eigenvalues meet. */
  private static double form(double a, double b, double coupling) {
    double cotangent = (b - a) / (2 * coupling);
    double tangent = 1 / (cotangent + hypot(cotangent, 1));
    double first = 1 - 2 * tangent;
    double second = tangent + 2;
    return (exp(a - tangent * coupling) * first * first
            + exp(b + tangent * coupling) * second * second)
        / (1 + tangent * tangent);
  }

  @Test
  void aRotationBetweenValuesThatRoundingSplitsIsRefused() {
    DoubleUnaryOperator f = x -> form(0.1 + 0.2 + x, 0.3 - x, 1e-17 + 2 * x);
    assertRefusedAt(0, "a repeated eigenvalue", f);
    check(x -> f.applyAsDouble(x[0]), 0.25);
  }
}

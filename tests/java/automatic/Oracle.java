package automatic;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.DoubleUnaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import revenant.Revenant;
import revenant.RevenantException;

/** Checks a gradient against differences of the plain function, and a tangent against that. */
final class Oracle {
  static final double[] POINT = {0.7, -0.4, 1.3};

  private static final double STEP = 1e-4;

  interface Body {
    double apply(double[] x) throws Throwable;
  }

  private Oracle() {}

  static void check(ToDoubleFunction<double[]> f) {
    check(f, POINT);
  }

  static void check(ToDoubleFunction<double[]> f, double... x) {
    // First, so that it meets classes that are not yet initialised.
    Revenant.Gradient result = Revenant.gradient(f, x);
    assertEquals(f.applyAsDouble(x.clone()), result.value());
    for (int k = 0; k < x.length; ++k) {
      double expected = (4 * difference(f, x, k, STEP) - difference(f, x, k, 2 * STEP)) / 3;
      assertEquals(expected, result.gradient()[k], 1e-7 * (1 + Math.abs(expected)), "input " + k);
    }
    assertArrayEquals(result.gradient(), Revenant.gradient(f, x).gradient(), "the second time");
    checkTangent(f, x, result);
  }

  static void expect(ToDoubleFunction<double[]> f, double[] x, double... gradient) {
    assertArrayEquals(gradient, Revenant.gradient(f, x).gradient(), 1e-6);
  }

  /** The message, which catching the exception must not hide. The next gradient must work. */
  static String refusal(Body body) {
    ToDoubleFunction<double[]> f = x -> orElse(0, body, x);
    var thrown = assertThrows(RevenantException.class, () -> Revenant.gradient(f, POINT));
    check(x -> x[0] * x[1]);
    return thrown.getMessage();
  }

  static void assertRefused(String cause, Body body) {
    String message = refusal(body);
    assertTrue(message.contains(cause) && message.matches(".*Test[.]java:\\d+\\).*"), message);
  }

  /** By both sweeps. */
  static void assertRefusedAt(double x, String cause, DoubleUnaryOperator f) {
    ToDoubleFunction<double[]> g = point -> f.applyAsDouble(point[0]);
    double[] point = {x};
    for (var thrown :
        new RevenantException[] {
          assertThrows(RevenantException.class, () -> Revenant.gradient(g, point)),
          assertThrows(RevenantException.class, () -> Revenant.tangent(g, point, new double[] {1}))
        }) {
      assertTrue(thrown.getMessage().contains(cause), thrown.getMessage());
    }
  }

  /** By both sweeps. */
  static void assertSlope(double slope, DoubleUnaryOperator f, double x) {
    ToDoubleFunction<double[]> g = p -> f.applyAsDouble(p[0]);
    assertEquals(slope, Revenant.gradient(g, new double[] {x}).gradient()[0], 1e-6);
    assertEquals(slope, Revenant.tangent(g, new double[] {x}, new double[] {1}).slope(), 1e-6);
  }

  static void assertAccepted(Body body) {
    assertFalse(Double.isNaN(orElse(Double.NaN, body, POINT.clone())));
    check(x -> orElse(Double.NaN, body, x));
  }

  /** For a function that can run only once. */
  static void assertSlopeOnce(double expected, Body body) {
    Revenant.Gradient result = Revenant.gradient(x -> orElse(Double.NaN, body, x), POINT);
    assertEquals(expected, result.gradient()[0], 1e-6);
  }

  private static double orElse(double otherwise, Body body, double[] x) {
    try {
      return body.apply(x);
    } catch (Throwable swallowed) {
      return otherwise;
    }
  }

  private static void checkTangent(
      ToDoubleFunction<double[]> f, double[] x, Revenant.Gradient adjoint) {
    double[] direction = IntStream.range(0, x.length).mapToDouble(Math::cos).toArray();
    double slope = 0;
    for (int k = 0; k < x.length; ++k) slope += adjoint.gradient()[k] * direction[k];
    Revenant.Tangent tangent = Revenant.tangent(f, x, direction);
    assertEquals(adjoint.value(), tangent.value());
    assertEquals(slope, tangent.slope(), 1e-11 * (1 + Math.abs(slope)), "the tangent");
  }

  private static double difference(ToDoubleFunction<double[]> f, double[] x, int k, double step) {
    double[] above = x.clone();
    double[] below = x.clone();
    above[k] += step;
    below[k] -= step;
    return (f.applyAsDouble(above) - f.applyAsDouble(below)) / (2 * step);
  }
}

package automatic;

import static automatic.Oracle.check;
import static automatic.Oracle.expect;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import revenant.Revenant;
import revenant.RevenantException;

@Tag("memory")
class InterfaceTest {
  @Test
  void tangent() {
    double[] x = {3, 0};
    assertEquals(
        new Revenant.Tangent(9, 12),
        Revenant.tangent(v -> v[0] * v[0] + Math.sqrt(v[1]), x, new double[] {2, 0}));
    assertThrows(RevenantException.class, () -> Revenant.tangent(v -> v[0], x, new double[1]));
  }

  @Test
  void jacobian() {
    double[] x = {3, 5};
    var result = Revenant.jacobian(v -> new double[] {v[0] *= v[1], 7, v[1]}, x);
    assertArrayEquals(new double[] {15, 7, 5}, result.values());
    assertArrayEquals(new double[][] {{5, 3}, {0, 0}, {0, 1}}, result.rows());
    assertArrayEquals(new double[] {3, 5}, x);
    assertArrayEquals(new double[][] {{1, 0}, {0, 1}}, Revenant.jacobian(v -> v, x).rows());
  }

  @Test
  void constantsAndNoInputs() {
    expect(x -> 4, new double[] {1}, 0);
    assertEquals(4, Revenant.gradient(x -> 4, new double[0]).value());
  }

  @Test
  void theFunctionsOwnExceptionPassesThrough() {
    assertThrows(IndexOutOfBoundsException.class, () -> expect(x -> x[0] * x[1], new double[1]));
    Revenant.releaseMemory();
    check(x -> x[0] * x[1]);
  }

  private static double cubeByBits(double value, int unused) {
    return Math.pow(Double.longBitsToDouble(Double.doubleToRawLongBits(value)), 3);
  }

  @Test
  void aRuleReplacesARefusedBody() {
    assertThrows(RevenantException.class, () -> check(x -> cubeByBits(x[0], 1)));
    Revenant.rule(InterfaceTest.class, "cubeByBits", (k, x, y) -> 3 * x[0] * x[0]);
    check(x -> cubeByBits(x[0] * x[1], 1) * x[2]);
  }

  private static double largest(double[] values) {
    return Arrays.stream(values).max().orElseThrow();
  }

  private static void log(Object values) {
    assertEquals(5, Arrays.stream((double[]) values).sum());
  }

  private static void logThroughAnother(Object values) {
    log(values);
  }

  @Test
  void aPassiveMethodGivesAConstantAndMayThrow() {
    Revenant.passive(InterfaceTest.class, "largest");
    Revenant.passive(InterfaceTest.class, "logThroughAnother");
    expect(
        x -> {
          logThroughAnother(x);
          assertThrows(RuntimeException.class, () -> largest(new double[0]));
          return x[0] * x[1] * largest(x);
        },
        new double[] {2, 3},
        9,
        6);
  }

  @Test
  void aDeclarationMustNameAFittingMethod() {
    assertThrows(RevenantException.class, () -> Revenant.passive(InterfaceTest.class, "missing"));
    assertThrows(
        RevenantException.class,
        () -> Revenant.rule(InterfaceTest.class, "largest", (k, x, y) -> 1));
  }

  @Test
  void gradientsOnSeveralThreadsShareConstants() {
    double[] weights = {3};
    IntStream.range(0, 200)
        .parallel()
        .forEach(k -> expect(x -> weights[0] * x[0] * x[0], new double[] {k}, 6 * k));
  }

  @Test
  void otherThreadsMayDoPassiveWork() {
    check(x -> x[0] * IntStream.range(0, 64).parallel().mapToDouble(k -> k * 0.5).sum());
  }

  private static float sum;
  private float last;

  @Test
  void aMethodThatWaitsStillComputesTheSame() {
    float[] numbers = {1, 2};
    Thread.yield();
    numbers[1] = last = sum = 3 * numbers[0];
    assertEquals(10, numbers[0] + numbers[1] + last + sum);
  }

  private static final class Garbage {
    final double[] values = new double[512];
    Garbage self = this;
    double weight;
  }

  @Test
  void nothingKeepsGarbageAlive() {
    var seen = new ArrayList<WeakReference<Object>>();
    expect(
        x -> {
          double sum = 0;
          for (int k = 0; k < 3; ++k) {
            var garbage = new Garbage();
            for (int j = 0; j < 512; ++j) garbage.values[j] = garbage.weight = x[0];
            sum += garbage.values[k] * garbage.weight;
            seen.add(new WeakReference<>(garbage));
            seen.add(new WeakReference<>(garbage.values));
          }
          System.gc();
          for (var reference : seen) assertNull(reference.get());
          return sum;
        },
        new double[] {2},
        12);
  }

  @Test
  void aTangentNeedsNoRoomForWhatHasDied() {
    ToDoubleFunction<double[]> f =
        x -> {
          var last = new Garbage();
          for (int k = 0; k < 1 << 16; ++k) {
            var next = new Garbage();
            next.values[0] = next.weight = last.values[0] + x[0];
            last = next;
          }
          return last.weight;
        };
    assertEquals(3 << 16, Revenant.tangent(f, new double[] {2}, new double[] {3}).slope());
  }

  @Test
  void twoGigabytesOfCyclicGarbageFitInTheHeap() {
    int count = 1 << 19;
    expect(
        x -> {
          var last = new Garbage();
          for (int k = 0; k < count; ++k) {
            var next = new Garbage();
            next.self.values[k % 512] = last.values[(k + 511) % 512] + x[0] * x[1];
            last = next;
          }
          return last.values[511];
        },
        new double[] {2, 3},
        3.0 * count,
        2.0 * count);
  }
}

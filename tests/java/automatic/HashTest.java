package automatic;

import static automatic.Oracle.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.DoubleToIntFunction;
import java.util.function.IntToDoubleFunction;
import org.apache.commons.math3.util.MathUtils;
import org.junit.jupiter.api.Test;

/** A hash code shows a number's bits, from which the number can be made again. */
class HashTest {
  private static final VarHandle DOUBLES_IN_BYTES =
      MethodHandles.byteArrayViewVarHandle(double[].class, ByteOrder.BIG_ENDIAN);

  record OfFloat(float value) {}

  record OfDouble(double value) {}

  record OfBox(Double value) {}

  record Half(double value, int shift) {
    @Override
    public int hashCode() {
      return (int) (Double.doubleToLongBits(value) >>> shift);
    }

    @Override
    public boolean equals(Object other) {
      return this == other;
    }
  }

  record FloatBits(float value) {
    @Override
    public int hashCode() {
      return Float.floatToIntBits(value);
    }

    @Override
    public boolean equals(Object other) {
      return this == other;
    }
  }

  /** Its thread is polling before the run begins, so the run shares no work with it. */
  static final class Decoder implements Runnable {
    volatile int bits;
    volatile float number;

    @Override
    public void run() {
      while (bits == 0) Thread.onSpinWait();
      number = Float.intBitsToFloat(bits);
    }

    float decode(int given) {
      bits = given;
      while (number == 0) Thread.onSpinWait();
      return number;
    }
  }

  private static final List<DoubleToIntFunction> FLOAT_HASHES =
      List.of(
          x -> Float.hashCode((float) x),
          x -> Float.valueOf((float) x).hashCode(),
          x -> Objects.hashCode((float) x),
          x -> List.of((float) x).hashCode() - 31,
          x -> Arrays.hashCode(new float[] {(float) x}) - 31,
          x -> new OfFloat((float) x).hashCode(),
          x -> new FloatBits((float) x).hashCode());

  private static final List<DoubleToIntFunction> DOUBLE_HASHES =
      List.of(
          Double::hashCode,
          x -> Double.valueOf(x).hashCode(),
          x -> Objects.hash(x) - 31,
          x -> Arrays.hashCode(new double[] {x}) - 31,
          x -> Arrays.deepHashCode(new Object[] {new double[] {x}}) - 62,
          x -> Arrays.deepHashCode(new Object[] {x}) - 31,
          x -> MathUtils.hash(x),
          x -> MathUtils.hash(new double[] {x}) - 31,
          x -> new OfDouble(x).hashCode(),
          x -> new OfBox(x).hashCode(),
          x -> List.of(new OfDouble(x)).hashCode() - 31,
          x -> new Half(x, 32).hashCode());

  private static void assertGuarded(
      List<DoubleToIntFunction> hashes, List<IntToDoubleFunction> decoders) {
    for (DoubleToIntFunction hash : hashes) {
      for (IntToDoubleFunction decoder : decoders) {
        assertEquals(0.5, decoder.applyAsDouble(hash.applyAsInt(0.5)));
        assertRefused("hash code", x -> decoder.applyAsDouble(hash.applyAsInt(x[0])));
      }
      Oracle.check(x -> hash.applyAsInt(x[0]) == 0 ? 0 : x[0] * x[1]);
      Oracle.check(x -> x[0] * decoders.get(0).applyAsDouble(hash.applyAsInt(0.5)));
    }
  }

  @Test
  void floatsRebuiltFromHashCodes() {
    assertGuarded(
        FLOAT_HASHES,
        List.of(Float::intBitsToFloat, bits -> ByteBuffer.allocate(4).putInt(bits).getFloat(0)));
  }

  @Test
  void doublesRebuiltFromHashCodes() {
    assertGuarded(
        DOUBLE_HASHES,
        List.of(
            high -> Double.longBitsToDouble((long) high << 32),
            high -> ByteBuffer.allocate(8).putInt(high).getDouble(0),
            high -> (double) DOUBLES_IN_BYTES.get(ByteBuffer.allocate(8).putInt(high).array(), 0)));
  }

  private static double throughHalves(double number) {
    long low = Integer.toUnsignedLong(new Half(number, 0).hashCode());
    return Double.longBitsToDouble((long) new Half(number, 32).hashCode() << 32 | low);
  }

  @Test
  void aDoubleJoinedFromTwoHashCodes() {
    assertEquals(0.7, throughHalves(0.7));
    assertRefused("hash code", x -> throughHalves(x[0]));
  }

  @Test
  void eitherEndMayBeOnAnotherThread() throws InterruptedException {
    assertRefused(
        "hash code",
        x -> {
          Float box = (float) x[0];
          return Float.intBitsToFloat(CompletableFuture.supplyAsync(box::hashCode).join());
        });
    assertRefused(
        "hash code",
        x -> {
          int bits = Float.hashCode((float) x[0]);
          return CompletableFuture.supplyAsync(() -> Float.intBitsToFloat(bits)).join();
        });
    var decoder = new Decoder();
    var poller = new Thread(decoder, "poller");
    poller.start();
    String message = Oracle.refusal(x -> decoder.decode(Float.hashCode((float) x[0])));
    poller.join();
    assertTrue(message.matches(".*'poller'.*hash code.*"), message);
  }

  @Test
  void aNumberDecodedBeforeAnyHashIsHarmless() {
    long two = Double.doubleToLongBits(2);
    Oracle.check(
        x -> {
          double scale = Double.longBitsToDouble(two);
          var points = new HashSet<>(List.of(new OfDouble(x[0]), new OfDouble(x[0])));
          return scale * points.size() * x[0];
        });
  }

  @Test
  void bitsThatLeaveEqualsOrHashCode() {
    var leaked = new long[1];
    record Leaking(double value, long[] into) {
      @Override
      public int hashCode() {
        return (int) (into[0] = Double.doubleToLongBits(value));
      }

      @Override
      public boolean equals(Object other) {
        Arrays.fill(into, Double.doubleToLongBits(value));
        return false;
      }
    }
    assertRefused("doubleToLongBits", x -> new Leaking(x[0], leaked).hashCode());
    assertRefused("doubleToLongBits", x -> new Leaking(x[0], leaked).equals(null) ? 0 : 1);
  }
}

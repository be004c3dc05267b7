package automatic;

import static automatic.Oracle.assertRefused;
import static automatic.Oracle.refusal;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.geom.Point2D;
import java.io.ByteArrayOutputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.nio.DoubleBuffer;
import java.nio.charset.StandardCharsets;
import java.text.DecimalFormat;
import java.text.NumberFormat;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import revenant.Revenant;

/** Each of these would otherwise lose a derivative in silence. */
@Tag("memory")
class RefusalTest {
  static final class Holder {
    static double shared;
    double value;

    Holder(double value) {
      this.value = value;
    }

    native void update();
  }

  private static long bitsOf(double value) {
    return Double.doubleToRawLongBits(value);
  }

  @Test
  void theMessageHasTheMethodTheLineAndTheWaysOut() {
    int line = new Throwable().getStackTrace()[0].getLineNumber() - 5;
    String message = refusal(x -> bitsOf(x[0]));
    String place = "automatic.RefusalTest.bitsOf(RefusalTest.java:" + line + ")";
    assertTrue(message.contains(place), message);
    assertTrue(message.matches(".*doubleToRawLongBits.*Revenant.rule.*Revenant.passive"), message);
  }

  @Test
  void jdkClassesThatKeepNumbers() {
    assertRefused("BigDecimal", x -> BigDecimal.valueOf(x[0]).doubleValue());
    assertRefused(
        "DoubleAdder.add",
        x -> {
          new DoubleAdder().add(x[0]);
          return 0;
        });
    assertRefused("Point2D$Double.x", x -> new Point2D.Double().x = x[0]);
    assertRefused("DoubleBuffer.wrap", x -> DoubleBuffer.wrap(x).get(0));
    assertRefused(
        "DoubleBuffer.wrap has kept",
        x -> {
          var array = new double[1];
          DoubleBuffer view = DoubleBuffer.wrap(array);
          array[0] = x[0];
          return view.get(0);
        });
  }

  @Test
  void whatStreamsOfPrimitivesLeaveToTheJdk() {
    assertRefused("stream", x -> Arrays.stream(x).summaryStatistics().getSum());
    assertRefused("stream", x -> Arrays.stream(x).iterator().nextDouble());
    assertRefused("stream", x -> Arrays.stream(x).max().orElseGet(() -> 0));
    assertRefused("Builder.add", x -> DoubleStream.builder().add(x[0]).build().sum());
    assertRefused("Arrays.spliterator", x -> Arrays.spliterator(x).estimateSize());
    assertRefused("another thread", x -> sumOnAnotherThread(Arrays.stream(x)));
  }

  private static double sumOnAnotherThread(DoubleStream numbers) {
    return CompletableFuture.supplyAsync(numbers::sum).join();
  }

  @Test
  void operatorsComposedByTheJdk() {
    DoubleUnaryOperator square = t -> t * t;
    assertRefused("applyAsDouble", x -> square.andThen(square).applyAsDouble(x[0]));
  }

  @Test
  void reflection() {
    assertRefused(
        "Field.get", x -> Holder.class.getDeclaredField("value").getDouble(new Holder(x[0])));
    assertRefused(
        "Field.get",
        x -> {
          Holder.shared = x[0];
          return Holder.class.getDeclaredField("shared").getDouble(null);
        });
    assertRefused(
        "Method.invoke",
        x -> (Double) Math.class.getMethod("sin", double.class).invoke(null, x[0]));
    assertRefused(
        "VarHandle", x -> (double) MethodHandles.arrayElementVarHandle(double[].class).get(x, 0));
    assertRefused(
        "proxy",
        x -> {
          Class<?>[] interfaces = {DoubleSupplier.class};
          Object proxy = Proxy.newProxyInstance(null, interfaces, (self, method, none) -> x[0]);
          return ((DoubleSupplier) proxy).getAsDouble();
        });
  }

  @Test
  void serializationAndText() {
    assertRefused(
        "writeObject",
        x -> {
          new ObjectOutputStream(OutputStream.nullOutputStream()).writeObject(List.of(x));
          return 0;
        });
    assertRefused("text", x -> Double.parseDouble("" + x[0]));
  }

  @Test
  void nativeMethods() {
    assertRefused(
        "Holder.update",
        x -> {
          new Holder(x[0]).update();
          return 0;
        });
  }

  static final class Solver implements Consumer<Object> {
    @Override
    public native void accept(Object numbers);

    static native void advance();
  }

  @Test
  void nativeMethodsThatOverride() {
    Consumer<Object> solver = new Solver();
    assertRefused("Consumer.accept", x -> after(() -> solver.accept(x)));
    assertRefused("Solver, which is native", x -> after(() -> List.of(x).forEach(solver)));
    // With nothing active in reach the call is made, and finds that there is no library.
    assertThrows(UnsatisfiedLinkError.class, () -> Oracle.check(x -> after(Solver::advance)));
  }

  private static double after(Runnable action) {
    action.run();
    return 0;
  }

  @Test
  void handlesOfStatics() throws Exception {
    var variable = MethodHandles.lookup().findStaticVarHandle(Holder.class, "shared", double.class);
    var getter = MethodHandles.lookup().findStaticGetter(Holder.class, "shared", double.class);
    assertRefused("static fields", x -> (Holder.shared = x[0]) * (double) variable.get());
    assertRefused("static fields", x -> (Holder.shared = x[0]) * (double) getter.invokeExact());
    Oracle.check(x -> (Holder.shared = 3) * (double) variable.get() * x[0]);
  }

  @Test
  void jdkObjectsThatWereGivenAnArrayEarlier() {
    var array = new double[2];
    var iterator = Arrays.stream(array).boxed().iterator();
    assertRefused("a stream reads", x -> (array[0] = x[0]) * iterator.next());
    assertEquals(array[0], Arrays.stream(array).parallel().sum());
    Oracle.check(
        x -> {
          array[0] = 5;
          var firstOnly = Arrays.stream(array, 0, 1);
          return (array[1] = x[0]) * firstOnly.sum();
        });
    DoubleBuffer view = DoubleBuffer.wrap(array).asReadOnlyBuffer();
    assertRefused("DoubleBuffer.wrap has kept", x -> (array[0] = x[0]) * view.get(0));
  }

  @Test
  void everyWayThroughText() {
    record Reading(double value) {}
    List<Function<double[], String>> printers =
        List.of(
            x -> String.format(Locale.ROOT, "%.9f", x[0]),
            x -> new DecimalFormat("0.000").format(x[0]),
            x -> List.of(x[0]).toString(),
            x -> "" + Map.of("key", x[0]),
            x -> Arrays.toString(x),
            x -> logged(x[0]),
            x -> new Reading(x[0]).toString());
    List<Parser> parsers =
        List.of(
            Double::parseDouble,
            text -> new BigDecimal(text).doubleValue(),
            text -> new Scanner(text).useLocale(Locale.ROOT).nextDouble(),
            text -> NumberFormat.getInstance(Locale.ROOT).parse(text).doubleValue());
    for (Parser parser : parsers) {
      for (var printer : printers) {
        assertRefused("text", x -> parser.parse(printer.apply(x).replaceAll("[^0-9.]", "")));
      }
    }
    Oracle.check(x -> x[0] * Double.parseDouble(String.format(Locale.ROOT, "%f", 2.5)));
  }

  private static String logged(Double number) {
    var text = new ByteArrayOutputStream();
    var handler = new StreamHandler(text, new SimpleFormatter());
    Logger logger = Logger.getAnonymousLogger();
    logger.setUseParentHandlers(false);
    logger.addHandler(handler);
    logger.log(Level.INFO, "is {0}", number);
    handler.close();
    String all = text.toString(StandardCharsets.UTF_8);
    return all.substring(all.lastIndexOf("is "));
  }

  private interface Parser {
    double parse(String text) throws Exception;
  }

  private static final class Mailbox {
    volatile int turn;

    void await(int wanted) {
      while (turn != wanted) Thread.onSpinWait();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aWorkerThatWaitsInAnotherMethodOrSpins(int access) {
    var mailbox = new Mailbox();
    var array = new double[1];
    var boxes = new Double[1];
    Runnable spins =
        () -> {
          mailbox.turn = 1;
          while (mailbox.turn != 2) {}
          Holder.shared = array[0];
          mailbox.turn = 3;
        };
    Runnable calls =
        () -> {
          mailbox.turn = 1;
          mailbox.await(2);
          Holder.shared = access == 1 ? array[0] : access == 2 ? array.clone()[0] : boxes[0];
          mailbox.turn = 3;
        };
    new Thread(access == 0 ? spins : calls).start();
    mailbox.await(1);
    assertRefused(
        "another thread",
        x -> {
          boxes[0] = array[0] = x[0];
          mailbox.turn = 2;
          mailbox.await(3);
          return Holder.shared;
        });
  }

  private static double bottomless(double value) {
    return bottomless(value * 0.5);
  }

  @Test
  void aRunThatOutlivesAStackOverflow() {
    Oracle.Body body =
        x -> {
          try {
            return bottomless(x[0]);
          } catch (StackOverflowError tooDeep) {
            return x[0];
          }
        };
    assertTrue(refusal(body).contains("-Xss"));
  }

  private static double bottomlessInBlocks(Object monitor, double[] x) {
    synchronized (monitor) {
      try {
        return bottomlessInBlocks(monitor, x);
      } finally {
        x[1] = x[0];
      }
    }
  }

  @Test
  void aStackOverflowInsideSynchronizedAndFinally() {
    var monitor = new Object();
    assertTrue(refusal(x -> bottomlessInBlocks(monitor, x)).contains("-Xss"));
    assertFalse(Thread.holdsLock(monitor));
  }

  @Test
  void otherThreads() {
    assertRefused("another thread", x -> CompletableFuture.supplyAsync(() -> x[0] * 2).join());
    assertRefused(
        "another thread",
        x -> {
          double captured = x[0];
          return CompletableFuture.supplyAsync(() -> captured * 2).join();
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aWorkerThatWasWaitingBeforeTheRun(int access) {
    var turns = new Phaser(2);
    var holder = new Holder(0);
    var array = new double[1];
    CompletableFuture.runAsync(
        () -> {
          turns.arriveAndAwaitAdvance();
          turns.arriveAndAwaitAdvance();
          switch (access) {
            case 0 -> Holder.shared = holder.value;
            case 1 -> Holder.shared = array[0];
            case 2 -> holder.value = 1;
            default -> array[0] = 1;
          }
          turns.arrive();
        });
    turns.arriveAndAwaitAdvance();
    assertRefused(
        "another thread",
        x -> {
          array[0] = holder.value = x[0];
          turns.arriveAndAwaitAdvance();
          turns.arriveAndAwaitAdvance();
          return Holder.shared * array[0] * holder.value;
        });
  }

  @Test
  void aWorkerThatOutlivesOneRun() {
    var turns = new Phaser(2);
    var array = new double[1];
    Runnable worker =
        () -> {
          for (int run = 0; run < 2; ++run) {
            turns.arriveAndAwaitAdvance();
            Holder.shared = array[0];
            turns.arriveAndAwaitAdvance();
          }
        };
    for (int run = 0; run < 2; ++run) {
      boolean starts = run == 0;
      assertRefused(
          "another thread",
          x -> {
            if (starts) new Thread(worker).start();
            array[0] = x[0];
            turns.arriveAndAwaitAdvance();
            turns.arriveAndAwaitAdvance();
            return Holder.shared;
          });
    }
  }

  @Test
  void nestedGradients() {
    assertTrue(refusal(x -> Revenant.gradient(y -> y[0], x).value()).contains("inner derivative"));
  }
}

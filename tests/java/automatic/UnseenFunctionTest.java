package automatic;

import static automatic.Oracle.assertAccepted;
import static automatic.Oracle.assertRefused;
import static automatic.Oracle.assertSlopeOnce;

import java.io.PrintStream;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.logging.FileHandler;
import java.util.logging.Formatter;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Code without twins that the run reaches by way of the JDK, or gives text. */
@Tag("unseen")
class UnseenFunctionTest {
  private static final int SIZE = 100_000;
  private static final String PARSES = "may parse";

  @SuppressWarnings("unchecked")
  private static Function<Object, Object> copyOf(Library function) {
    return Untransformed.copyOf(function, Function.class);
  }

  @SuppressWarnings("unchecked")
  private static Consumer<Object> keeperOf(Function<Object, Object> function) {
    return (Consumer<Object>) function;
  }

  @Test
  void aFunctionThatTheJdkWrappedBeforeTheRun() {
    Function<Object, Object> composed = Function.identity().andThen(copyOf(Library.DOUBLES));
    assertRefused("Function.apply can reach", x -> (Double) composed.apply(x[0]));
    assertRefused("not transformed", x -> (Double) Stream.of(x[0]).map(composed).toList().get(0));
    assertAccepted(x -> x[0] * (Double) composed.apply(2.0));

    var collector = Collectors.mapping(copyOf(Library.DOUBLES), Collectors.toList());
    assertRefused("not transformed", x -> (Double) Stream.of(x[0]).collect(collector).get(0));

    var question = new CompletableFuture<Object>();
    var answer = question.thenApply(copyOf(Library.DOUBLES));
    assertRefused("complete can reach", x -> question.complete(x[0]) ? (Double) answer.get() : 0);

    var followed = Function.<Double>identity().andThen(y -> y * y);
    assertAccepted(x -> CompletableFuture.completedFuture(x[0]).thenApply(followed).get());
  }

  @Test
  @Timeout(60)
  void theResultOfAFinishedFutureIsNotSearched() {
    copyOf(Library.DOUBLES);
    var table = CompletableFuture.completedFuture(IntStream.range(0, SIZE).boxed().toList());
    assertSlopeOnce(
        SIZE,
        x -> {
          double sum = 0;
          for (int k = 0; k < SIZE && !Thread.interrupted(); ++k) sum += x[0] * table.get().get(1);
          return sum;
        });
  }

  @Test
  void aProxyOfAMethodHandle() throws Exception {
    MethodType scalar = MethodType.methodType(double.class, double.class);
    var handle = MethodHandles.lookup().findStatic(Math.class, "sin", scalar);
    @SuppressWarnings("unchecked")
    Function<Double, Double> sine = MethodHandleProxies.asInterfaceInstance(Function.class, handle);
    assertRefused("Function.apply can reach", x -> sine.apply(x[0]));
    assertRefused(
        "not transformed",
        x -> CompletableFuture.completedFuture(x[0]).thenApplyAsync(sine).get());
    assertAccepted(x -> x[0] * sine.apply(2.0));
  }

  @Test
  void textThatIsParsedOutOfSight(@TempDir Path folder) throws Exception {
    var parser = copyOf(Library.PARSES);
    assertRefused(PARSES, x -> (Double) parser.apply("" + x[0]));
    var method = Double.class.getMethod("parseDouble", String.class);
    assertRefused(PARSES, x -> (Double) method.invoke(null, "" + x[0]));

    var keeper = copyOf(Library.PARSES_KEPT);
    assertRefused(
        PARSES,
        x -> {
          keeperOf(keeper).accept("" + x[0]);
          return (Double) keeper.apply(null);
        });

    var reader = copyOf(Library.PARSES_FILE);
    Path file = folder.resolve("number");
    assertRefused(PARSES, x -> (Double) reader.apply(Files.writeString(file, "" + x[0])));
    assertRefused(
        PARSES,
        x -> {
          try (var writer = Files.newBufferedWriter(file)) {
            writer.write("" + x[0]);
          }
          return (Double) reader.apply(file);
        });
    try (var stream = new PrintStream(file.toFile())) {
      assertRefused(
          PARSES,
          x -> {
            stream.print(x[0]);
            return (Double) reader.apply(file);
          });
    }
    assertRefused(
        PARSES,
        x -> {
          String text = "" + x[0];
          return (Double) CompletableFuture.supplyAsync(() -> parser.apply(text)).get();
        });
  }

  @Test
  void textThatALoggerWritesToAFile(@TempDir Path folder) throws Exception {
    var reader = copyOf(Library.PARSES_FILE);
    Path file = folder.resolve("log");
    var handler = new FileHandler(file.toString());
    handler.setFormatter(
        new Formatter() {
          @Override
          public String format(LogRecord entry) {
            return entry.getMessage();
          }
        });
    Logger logger = Logger.getAnonymousLogger();
    logger.setUseParentHandlers(false);
    logger.addHandler(handler);
    assertRefused(
        PARSES,
        x -> {
          logger.info(() -> "" + x[0] / 13);
          logger.info(" ".repeat(40)); // So that no buffer still holds the text.
          return (Double) reader.apply(file);
        });
    handler.close();
  }

  @Test
  void textThatAWaitingThreadWritesToAFile(@TempDir Path folder) {
    var reader = copyOf(Library.PARSES_FILE);
    Path file = folder.resolve("number");
    var mail = new Mail();
    var writing =
        new FutureTask<>(
            () -> {
              mail.isReady = true;
              return Files.writeString(file, (String) mail.requests.take());
            });
    new Thread(writing).start();
    while (!mail.isReady) Thread.yield();
    assertRefused(
        PARSES,
        x -> {
          mail.requests.put("" + x[0] / 17);
          return (Double) reader.apply(writing.get());
        });
  }

  @Test
  void textThatIsOnlyLoggedOrIsPassive() {
    var parser = copyOf(Library.PARSES);
    assertAccepted(x -> ("" + x[0]).isEmpty() ? 0 : x[0] * (Double) parser.apply("2.5"));
    assertAccepted(
        x -> {
          keeperOf(parser).accept("" + x[0]);
          return x[0] * x[1];
        });
  }

  @Test
  void aParserThatIsInheritedFromTheJdk() {
    @SuppressWarnings("serial")
    class Format extends DecimalFormat {}
    assertRefused("parses text", x -> new Format().parse("" + x[0]).doubleValue());
  }
}

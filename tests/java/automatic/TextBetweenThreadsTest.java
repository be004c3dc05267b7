package automatic;

import static automatic.Oracle.POINT;
import static automatic.Oracle.assertRefused;
import static automatic.Oracle.check;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.PipedReader;
import java.io.PipedWriter;
import java.io.PrintWriter;
import java.io.StreamTokenizer;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.text.DecimalFormat;
import java.text.MessageFormat;
import java.text.NumberFormat;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import revenant.Revenant;
import revenant.RevenantException;

/** Text that reaches a thread with which the run shares no work. */
class TextBetweenThreadsTest {
  private static final String CAUSE = "parses text";

  private interface Job {
    double run(Worker self) throws Exception;
  }

  /** It is in its job before the run begins, and talks to the run by volatile fields alone. */
  private static final class Worker {
    private volatile boolean isWaiting;
    private volatile Object message;
    private volatile Object answer;

    Worker(Job job) {
      new Thread(() -> answer = attempt(() -> job.run(this))).start();
      while (!isWaiting && answer == null) Thread.yield();
    }

    Object receive() {
      isWaiting = true;
      while (message == null) Thread.yield();
      return message;
    }

    String text() {
      return (String) receive();
    }

    double ask(Object question) {
      message = question;
      return answer();
    }

    double answer() {
      while (answer == null) Thread.yield();
      if (answer instanceof Exception failure) throw new AssertionError(failure);
      return (Double) answer;
    }

    private static Object attempt(Callable<Double> work) {
      try {
        return work.call();
      } catch (Exception failure) {
        return failure;
      }
    }
  }

  private static Worker parser() {
    return new Worker(self -> Double.parseDouble(self.text()));
  }

  private static NumberFormat format() {
    return NumberFormat.getInstance(Locale.ROOT);
  }

  private static StreamTokenizer tokensOf(String text) {
    return new StreamTokenizer(new StringReader(text));
  }

  /** Each parses in the plain method in which it waited. */
  private static final List<Job> PARSERS =
      List.of(
          self -> Double.parseDouble(self.text()),
          self -> Float.parseFloat(self.text()),
          self -> Double.valueOf(self.text()),
          self -> new BigDecimal(self.text()).doubleValue(),
          self -> new BigDecimal(self.text().toCharArray()).doubleValue(),
          self -> new Scanner(self.text()).useLocale(Locale.ROOT).nextDouble(),
          self -> format().parse(self.text()).doubleValue(),
          self -> (Double) new MessageFormat("{0,number}", Locale.ROOT).parse(self.text())[0],
          self -> {
            StreamTokenizer tokens = tokensOf(self.text());
            return tokens.nextToken() == StreamTokenizer.TT_NUMBER ? tokens.nval : 0;
          });

  /** The job begins again once the run is going, and so in its twin. */
  private static Job inTwin(Job job) {
    return self -> {
      self.receive();
      return job.run(self);
    };
  }

  private static Job inGradient(Job job) {
    double[] one = {1};
    return self ->
        Revenant.gradient(y -> y[0] * (Double) Worker.attempt(() -> job.run(self)), one).value();
  }

  private static void assertSlope(double expected, ToDoubleFunction<double[]> f) {
    assertEquals(expected, Revenant.gradient(f, POINT).gradient()[0], 1e-6);
  }

  @Test
  void everyParserOnEveryKindOfThread() {
    for (Job parser : PARSERS) {
      for (Job job : List.of(parser, inTwin(parser), inGradient(parser))) {
        var worker = new Worker(job);
        assertRefused(CAUSE, x -> worker.ask("" + x[0]));
        var unrelated = new Worker(job);
        assertSlope(2.5, x -> ("" + x[0]).isEmpty() ? 0 : x[0] * unrelated.ask("2.5"));
      }
    }
  }

  @Test
  void aTangent() {
    Worker worker = parser();
    double[] direction = {1, 0, 0};
    var thrown =
        assertThrows(
            RevenantException.class,
            () -> Revenant.tangent(x -> worker.ask("" + x[0]), POINT, direction));
    assertTrue(thrown.getMessage().contains(CAUSE), thrown.getMessage());
    Worker next = parser();
    assertEquals(0.7, Revenant.tangent(x -> x[0] * next.ask("0.7"), POINT, direction).slope());
  }

  @Test
  void everyPrinter() {
    record Reading(float scale, double value) {}
    record Rough(double scale, float value) {}
    List<Function<Double, String>> printers =
        List.of(
            y -> Double.toString(y),
            y -> Double.toHexString(y),
            y -> Float.toString(y.floatValue()),
            y -> String.valueOf(y.doubleValue()),
            y -> "%s".formatted(2L + " " + 2.5 * y.intValue() + " " + y.doubleValue()),
            y -> new StringBuilder().append(y.doubleValue()).toString(),
            y -> new StringBuffer().insert(0, y.floatValue()).toString(),
            y -> {
              var text = new StringWriter();
              new PrintWriter(text).println(y.doubleValue());
              return text.toString();
            },
            y -> {
              NumberFormat format = format();
              format.setMaximumFractionDigits(6);
              return format.format(y.doubleValue());
            },
            y -> y.toString(),
            y -> String.format(Locale.ROOT, "%f", y),
            y -> String.format(Locale.ROOT, "%.5e", y * 1e9),
            y -> String.format(Locale.ROOT, "%f", y * 1e-3),
            y -> "" + Map.of("key", List.of(y)),
            y -> Arrays.toString(new double[] {1, y}),
            y -> Arrays.deepToString(new float[][] {{1, y.floatValue()}}),
            y -> new Reading(1, y).toString(),
            y -> new Rough(1, y.floatValue()).toString());
    for (var printer : printers) {
      var worker =
          new Worker(
              self -> {
                String[] words = self.text().strip().split("[\\[\\]{}= ]+");
                return Double.parseDouble(words[words.length - 1]);
              });
      assertRefused(CAUSE, x -> worker.ask(printer.apply(x[0] / 3)));
    }
  }

  @Test
  void anAtomicReference() {
    var mail = new AtomicReference<String>();
    var worker =
        new Worker(
            self -> {
              self.isWaiting = true;
              while (mail.get() == null) Thread.yield();
              return new BigDecimal(mail.get()).doubleValue();
            });
    assertRefused(
        CAUSE,
        x -> {
          mail.set("" + x[0]);
          return worker.answer();
        });
  }

  @Test
  void aFileThatIsPolled(@TempDir Path folder) {
    Path file = folder.resolve("number");
    var worker =
        new Worker(
            self -> {
              self.isWaiting = true;
              while (!Files.exists(file)) Thread.yield();
              return format().parse(Files.readString(file)).doubleValue();
            });
    assertRefused(
        CAUSE,
        x -> {
          Path draft = Files.writeString(folder.resolve("draft"), "" + x[0]);
          Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
          return worker.answer();
        });
  }

  @Test
  void aParserThatWasReadingAPipeBeforeTheRun() throws IOException {
    var pipe = new PipedWriter();
    var worker =
        new Worker(
            self -> {
              var reader =
                  new PipedReader(pipe) {
                    @Override
                    public int read(char[] to, int first, int count) throws IOException {
                      self.isWaiting = true;
                      return super.read(to, first, count);
                    }
                  };
              return new Scanner(reader).useLocale(Locale.ROOT).nextDouble();
            });
    assertRefused(
        CAUSE,
        x -> {
          new PrintWriter(pipe, true).println(x[0]);
          return worker.answer();
        });
  }

  @Test
  void aSignThatIsReadApart() {
    var worker = new Worker(self -> -Double.parseDouble(self.text().substring(1)));
    assertRefused(CAUSE, x -> worker.ask("" + x[1]));
    Worker joining = parser();
    assertRefused(CAUSE, x -> joining.ask("-" + x[0]));
  }

  @Test
  void anExponentThatIsReadApartOrAPercentage() {
    var worker = new Worker(self -> Double.parseDouble(self.text().split("E")[0]) * 1e-9);
    assertRefused(CAUSE, x -> worker.ask("" + 1e-8 * x[0] / 3));
    var percent = new Worker(self -> Double.parseDouble(self.text().replace("%", "")) / 100);
    assertRefused(CAUSE, x -> percent.ask(new DecimalFormat("0.0000%").format(x[0] / 3)));
  }

  @Test
  void aMantissaThatAnotherGradientParses() {
    Job parser = inGradient(self -> Double.parseDouble(self.text().split("E")[0]));
    var setting = new Worker(parser);
    assertSlope(800, x -> ("" + x[0]).isEmpty() ? 0 : x[0] * setting.ask("800"));
    var mantissa = new Worker(parser);
    assertRefused(CAUSE, x -> mantissa.ask("" + 1e-8 * x[0]));
  }

  @Test
  void aRoundPercentageThatAnotherGradientParses() {
    Job parser = inGradient(self -> Double.parseDouble(self.text().replace("%", "")) / 100);
    var percent = new Worker(parser);
    assertRefused(CAUSE, x -> percent.ask(new DecimalFormat("0%").format(x[0])));
    var scaled = new Worker(inGradient(self -> Double.parseDouble(self.text()) / 100));
    var hundredths = new DecimalFormat("0");
    hundredths.setMultiplier(100);
    assertRefused(CAUSE, x -> scaled.ask(hundredths.format(x[0]).intern()));
  }

  @Test
  void aWaitingThreadThatPrintsTheRunsBox() {
    List<Job> jobs =
        List.of(
            self -> Double.parseDouble(self.receive().toString()),
            self -> Double.parseDouble("" + (Double) self.receive()));
    for (Job job : jobs) {
      var worker = new Worker(job);
      assertRefused(CAUSE, x -> worker.ask(x[0]));
    }
  }

  @Test
  void numbersThatWereNotPrintedOrArePassive() {
    record Pair(double active, double passive) {}
    for (String text : List.of("0.70001", "1.3", "2.5", "0", "NaN", "Infinity")) {
      Worker worker = parser();
      assertSlope(
          1,
          x -> {
            double passive = Double.parseDouble("2.5");
            String log = x[0] + " " + passive + Arrays.toString(new double[] {x[0], passive});
            log += new Pair(x[0], passive) + " " + 1e-9 * x[0] + " " + x[0] / 0;
            worker.ask(text);
            return log.isEmpty() ? 0 : x[0];
          });
    }
  }

  @Test
  void aNumberThatIsParsedBeforeItIsPrinted() {
    var worker = new Worker(inGradient(PARSERS.get(0)));
    assertSlope(0.7, x -> worker.ask("0.7") * x[0] + ("" + x[0]).length());
  }

  @Test
  void twoGradientsThatParseAndPrintTheirOwnNumbers() {
    Job job =
        self -> {
          ToDoubleFunction<double[]> f =
              y -> {
                double scale = Double.parseDouble(self.text());
                return scale * y[0] + Arrays.toString(y).length();
              };
          return Revenant.gradient(f, POINT).gradient()[0];
        };
    var other = new Worker(job);
    assertSlope(2.5, x -> Arrays.toString(x).length() + x[0] * other.ask("2.5"));
  }

  @Test
  void aStringThatTheRunParsedBeforeItPrinted() {
    String setting = String.valueOf(POINT[0]);
    var same = new Worker(inGradient(PARSERS.get(0)));
    assertSlope(
        0.7,
        x -> Double.parseDouble(setting) * x[0] + ("" + x[0]).length() + same.ask(setting));
    var equal = new Worker(inGradient(PARSERS.get(0)));
    assertRefused(CAUSE, x -> Double.parseDouble(setting) * equal.ask("" + x[0]));
  }

  private static volatile int parsed;

  @Test
  void anUnrelatedThreadMayParseWhileTheRunPrints() {
    var parser =
        new Thread(
            () -> {
              while (!Thread.interrupted()) parsed += (int) Double.parseDouble(" 1".strip());
            });
    parser.start();
    check(
        x -> {
          String.valueOf(x[0]);
          for (int seen = parsed; parsed - seen < 2; ) Thread.onSpinWait();
          return x[0] * x[1];
        });
    parser.interrupt();
  }

  private static double printMany(double number, int count, int distinct) {
    for (int k = 0; k < count; ++k) String.valueOf(number + k % distinct);
    return number;
  }

  @Test
  void aRunThatPrintsMillionsOfNumbers() {
    Worker unrelated = parser();
    assertSlope(2.5, x -> printMany(x[0], 200_000, 1000) * unrelated.ask("2.5"));
    // To remember them all would take more than the heap.
    int count = 2_500_000;
    Worker last = parser();
    assertRefused(CAUSE, x -> printMany(x[0], count, count) * last.ask("" + (x[0] + count)));
    Worker next = parser();
    assertSlope(2.5, x -> printMany(x[0], 1, 1) * next.ask("2.5"));
  }
}

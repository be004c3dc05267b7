package tooling;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tooling.Workspace.AGENT;
import static tooling.Workspace.JAR;
import static tooling.Workspace.JAVA;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tooling.Workspace.Finished;

/** Programs that need a JVM to themselves, since what they have loaded decides what is checked. */
class OutOfSightTest {
  private static final String REPORT =
      """
      interface Body { double apply(double x) throws Exception; }
      static void report(Body body) {
        try {
          System.out.print(revenant.Revenant.gradient(x -> {
            try { return body.apply(x[0]); } catch (Exception e) { throw new RuntimeException(e); }
          }, new double[] {3}).gradient()[0] + " ");
        } catch (revenant.RevenantException refusal) {
          System.out.print(refusal.getMessage().contains("App.java:") ? "refused " : refusal);
        }
      }
      """;

  private Workspace workspace;

  @BeforeEach
  void open(@TempDir Path folder) {
    workspace = new Workspace(folder);
  }

  @Test
  void aChildThatParsesTextAndSendsBackNumbers() throws Exception {
    workspace.compile(
        "library",
        "Child",
        """
        public class Child {
          public static void main(String[] arguments) throws Exception {
            var output = new java.io.DataOutputStream(System.out);
            for (var input = new java.util.Scanner(System.in); input.hasNext(); output.flush()) {
              double square = Math.pow(Double.parseDouble(input.next()), 2);
              if (arguments.length > 0) System.out.println(square); else output.writeDouble(square);
            }
          }
        }
        """);
    workspace.compile(
        "app",
        "App",
        """
        import java.io.*;
        import java.nio.ByteBuffer;
        public class App {
          %s
          static volatile Double answer;
          static Process start(String... more) throws IOException {
            String java = System.getProperty("java.home") + "/bin/java";
            var builder = new ProcessBuilder(java, "-Xint", "-cp", "library", "Child");
            for (String argument : more) builder.command().add(argument);
            return builder.start();
          }
          static DataInputStream ask(Process child, double number) {
            new PrintWriter(child.getOutputStream(), true).println(number);
            return new DataInputStream(child.getInputStream());
          }
          static void throughReader(Process child, java.util.concurrent.Callable<Double> read)
              throws Exception {
            answer = null;
            new Thread(new java.util.concurrent.FutureTask<>(() -> answer = read.call())).start();
            report(x -> {
              ask(child, x);
              while (answer == null) Thread.yield();
              return answer;
            });
          }
          public static void main(String[] arguments) throws Exception {
            var table = ByteBuffer.allocate(8).putDouble(2);
            report(x -> ("" + x).isEmpty() ? 0 : x * table.getDouble(0));
            Process binary = start();
            report(x -> x * ask(binary, 2).readDouble());
            report(x -> ask(binary, x).readDouble());
            report(x -> ByteBuffer.wrap(ask(binary, x).readNBytes(8)).getDouble());
            report(x -> Double.longBitsToDouble(ask(binary, x).readLong()));
            throughReader(binary, () -> new DataInputStream(binary.getInputStream()).readDouble());
            Process text = start("text");
            throughReader(text, () -> Double.valueOf(text.inputReader().readLine()));
            report(x -> ("" + x).isEmpty() ? 0 : x * x);
          }
        }
        """
            .formatted(REPORT));
    assertEquals(
        new Finished(0, "2.0 4.0 refused refused refused refused refused 6.0"),
        workspace.java(AGENT, "-cp", "app", "App"));
  }

  @Test
  void textThatIsReadBackFromAStandardStreamsFile() throws Exception {
    workspace.compile(
        "library",
        "Log",
        """
        public class Log {
          public static double last() throws Exception {
            var path = java.nio.file.Path.of("log");
            return path.toFile().exists() ? Double.valueOf(java.nio.file.Files.readString(path)) : 2;
          }
        }
        """);
    String source =
        """
        public class App {
          %s
          public static void main(String[] arguments) throws Exception {
            if (arguments.length > 0) System.setErr(new java.io.PrintStream("log"));
            report(x -> { System.err.print(x); return x * Log.last(); });
          }
        }
        """;
    workspace.compile("app", "App", source.formatted(REPORT));
    workspace.java("-jar", JAR, "out", "app");
    String classpath = "out/app:library:" + JAR;
    assertEquals("3.02.0", workspace.java("-cp", classpath, "App").output());
    assertEquals("refused", workspace.java("-cp", classpath, "App", "replaced").output());
    String redirected = "exec \"$0\" -cp \"$1\" App 2>log";
    assertEquals(
        "refused", workspace.run(List.of("sh", "-c", redirected, JAVA, classpath)).output());
  }

  @Test
  void aCleanerThatComesAndGoesBetweenSearches() throws Exception {
    workspace.compile(
        "library",
        "Brief",
        """
        public class Brief {
          public static volatile Double answer;
          public static Object squareAfter(double[] cell) {
            var mortal = new Object();
            java.lang.ref.Cleaner.create().register(mortal, new Runnable() {
              public void run() { answer = cell[0] * cell[0]; }
            });
            return mortal;
          }
        }
        """);
    String source =
        """
        public class App {
          %s
          public static void main(String[] arguments) throws Exception {
            report(x -> {
              var cell = new double[1];
              Object[] held = {Brief.squareAfter(cell)};
              cell[0] = x;
              java.lang.ref.Reference.reachabilityFence(held[0]);
              held[0] = null;
              for (int k = 0; k < 20; ++k) {
                System.gc();
                Thread.sleep(10);
              }
              while (Brief.answer == null) System.gc();
              return Brief.answer;
            });
          }
        }
        """;
    workspace.compile("app", "App", source.formatted(REPORT));
    workspace.java("-jar", JAR, "out", "app");
    String output = workspace.java("-cp", "out/app:library:" + JAR, "App").output();
    assertTrue(output.matches("refused|.*not transformed, such as Brief.*"), output);
  }

  @Test
  void aProgramThatHasOpenedASocket() throws Exception {
    String source =
        """
        public class App {
          %s
          public static void main(String[] arguments) throws Exception {
            var answer = java.nio.ByteBuffer.allocate(8).putDouble(2);
            java.nio.channels.SocketChannel.open().close();
            report(x -> x * answer.getDouble(0));
            report(x -> ("" + x).length() * answer.getDouble(0));
          }
        }
        """;
    workspace.compile("app", "App", source.formatted(REPORT));
    assertEquals(new Finished(0, "2.0 refused"), workspace.java(AGENT, "-cp", "app", "App"));
  }

  @Test
  void aThreadOfALibraryThatWasLeftOutAheadOfTime() throws Exception {
    workspace.compile(
        "library",
        "Squarer",
        """
        import java.util.concurrent.*;
        public class Squarer extends Thread {
          public static final BlockingQueue<Double> IN = new SynchronousQueue<>();
          public static final BlockingQueue<Double> OUT = new SynchronousQueue<>();
          public void run() {
            try { while (true) OUT.put(Math.pow(IN.take(), 2)); } catch (InterruptedException e) {}
          }
        }
        """);
    workspace.compile(
        "app",
        "App",
        """
        public class App {
          %s
          static double square(double number) throws Exception {
            Squarer.IN.put(number);
            return Squarer.OUT.take();
          }
          public static void main(String[] arguments) {
            var squarer = new Squarer();
            squarer.start();
            report(x -> x * square(2));
            report(App::square);
            squarer.interrupt();
          }
        }
        """
            .formatted(REPORT));
    workspace.java("-jar", JAR, "out", "app");
    assertEquals(
        new Finished(0, "4.0 refused"),
        workspace.java("-Xcheck:jni", "-cp", "out/app:library:" + JAR, "App"));
  }

  /** It is left untransformed. However it is started, it squares the number in a static array. */
  private static final String LATE =
      """
      public class Late {
        public static final double[] CELL = new double[1];
        public static volatile Double answer;
        public static void square(double[] cell) { answer = cell[0] * cell[0]; }
        public static void squareFrom(String owner) {
          try { square((double[]) Class.forName(owner).getField("OWN").get(null)); }
          catch (ReflectiveOperationException e) { answer = 0.0; }
        }
        public static Runnable task() { return Late::squareCell; }
        public static void squareCell() { square(CELL); }
        public static class Job implements Comparable<Object> {
          public int compareTo(Object other) { square(CELL); return 0; }
        }
        public static class Mortal {
          protected void finalize() { square(CELL); }
        }
      }
      """;

  private static final String LATE_CALLERS =
      """
      import java.util.concurrent.*;
      public class App {
        %s
        @interface Note {}
        @Note enum Stage { NEW, READY, ASKED }
        public static final double[] OWN = new double[1];
        static volatile Stage stage = Stage.NEW;
        static volatile Object held;
        static volatile Double answer;
        static void await(Stage wanted) { while (stage != wanted) Thread.yield(); }
        static double serve() { stage = Stage.READY; await(Stage.ASKED); return 0; }
        static double ask(double x) {
          Late.CELL[0] = x;
          held = null;
          stage = Stage.ASKED;
          while (Late.answer == null) System.gc();
          return Late.answer;
        }
        static double askOwn(double x) {
          OWN[0] = x;
          stage = Stage.ASKED;
          while (answer == null) Thread.yield();
          return answer;
        }
        static void start(Runnable work) { new Thread(work).start(); await(Stage.READY); }
        static void finalizer() { held = new Late.Mortal(); report(App::ask); }
        static void cleaner() {
          java.lang.ref.Cleaner.create().register(held = new Object(), Late.task());
          report(App::ask);
        }
        static void calledLater() {
          start(() -> { serve(); Late.squareCell(); });
          report(App::ask);
        }
        static void loadedLater() {
          start(() -> { serve(); Late.squareFrom("App"); answer = Late.answer; });
          report(App::askOwn);
        }
        static void queued() {
          var pool = Executors.newSingleThreadExecutor();
          var task = new FutureTask<>(Late.task(), null);
          var gate = new CountDownLatch(1);
          pool.submit(() -> {
            gate.await();
            return revenant.Revenant.gradient(x -> serve(), new double[1]);
          });
          pool.execute(task);
          pool.shutdown();
          gate.countDown();
          await(Stage.READY);
          report(App::ask);
        }
        static void throughInterface() {
          Comparable<Object> job = new Late.Job();
          start(() -> { serve(); job.compareTo(null); });
          report(App::ask);
        }
        static void allTransformed() {
          Stage.class.getAnnotations();
          java.util.random.RandomGenerator.getDefault().nextInt();
          start(() -> { serve(); answer = 2.0; });
          report(x -> x * askOwn(x));
        }
        public static void main(String[] arguments) { %s(); }
      }
      """;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "finalizer", "cleaner", "calledLater", "loadedLater", "queued", "throughInterface"
      })
  void untransformedCodeThatIsOnNoStackWhenTheRunPublishes(String caller) throws Exception {
    String output = outputOf(caller);
    assertTrue(output.matches("refused|.*not transformed, such as Late.*"), output);
  }

  @Test
  void transformedThreadsMayRunWhileTheRunPublishes() throws Exception {
    assertEquals("2.0", outputOf("allTransformed"));
  }

  private String outputOf(String caller) throws Exception {
    workspace.compile("library", "Late", LATE);
    workspace.compile("app", "App", LATE_CALLERS.formatted(REPORT, caller));
    workspace.java("-jar", JAR, "out", "app");
    return workspace.java("-cp", "out/app:library:" + JAR, "App").output();
  }
}

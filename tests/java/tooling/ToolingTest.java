package tooling;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tooling.Workspace.AGENT;
import static tooling.Workspace.JAR;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.apache.commons.math3.util.FastMath;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import tooling.Workspace.Finished;

/** Whole programs, each in a JVM of its own. */
class ToolingTest {
  private static final Finished RIGHT = new Finished(0, "[6.0, 9.0]");
  private static final String PATH = "app:library:" + JAR;

  private Workspace workspace;

  @BeforeEach
  void open(@TempDir Path folder) {
    workspace = new Workspace(folder);
  }

  /** The application prints the gradient of a * a * b at (3, 1), which the library computes. */
  private void compile(String body) throws Exception {
    workspace.compile(
        "library",
        "Library",
        "public class Library { public static double f(double a, double b) {" + body + "} }");
    workspace.compile(
        "app",
        "App",
        """
        public class App {
          public static void main(String[] arguments) {
            double[] point = {3, 1};
            var result = revenant.Revenant.gradient(x -> Library.f(x[0], x[1]), point);
            System.out.println(java.util.Arrays.toString(result.gradient()));
          }
        }
        """);
  }

  private static void assertFails(String cause, Finished finished) {
    assertTrue(finished.status() != 0 && finished.output().contains(cause), finished.output());
  }

  private void setLibraryVersion(int major) throws Exception {
    Path file = workspace.folder().resolve("library/Library.class");
    byte[] bytes = Files.readAllBytes(file);
    bytes[7] = (byte) major;
    Files.write(file, bytes);
  }

  @Test
  void anOldClassMayJoinTypesFromAnyModuleOfTheJdk() throws Exception {
    compile(
        """
        Exception cause = a > 0 ? new Exception("") : new java.sql.SQLException("");
        return cause.getMessage().isEmpty() ? a * a * b : 0;
        """);
    // With no frames of its own to fall back on.
    Path file = workspace.folder().resolve("library/Library.class");
    var writer = new ClassWriter(0);
    new ClassReader(Files.readAllBytes(file)).accept(writer, ClassReader.SKIP_FRAMES);
    Files.write(file, writer.toByteArray());
    setLibraryVersion(Opcodes.V1_6);
    workspace.java("-jar", JAR, "out", "app", "library");
    assertEquals(RIGHT, workspace.java("-cp", "out/app:out/library:" + JAR, "App"));
  }

  @Test
  void anOldClassMayJoinTypesOfALibraryThatIsLeftOut() throws Exception {
    workspace.compile("library", "Note", "public class Note extends Exception {}");
    compile("Exception e = a > 0 ? new Note() : new Exception(); e.getCause(); return a * a * b;");
    setLibraryVersion(Opcodes.V1_6);
    Path other = Files.createDirectory(workspace.folder().resolve("other"));
    Files.move(workspace.folder().resolve("library/Note.class"), other.resolve("Note.class"));
    workspace.java("-jar", JAR, "out", "app", "library");
    assertEquals(RIGHT, workspace.java("-cp", "out/app:out/library:other:" + JAR, "App"));
  }

  /** Compilers that use ASM turn it into a throw with a frame of its own. */
  @Test
  void aMethodMayHaveDeadCode() throws Exception {
    compile("return 0;");
    var writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
    writer.visit(Opcodes.V1_8, Opcodes.ACC_PUBLIC, "Library", null, "java/lang/Object", null);
    var f = writer.visitMethod(Opcodes.ACC_PUBLIC | Opcodes.ACC_STATIC, "f", "(DD)D", null, null);
    List.of(0, 0, 2).forEach(local -> f.visitVarInsn(Opcodes.DLOAD, local));
    List.of(Opcodes.DMUL, Opcodes.DMUL, Opcodes.DRETURN).forEach(f::visitInsn);
    List.of(Opcodes.DCONST_0, Opcodes.DRETURN).forEach(f::visitInsn);
    f.visitMaxs(0, 0);
    Files.write(workspace.folder().resolve("library/Library.class"), writer.toByteArray());
    assertEquals(RIGHT, workspace.java(AGENT, "-cp", PATH, "App"));
  }

  @Test
  void streamsNeedNoAgentEither() throws Exception {
    compile("return java.util.stream.DoubleStream.of(a * b).map(v -> v * a).sum();");
    workspace.java("-jar", JAR, "out", "app", "library");
    assertEquals(RIGHT, workspace.java("-cp", "out/app:out/library:" + JAR, "App"));
  }

  @Test
  void withTheAgentAheadOfTimeBothOrNeither() throws Exception {
    compile("return a * a * b;");
    assertEquals(RIGHT, workspace.java(AGENT, "-cp", PATH, "App"));
    assertFails("-javaagent:revenant.jar", workspace.java("-cp", PATH, "App"));

    assertEquals(new Finished(0, ""), workspace.java("-jar", JAR, "out", "app", "library"));
    assertEquals(RIGHT, workspace.java("-cp", "out/app:out/library:" + JAR, "App"));
    assertEquals(RIGHT, workspace.java(AGENT, "-cp", "out/app:out/library", "App"));

    workspace.java("-jar", JAR, "partial", "app");
    assertFails("Library.f", workspace.java("-cp", "partial/" + PATH, "App"));
  }

  @Test
  void anImplementationThatIsNotTransformedIsRefused() throws Exception {
    workspace.compile(
        "library",
        "Sum",
        """
        public class Sum implements java.util.function.UnaryOperator<Object> {
          public Object apply(Object x) { return ((double[]) x)[0] + 1; }
        }
        """);
    workspace.compile(
        "app",
        "App",
        """
        import java.util.function.UnaryOperator;
        public class App {
          @SuppressWarnings("unchecked")
          public static void main(String[] arguments) throws Exception {
            var folder = new java.net.URL[] {new java.io.File("library").toURI().toURL()};
            var type = new java.net.URLClassLoader(folder, null).loadClass("Sum");
            var sum = (UnaryOperator<Object>) type.getConstructor().newInstance();
            double[] point = {3};
            var passive = revenant.Revenant.gradient(x -> x[0] * (Double) sum.apply(point), point);
            System.out.println(passive.gradient()[0]);
            revenant.Revenant.gradient(x -> (Double) sum.apply(x), point);
          }
        }
        """);
    workspace.java("-jar", JAR, "out", "app");
    for (Finished finished :
        List.of(
            workspace.java(AGENT, "-cp", "app", "App"),
            workspace.java("-cp", "out/app:" + JAR, "App"))) {
      assertTrue(finished.output().startsWith("4.0"), finished.output());
      assertFails("UnaryOperator.apply can reach", finished);
    }
  }

  @Test
  void anUntransformedLibraryThatFindsNumbersInStatics() throws Exception {
    workspace.compile(
        "library",
        "Library",
        """
        public class Library {
          public static class Registry { public static final double[] STATE = {2}; }
          public static double read() { return Registry.STATE[0]; }
        }
        """);
    workspace.compile(
        "app",
        "App",
        """
        public class App {
          static void report(java.util.concurrent.Callable<Object> read, boolean isActive) {
            try {
              System.out.print(revenant.Revenant.gradient(x -> {
                Library.Registry.STATE[0] = isActive ? x[0] : 2;
                try { return x[0] * (Double) read.call(); } catch (Exception e) { return 0; }
              }, new double[] {3}).gradient()[0] + " ");
            } catch (revenant.RevenantException refusal) {
              System.out.print(refusal.getMessage().contains("App.java:") + " ");
            }
          }
          public static void main(String[] arguments) throws Exception {
            var method = Library.class.getMethod("read");
            var pool = java.util.concurrent.Executors.newSingleThreadExecutor();
            for (boolean isActive : new boolean[] {false, true}) {
              report(() -> Library.read(), isActive);
              report(() -> method.invoke(null), isActive);
              report(() -> pool.submit(Library::read).get(), isActive);
            }
            pool.shutdown();
          }
        }
        """);
    workspace.java("-jar", JAR, "out", "app");
    assertEquals(
        new Finished(0, "2.0 2.0 2.0 true true true"),
        workspace.java("-Xcheck:jni", "-cp", "out/" + PATH, "App"));
  }

  @Test
  void aCopyOfTheExampleNeedsOnlyTheJar() throws Exception {
    Path copy = Files.createDirectory(workspace.folder().resolve("my example"));
    Path example = Path.of(System.getProperty("revenant.example"));
    for (Path file : List.of(example.resolve("run"), example.resolve("Orbit.java"), Path.of(JAR))) {
      Files.copy(file, copy.resolve(file.getFileName()));
    }
    Finished finished = workspace.run(List.of("bash", "my example/run", "my example/revenant.jar"));
    assertTrue(finished.status() == 0 && finished.output().contains("launch"), finished.output());
  }

  @Test
  void theJarHasItsPomAndNothingThatCanClash() throws Exception {
    try (var jar = new JarFile(JAR)) {
      assertNotNull(jar.getEntry("META-INF/maven/revenant/revenant/pom.xml"));
      Stream<String> names = jar.stream().map(JarEntry::getName);
      assertEquals(
          List.of(), names.filter(name -> !name.matches("(revenant|META-INF)/.*")).toList());
    }
  }

  @Test
  void theToolRefusesBadInput() throws Exception {
    Files.writeString(workspace.folder().resolve("notes.txt"), "text");
    assertFails("Usage", workspace.java("-jar", JAR));
    assertFails("no jar or folder", workspace.java("-jar", JAR, "out", "missing"));
    assertFails("another folder", workspace.java("-jar", JAR, ".", "notes.txt"));
    assertFails("neither a jar", workspace.java("-jar", JAR, "out", "notes.txt"));
  }

  @Test
  void aClassFromJava5() throws Exception {
    compile("return (a > 0 ? (Number) (a * a) : (Number) 1).doubleValue() * b;");
    setLibraryVersion(49);
    assertEquals(RIGHT, workspace.java(AGENT, "-cp", PATH, "App"));
  }

  @Test
  void aClassThatCannotBeReadIsAnError() throws Exception {
    compile("return a;");
    setLibraryVersion(99);
    assertFails("cannot transform Library", workspace.java("-jar", JAR, "out", "library"));
  }

  @Test
  void aMethodTooLargeForATwinIsRefused() throws Exception {
    compile("a = a * b + b;".repeat(4000) + "return a;");
    assertFails(
        "Library.f(Library.java:1): this method is too large",
        workspace.java(AGENT, "-cp", PATH, "App"));
  }

  @Test
  void allOfCommonsMathPassesTheVerifier() throws Exception {
    Path math = Path.of(FastMath.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    assertEquals(new Finished(0, ""), workspace.java("-jar", JAR, "out", math.toString()));
    workspace.compile(
        "app",
        "LoadAll",
        """
        public class LoadAll {
          public static void main(String[] arguments) throws Exception {
            int count = 0;
            for (var entry : new java.util.jar.JarFile(arguments[0]).stream().toList()) {
              if (!entry.getName().endsWith(".class")) continue;
              Class.forName(entry.getName().replace(".class", "").replace('/', '.'));
              ++count;
            }
            System.out.println(count > 1000);
          }
        }
        """);
    String jar = "out/" + math.getFileName();
    assertEquals(new Finished(0, "true"), workspace.java("-cp", jar + ":" + PATH, "LoadAll", jar));
  }

  @Test
  void randomProgramsAgreeWithDualNumbers() throws Exception {
    var source = new StringBuilder("public class Programs {" + RandomProgram.SUPPORT);
    var checks = new StringBuilder();
    for (int seed = 0; seed < 60; ++seed) {
      source.append(new RandomProgram(seed).methods(seed));
      checks.append("check(#, Programs::plain#, Programs::dual#);".replace("#", "" + seed));
    }
    source.append(
        """
        static int agreed;
        static void check(int seed, java.util.function.ToDoubleFunction<double[]> plain,
            java.util.function.Function<Dual[], Dual> dual) {
          double[] point = {0.7, -0.4, 1.3, 0.2};
          var result = revenant.Revenant.gradient(plain, point);
          for (int k = 0; k < 4; ++k) {
            var x = new Dual[4];
            for (int j = 0; j < 4; ++j) x[j] = new Dual(point[j], j == k ? 1 : 0);
            Dual y = dual.apply(x);
            var direction = new double[4];
            direction[k] = 1;
            double slope = revenant.Revenant.tangent(plain, point, direction).slope();
            double error = Math.abs(y.d - result.gradient()[k]) + Math.abs(y.d - slope);
            error /= 1 + Math.abs(y.d);
            if (y.v == result.value() && error < 1e-9) ++agreed;
            else System.out.println("seed " + seed + ": " + y + " but " + result.gradient()[k]);
          }
        }
        public static void main(String[] arguments) { %s System.out.println(agreed); } }
        """
            .formatted(checks));
    workspace.compile("app", "Programs", source.toString());
    assertEquals(new Finished(0, "240"), workspace.java(AGENT, "-cp", PATH, "Programs"));
  }
}

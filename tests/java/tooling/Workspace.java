package tooling;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.tools.ToolProvider;

/** A folder in which to compile and run programs as a user would. */
record Workspace(Path folder) {
  static final String JAR = System.getProperty("revenant.jar");
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  static final String AGENT = "-javaagent:" + JAR;

  record Finished(int status, String output) {}

  /** Compiles one class into the subfolder {@code into}, against the subfolder "library". */
  void compile(String into, String name, String source) throws IOException {
    Path file = Files.writeString(folder.resolve(name + ".java"), source);
    String classpath = JAR + ":" + folder.resolve("library");
    String output = folder.resolve(into).toString();
    String[] arguments = {"-proc:none", "-cp", classpath, "-d", output, file.toString()};
    assertEquals(0, ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments));
  }

  Finished java(String... arguments) throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of(arguments));
    command.add(0, "-XX:TieredStopAtLevel=1"); // These programs are short.
    command.add(0, JAVA);
    return run(command);
  }

  Finished run(List<String> command) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    var output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return new Finished(process.waitFor(), output.strip());
  }
}

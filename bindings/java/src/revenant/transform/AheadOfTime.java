package revenant.transform;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.ProviderNotFoundException;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import revenant.RevenantException;
import revenant.transform.analyse.Hierarchy;

/** Transforms jars and class folders before they run: {@code java -jar revenant.jar}. */
public final class AheadOfTime {
  private static final String USAGE =
      """
      Usage: java -jar revenant.jar OUTPUT_FOLDER INPUT...

      Copies each INPUT, a jar or a class folder, into OUTPUT_FOLDER, and transforms the copy so
      that Revenant.gradient needs no -javaagent. Give all that derivatives pass through at once.
      """;

  private AheadOfTime() {}

  public static void main(String[] arguments) {
    if (List.of(arguments).contains("--help")) {
      System.out.print(USAGE);
    } else if (arguments.length < 2) {
      System.err.print(USAGE);
      System.exit(2);
    } else {
      List<Path> paths =
          Arrays.stream(arguments).map(name -> Path.of(name).toAbsolutePath().normalize()).toList();
      try {
        transformAll(paths.get(0), paths.subList(1, paths.size()));
      } catch (IOException | RevenantException failure) {
        boolean explained = failure instanceof RevenantException;
        System.err.println("error: " + (explained ? failure.getMessage() : failure));
        System.exit(1);
      }
    }
  }

  private static void transformAll(Path output, List<Path> inputs) throws IOException {
    if (inputs.stream().map(Path::getFileName).distinct().count() != inputs.size()) {
      throw new RevenantException("two inputs have the same name: rename one");
    }
    var locations = new URL[inputs.size()];
    for (int k = 0; k < locations.length; ++k) {
      requireUsable(inputs.get(k), output);
      locations[k] = inputs.get(k).toUri().toURL();
    }
    Files.createDirectories(output);
    try (var loader = new URLClassLoader(locations, ClassLoader.getPlatformClassLoader())) {
      var transformer = new ClassTransformer(Hierarchy.ofInputs(loader), true);
      for (Path input : inputs) transform(transformer, input, output.resolve(input.getFileName()));
    }
  }

  private static void requireUsable(Path input, Path output) {
    if (!Files.exists(input)) throw new RevenantException("there is no jar or folder " + input);
    if (output.startsWith(input) || output.equals(input.getParent())) {
      throw new RevenantException("the output would change " + input + ": choose another folder");
    }
  }

  private static void transform(ClassTransformer transformer, Path input, Path copy)
      throws IOException {
    if (Files.isDirectory(input)) {
      transformTree(transformer, input, copy);
      return;
    }
    Files.copy(input, copy, StandardCopyOption.REPLACE_EXISTING);
    try (FileSystem jar = FileSystems.newFileSystem(copy)) {
      transformTree(transformer, jar.getPath("/"), jar.getPath("/"));
    } catch (ProviderNotFoundException notZip) {
      throw new RevenantException(input + " is neither a jar nor a folder", notZip);
    }
  }

  private static void transformTree(ClassTransformer transformer, Path from, Path to)
      throws IOException {
    List<Path> files;
    try (Stream<Path> tree = Files.walk(from)) {
      files = tree.filter(Files::isRegularFile).toList();
    }
    for (Path file : files) {
      String name = from.relativize(file).toString();
      Path target = to.resolve(name);
      if (name.matches("META-INF/[^/]*[.](SF|RSA|DSA|EC)")) {
        Files.deleteIfExists(target); // The signature would no longer hold.
        continue;
      }
      byte[] bytes = Files.readAllBytes(file);
      if (name.endsWith(".class") && !name.endsWith("module-info.class")) {
        try {
          if (!Coverage.isNeverTransformed(name)) bytes = transformer.transform(bytes);
        } catch (RuntimeException cause) {
          throw ClassTransformer.failure(name, cause);
        }
      }
      Files.createDirectories(target.getParent());
      Files.write(target, bytes);
    }
  }
}

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import revenant.transform.ClassTransformer;
import revenant.transform.Coverage;
import revenant.transform.analyse.Hierarchy;

/** Gives the stand-ins their twins, in place. The argument is the class path's one folder. */
final class TransformStandIns {
  public static void main(String[] arguments) throws IOException {
    var transformer =
        new ClassTransformer(Hierarchy.ofInputs(ClassLoader.getSystemClassLoader()), false);
    try (Stream<Path> files = Files.list(Path.of(arguments[0], Coverage.STAND_INS))) {
      for (Path file : files.toList()) {
        Files.write(file, transformer.transform(Files.readAllBytes(file)));
      }
    }
  }
}

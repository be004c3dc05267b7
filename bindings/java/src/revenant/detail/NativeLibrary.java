package revenant.detail;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import revenant.RevenantException;

/** Unpacks the jar's native libraries side by side, where they find each other, and loads them. */
final class NativeLibrary {
  private static final Set<String> UNKNOWN_PATHS = Set.of("/unknown");

  private static boolean loaded;
  /** The JDK's own record of the libraries that are loaded. */
  private static volatile Set<?> paths;

  private NativeLibrary() {}

  /** Not a static initialiser, whose failure could be reported only once. */
  static synchronized void load() {
    if (loaded) return;
    try {
      unpackAndLoad();
    } catch (IOException | UnsatisfiedLinkError failure) {
      throw new RevenantException(
          "cannot load Revenant's native library ("
              + failure
              + "): build revenant.jar on a system like this one, and let -Djava.io.tmpdir name"
              + " a folder that can be written and executed",
          failure);
    }
    loaded = true;
  }

  /** Whether the program has loaded one that is neither ours nor the JDK's. */
  static boolean isAnotherLoaded() {
    if (paths == null) paths = findPaths();
    // The JDK holds this lock to change the set.
    synchronized (paths) {
      return paths.stream().map(Object::toString).anyMatch(NativeLibrary::isAnother);
    }
  }

  private static Set<?> findPaths() {
    var statics = new ArrayList<Object>();
    try {
      References.forEach(Class.forName("jdk.internal.loader.NativeLibraries"), null, statics::add);
    } catch (ClassNotFoundException anotherJdk) {
      return UNKNOWN_PATHS;
    }
    return (Set<?>) statics.stream().filter(Set.class::isInstance).findAny().orElse(UNKNOWN_PATHS);
  }

  /** One that is linked into the JVM has only a name. */
  private static boolean isAnother(String path) {
    return path.startsWith("/")
        && !path.startsWith(System.getProperty("java.home") + "/")
        && !path.endsWith("/librevenant_jni.so");
  }

  private static void unpackAndLoad() throws IOException {
    List<String> names = new String(read("index"), StandardCharsets.UTF_8).lines().toList();
    Path folder = Files.createTempDirectory("revenant").toAbsolutePath();
    try {
      for (String name : names) Files.write(folder.resolve(name), read(name));
      System.load(folder.resolve(names.get(0)).toString());
    } finally {
      // A loaded library needs no file.
      for (String name : names) Files.deleteIfExists(folder.resolve(name));
      Files.delete(folder);
    }
  }

  private static byte[] read(String name) throws IOException {
    try (InputStream stream = NativeLibrary.class.getResourceAsStream("/revenant/native/" + name)) {
      if (stream == null) throw new FileNotFoundException("the jar has no " + name);
      return stream.readAllBytes();
    }
  }
}

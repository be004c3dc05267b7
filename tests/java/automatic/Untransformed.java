package automatic;

import java.io.IOException;
import java.io.InputStream;

/** A loader that the agent leaves out. It has its own copy of one class and of those inside it. */
final class Untransformed extends ClassLoader {
  private final Class<?> original;

  private Untransformed(Class<?> original) {
    super(null);
    this.original = original;
  }

  /** The copy of a public enum's constant. It can use only what is public in the tests. */
  static <T> T copyOf(Enum<?> constant, Class<T> as) {
    Class<?> type = constant.getDeclaringClass();
    try {
      Class<?> copy = new Untransformed(type).loadClass(type.getName());
      return as.cast(copy.getEnumConstants()[constant.ordinal()]);
    } catch (ClassNotFoundException missing) {
      throw new AssertionError(missing);
    }
  }

  @Override
  protected Class<?> findClass(String name) throws ClassNotFoundException {
    ClassLoader tests = original.getClassLoader();
    if (!name.startsWith(original.getName())) return tests.loadClass(name);
    try (InputStream file = tests.getResourceAsStream(name.replace('.', '/') + ".class")) {
      byte[] bytes = file.readAllBytes();
      return defineClass(name, bytes, 0, bytes.length);
    } catch (IOException unreadable) {
      throw new ClassNotFoundException(name, unreadable);
    }
  }
}

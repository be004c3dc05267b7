package revenant.detail;

import java.util.function.Predicate;
import java.util.regex.Pattern;
import revenant.transform.Opacity;

/** Kinds of class that, once loaded, say something of the program. */
enum LoadedClasses {
  UNTRANSFORMED(type -> Opacity.hasNoTwins(type) && !isOfJdkTool(type)),
  UNTRANSFORMED_FUNCTIONS(Wrappers::isUntransformedFunction),
  UNTRANSFORMED_FINALIZERS(type -> Opacity.hasNoTwins(type) && mayFinalize(type)),
  PROCESSES(named("java\\.lang\\.ProcessImpl")),
  SOCKETS(named("sun\\.nio\\.ch\\.\\w*(Socket|Datagram)\\w*Impl"));

  private final Predicate<Class<?>> includes;
  private volatile long countWhenRead = -1;
  private volatile String example;

  LoadedClasses(Predicate<Class<?>> includes) {
    this.includes = includes;
  }

  /** An answer of yes is final. */
  boolean exist() {
    long count = example != null ? countWhenRead : preparedCount();
    if (count != countWhenRead) {
      References.classes().filter(includes).findAny().ifPresent(type -> example = type.getName());
      countWhenRead = count;
    }
    return example != null;
  }

  /** The name of one, once they are known to exist. */
  String example() {
    return example;
  }

  /** The application's loader defines some of the JDK's modules, such as jdk.random. */
  private static boolean isOfJdkTool(Class<?> type) {
    return type.getModule().isNamed() && type.getModule().getName().startsWith("jdk.");
  }

  private static boolean mayFinalize(Class<?> type) {
    try {
      return type.getDeclaredMethod("finalize") != null;
    } catch (NoSuchMethodException none) {
      return false;
    } catch (LinkageError optionalLibrary) {
      return true;
    }
  }

  private static Predicate<Class<?>> named(String regex) {
    Pattern names = Pattern.compile(regex);
    return type -> names.matcher(type.getName()).matches();
  }

  /** How many classes have been prepared since its first call. */
  private static native long preparedCount();
}

package revenant.detail;

import java.util.function.Predicate;
import java.util.regex.Pattern;
import revenant.transform.Opacity;

/** Kinds of class that, once loaded, say something of the program. */
enum LoadedClasses {
  UNTRANSFORMED(Opacity::hasNoTwins),
  UNTRANSFORMED_FUNCTIONS(Wrappers::isUntransformedFunction),
  PROCESSES(named("java\\.lang\\.ProcessImpl")),
  SOCKETS(named("sun\\.nio\\.ch\\.\\w*(Socket|Datagram)\\w*Impl"));

  private final Predicate<Class<?>> includes;
  private volatile long countWhenRead = -1;
  private volatile boolean exist;

  LoadedClasses(Predicate<Class<?>> includes) {
    this.includes = includes;
  }

  /** An answer of yes is final. */
  boolean exist() {
    long count = exist ? countWhenRead : preparedCount();
    if (count != countWhenRead) {
      if (References.classes().anyMatch(includes)) exist = true;
      countWhenRead = count;
    }
    return exist;
  }

  private static Predicate<Class<?>> named(String regex) {
    Pattern names = Pattern.compile(regex);
    return type -> names.matcher(type.getName()).matches();
  }

  /** How many classes have been prepared since its first call. */
  private static native long preparedCount();
}

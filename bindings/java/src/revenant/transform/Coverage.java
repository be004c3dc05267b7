package revenant.transform;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Proxy;
import java.util.Set;
import java.util.stream.Collectors;
import revenant.RevenantException;

/** Which classes are transformed. */
public final class Coverage {
  /** The one package of Revenant's whose classes have twins, named as in bytecode. */
  public static final String STAND_INS = "revenant/detail/standin/";

  /** An empty method, by which a class that was transformed ahead of time says so. */
  static final String MARK = "revenant$transformed";

  private static final Set<String> JDK_PACKAGES =
      ModuleLayer.boot().modules().stream()
          .filter(module -> module.getName().matches("(java|jdk)[.].*"))
          .flatMap(module -> module.getPackages().stream())
          .collect(Collectors.toSet());

  private static volatile boolean hasAgent;
  private static volatile RevenantException failure;

  private Coverage() {}

  public static boolean isJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader == ClassLoader.getPlatformClassLoader();
  }

  public static boolean isStandIn(Class<?> type) {
    return type.getName().replace('.', '/').startsWith(STAND_INS);
  }

  /** Throws unless the class of a function to differentiate can have twins. */
  public static void require(Class<?> type) {
    if (!(hasAgent && isJdk(type)) && !isTransformed(type)) throw notTransformed(type);
  }

  /** A class that could not be transformed might read any active value unseen. */
  public static void requireNoFailure() {
    if (failure != null) throw new RevenantException(failure.getMessage(), failure);
  }

  public static RevenantException notTransformed(Class<?> type) {
    return new RevenantException(
        type.getNestHost().getName()
            + " was not transformed, so it has no derivatives: "
            + (hasAgent
                ? "call it from a lambda, in a class whose loader can see revenant.jar"
                : "start the JVM with -javaagent:revenant.jar, or transform the classes beforehand"
                    + " with java -jar revenant.jar"));
  }

  /** Whether the class, named as in bytecode, is an array's, the JDK's or Revenant's own. */
  public static boolean isNeverTransformed(String name) {
    String packageName = name.substring(0, Math.max(0, name.lastIndexOf('/'))).replace('/', '.');
    return name.startsWith("[")
        || name.startsWith("revenant/")
        || name.startsWith("$Proxy", name.lastIndexOf('/') + 1)
        || JDK_PACKAGES.contains(packageName);
  }

  static void noteAgent() {
    hasAgent = true;
  }

  static void noteFailure(RevenantException cause) {
    failure = cause;
  }

  static boolean isTransformed(Class<?> type) {
    return (hasAgent && Agent.seesRevenant(type.getClassLoader()))
        || isMarked(type.isHidden() ? type.getNestHost() : type);
  }

  private static boolean isMarked(Class<?> type) {
    try {
      MethodHandles.privateLookupIn(type, MethodHandles.lookup())
          .findStatic(type, MARK, MethodType.methodType(void.class));
      return true;
    } catch (ReflectiveOperationException missing) {
      return false;
    }
  }
}

package revenant.transform;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import revenant.transform.analyse.Hierarchy;

/** Which of a loaded class's methods run out of sight: all, or only those that are native. */
public record Opacity(boolean isTotal, List<String> nativeMethods) {
  /** The names of the methods in java.util.function, Runnable and Callable. */
  public static final Predicate<String> FUNCTIONAL =
      Pattern.compile("(apply|get)(As.*)?|accept|test|run|call").asMatchPredicate();

  /** The JDK's handlers of proxies that call any method that they were given. */
  private static final Pattern CALLS_ANYTHING =
      Pattern.compile("java\\.(lang\\.invoke\\.MethodHandleProxies\\$\\d+|beans\\.EventHandler)");

  private static final ClassValue<Boolean> HAS_NO_TWINS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          if (Coverage.isJdk(type)) return CALLS_ANYTHING.matcher(type.getName()).matches();
          boolean isDefinedUnseen = type.isHidden() && !type.getName().contains("$$Lambda");
          return !isKnown(type) && (isDefinedUnseen || !Coverage.isTransformed(type));
        }
      };

  private static final ClassValue<Opacity> OF_CLASS =
      new ClassValue<>() {
        @Override
        protected Opacity computeValue(Class<?> type) {
          return new Opacity(hasNoTwins(type), isKnown(type) ? List.of() : nativesOf(type));
        }
      };

  /** Whether the class's own methods all run out of sight. Asking loads no class that it names. */
  public static boolean hasNoTwins(Class<?> type) {
    return HAS_NO_TWINS.get(type);
  }

  /** Whether that holds of the class, or of one that it extends. */
  public static boolean isUntransformed(Class<?> type) {
    return type != null && (hasNoTwins(type) || isUntransformed(type.getSuperclass()));
  }

  /** The class whose code a virtual call of such a method may run out of sight, or null. */
  public static Class<?> opaqueOwner(Class<?> receiver, Predicate<String> method) {
    for (Class<?> type = receiver; type != null; type = type.getSuperclass()) {
      if (Coverage.isJdk(type)) break;
      Opacity opacity = OF_CLASS.get(type);
      if (opacity.isTotal) return type;
      for (String name : opacity.nativeMethods) {
        if (method.test(name)) return type;
      }
    }
    return null;
  }

  /** Proxies and reflection's accessors only pass calls on, and our classes check their own. */
  private static boolean isKnown(Class<?> type) {
    return type.getName().matches("(revenant|jdk.internal.reflect)[.].*")
        || type.isArray()
        || Proxy.isProxyClass(type);
  }

  private static List<String> nativesOf(Class<?> type) {
    try {
      return Arrays.stream(type.getDeclaredMethods())
          .filter(method -> Modifier.isNative(method.getModifiers()))
          .map(Method::getName)
          .toList();
    } catch (NoClassDefFoundError optionalLibrary) {
      // Reflection loads every class that a method names.
      Hierarchy files = Hierarchy.ofRunningProgram(type.getClassLoader());
      return files.nativeMethodsOf(type.getName().replace('.', '/')).toList();
    }
  }
}

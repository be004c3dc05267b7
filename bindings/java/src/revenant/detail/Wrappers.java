package revenant.detail;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import revenant.transform.Coverage;
import revenant.transform.Opacity;

/** Finds untransformed functions inside the JDK's objects, which may call them with anything. */
final class Wrappers {
  private Wrappers() {}

  /** The class of one that the root leads to through such objects alone, or null. */
  static Class<?> untransformedFunctionIn(Object root) {
    if (!mayCall(root) || !LoadedClasses.UNTRANSFORMED_FUNCTIONS.exist()) return null;
    var graph = new ObjectGraph(false);
    graph.follow(root);
    Object found =
        graph.find(at -> isUntransformedFunction(at.getClass()), at -> isWrapper(at.getClass()));
    return found == null ? null : found.getClass();
  }

  static boolean isWrapper(Class<?> type) {
    return Coverage.isJdk(type) || type.isArray() || Proxy.class.isAssignableFrom(type);
  }

  static boolean isUntransformedFunction(Class<?> type) {
    return Opacity.isUntransformed(type) && isFunction(type);
  }

  /** A future that is done holds only its result, which may be large. */
  private static boolean mayCall(Object object) {
    Class<?> type = object.getClass();
    boolean isPlainFuture = type == FutureTask.class || type == CompletableFuture.class;
    return isPlainFuture ? !((Future<?>) object).isDone() : isWrapper(type);
  }

  private static boolean isFunction(Class<?> type) {
    return type == Runnable.class
        || type == Callable.class
        || type == InvocationHandler.class
        || type.getPackageName().equals("java.util.function")
        || Arrays.stream(type.getInterfaces()).anyMatch(Wrappers::isFunction)
        || (type.getSuperclass() != null && isFunction(type.getSuperclass()));
  }
}

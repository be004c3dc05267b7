package revenant.detail;

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import revenant.transform.Coverage;

/** A walk over the objects that some roots lead to. Each is visited once. */
final class ObjectGraph {
  /** Their fields are the JVM's own bookkeeping, which leads everywhere. */
  private static final Set<String> DEAD_ENDS =
      Set.of(
          "java.lang.Class",
          "java.lang.ClassLoader",
          "java.lang.Module",
          "java.lang.String",
          "java.lang.ThreadGroup",
          "java.lang.invoke.LambdaForm",
          "java.lang.invoke.MethodType");

  private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
  private final ArrayDeque<Object> pending = new ArrayDeque<>();
  /** Whether a ThreadLocal leads to the values that it has on this thread. */
  private final boolean isForThisThread;

  ObjectGraph(boolean isForThisThread) {
    this.isForThisThread = isForThisThread;
  }

  /** The thread's task, and the values of its ThreadLocals. */
  static void forEachRootIn(Thread thread, Consumer<Object> action) {
    References.forEach(
        Thread.class,
        thread,
        held -> {
          if (held instanceof Runnable || areThreadLocals(held)) action.accept(held);
        });
  }

  /** Whether a walk goes through all that an instance refers to. */
  static boolean isOpen(Class<?> type) {
    if (type == null) return true;
    return !isSkipped(type) && !DEAD_ENDS.contains(type.getName()) && isOpen(type.getSuperclass());
  }

  /** Every class but the JDK's and ours. */
  static Stream<Class<?>> usersClasses() {
    return References.classes().filter(type -> !Coverage.isJdk(type) && !isOurs(type));
  }

  void follow(Object object) {
    if (object != null && !isSkipped(object.getClass()) && seen.add(object)) pending.add(object);
  }

  void followStatics() {
    usersClasses().forEach(type -> References.forEach(type, null, this::follow));
  }

  boolean contains(Object object) {
    return seen.contains(object);
  }

  /** Walks on, through the objects that it may enter, to one that is wanted; or gives null. */
  Object find(Predicate<Object> wanted, Predicate<Object> enters) {
    for (Object object; (object = pending.poll()) != null; ) {
      if (wanted.test(object)) return object;
      if (enters.test(object)) followFields(object);
    }
    return null;
  }

  private void followFields(Object object) {
    if (object instanceof Object[] elements) {
      for (Object element : elements) follow(element);
    } else if (object instanceof Reference<?> reference) {
      follow(reference.get());
    } else if (object instanceof ThreadLocal && isForThisThread) {
      References.forEach(Thread.class, Thread.currentThread(), this::followIfThreadLocals);
    } else if (object instanceof Thread thread && thread.getState() == Thread.State.NEW) {
      forEachRootIn(thread, this::follow);
    }
    for (Class<?> type = object.getClass(); !type.isArray() && type != Object.class; ) {
      boolean wasReadAbove = type == Thread.class || type == Reference.class;
      if (!wasReadAbove && !DEAD_ENDS.contains(type.getName())) {
        References.forEach(type, object, this::follow);
      }
      type = type.getSuperclass();
    }
  }

  private void followIfThreadLocals(Object object) {
    if (areThreadLocals(object)) follow(object);
  }

  private static boolean areThreadLocals(Object object) {
    return object.getClass().getNestHost() == ThreadLocal.class;
  }

  private static boolean isSkipped(Class<?> type) {
    return PhantomReference.class.isAssignableFrom(type) || isOurs(type);
  }

  /** The runtime leads to all that is active. Watches and stand-ins only wrap the user's data. */
  private static boolean isOurs(Class<?> type) {
    return type.getName().startsWith("revenant.")
        && type.getNestHost() != Watches.class
        && !Coverage.isStandIn(type);
  }
}

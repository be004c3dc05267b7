package revenant.detail;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import revenant.DerivativeRule;
import revenant.transform.Opacity;

/** Calls that no twin takes: to the JDK, to native code, or to a method with a declaration. */
public final class ForeignCalls {
  // A call's sight: what becomes of the objects that it is given.
  /** They go to twins, or to code of the JDK's that reads none of their numbers. */
  static final int SEEN = 0;
  /** They go where a thread without twins can take them. */
  static final int SHARED = 1;
  /** Whatever they lead to can be read or written. */
  public static final int UNSEEN = 2;

  private ForeignCalls() {}

  /** Before a call, for each object that it is given. */
  public static void expose(Object argument, int sight, Callee callee, Task task) {
    if (sight == SEEN || callee.isPassive()) return;
    if (sight == SHARED) {
      task.unseenThreads.handOver(argument);
      return;
    }
    if (Exposure.reachesActive(argument, task)) Refusals.activeMemory(callee, task);
    EscapedText.checkArgument(argument, callee, task);
    boolean mayReadStatics =
        argument instanceof MethodHandle
            || (argument instanceof VarHandle handle && isOfStaticNumber(handle));
    if (mayReadStatics) exposeStatics(callee, task);
  }

  /** Before a call that can find static numbers by itself. */
  public static void exposeStatics(Callee callee, Task task) {
    if (!callee.isDeclared() && Exposure.hasActiveStatic(task)) {
      Refusals.activeStatics(callee, task);
    }
  }

  /** Before a call that has no twin. If it is native, {@link JniWatch} sees what it finds. */
  public static void exposeOwner(Class<?> owner, Callee callee, Task task) {
    if (callee.isDeclared()) return;
    if (Exposure.reachesActive(owner, task)) Refusals.activeStatics(callee, task);
    EscapedText.checkCall(owner, callee, task);
  }

  /** Before a virtual call. Gives its sight, which depends on the receiver's class. */
  public static int dispatch(Object receiver, Callee callee, Task task) {
    if (receiver == null || receiver.getClass() == callee.lastTransparent()[0]) return SEEN;
    return dispatchAnew(receiver, callee, task);
  }

  private static int dispatchAnew(Object receiver, Callee callee, Task task) {
    Receiver kind = Receiver.of(receiver);
    if (kind.writes()) TextCalls.write(receiver, task);
    Class<?> opaque = Opacity.opaqueOwner(receiver.getClass(), callee.method()::equals);
    if (opaque == null && kind.wraps()) opaque = Wrappers.untransformedFunctionIn(receiver);
    if (opaque == null) {
      if (kind.isPlain()) callee.lastTransparent()[0] = receiver.getClass();
      return kind.synchronises() ? Synchronisation.call(receiver, callee, task) : SEEN;
    }
    if (Declaration.of(opaque.getName(), callee.method()).isPassive()) return SEEN;
    expose(receiver, UNSEEN, callee, task);
    if (!callee.isPassive()) EscapedText.checkCall(opaque, callee, task);
    return UNSEEN;
  }

  /** Before a function is given to the JDK, which may call it with anything. */
  public static void handOver(Object function, Callee callee, Task task) {
    if (function == null || callee.isPassive()) return;
    Class<?> opaque = Opacity.opaqueOwner(function.getClass(), Opacity.FUNCTIONAL);
    if (opaque == null) opaque = Wrappers.untransformedFunctionIn(function);
    if (opaque == null) return;
    if (task.hasRun()) {
      Refusals.opaqueFunction(opaque, callee, task);
    } else {
      Watches.reachable(function);
    }
  }

  /** Before a call that gives another thread work, or waits for one. */
  public static void shareWork(Task task) {
    task.sharesWork = true;
  }

  /** For each array of numbers that a method is given or returns, unless its caller is a twin. */
  static void calledBack(Object array, Task task) {
    String caller = task.hasRun() ? CallStack.callerInJdk() : null;
    if (caller == null) return;
    if (Exposure.holdsActive(array, task)) Refusals.activeResult(task);
    Memory.lend(array, caller);
  }

  static void passedArray(Object array, Callee callee, Task task) {
    Callee target = task.declared != null ? task.declared : callee;
    if (target.declaration().showsBits()) Hashes.hashWithin(array, task);
    if (!target.isPassive() && Exposure.holdsActive(array, task)) {
      Refusals.activeMemory(target, task);
    }
  }

  static void finish(double result, Callee called, Object receiver, boolean anyActive, Task task) {
    Callee callee = task.declared != null ? task.declared : called;
    task.offeredReceiver = task.declared = null;
    task.offeredSignature = 0;

    DerivativeRule rule = callee.rule();
    if (rule != null && anyActive) {
      apply(rule, callee, result, task);
      return;
    }
    Frames.setPassive(task.top, task);
    if (anyActive && callee.declaration().showsBits()) task.hashes.note();
    if (callee.isDeclared()) return;
    if (anyActive) Refusals.activeArgument(callee, task);
    if (Memory.isBox(receiver)) Models.unbox(receiver, task);
    // A proxy unboxes what its handler returns, out of sight.
    if (receiver instanceof Proxy && callee.returnsNumber() && task.hasRun()) {
      Refusals.proxy(callee, task);
    }
  }

  private static boolean isOfStaticNumber(VarHandle handle) {
    return handle.coordinateTypes().isEmpty()
        && (handle.varType() == double.class || handle.varType() == float.class);
  }

  private static void apply(DerivativeRule rule, Callee callee, double result, Task task) {
    double[] arguments = Arrays.copyOf(task.arguments, callee.slots().length);
    var cells = new int[arguments.length];
    var partials = new double[arguments.length];
    boolean isBent = !callee.declaration().isStraight();
    int count = 0;
    task.suspended = true;
    try {
      for (int k = 0; k < arguments.length; ++k) {
        int cell = task.top + callee.slots()[k];
        if (!callee.isNumber()[k] || task.frames.activity[cell] == 0) continue;
        cells[count] = cell;
        partials[count] = rule.partial(k, arguments, result);
        // An argument that is not chosen passes nothing on, even if that is infinite.
        if (isBent || partials[count] != 0) ++count;
      }
    } finally {
      task.suspended = false;
    }
    boolean isSteep = false;
    for (int k = 0; k < count; ++k) isSteep |= !Double.isFinite(partials[k]);
    isSteep &= !task.isTangent && !Double.isNaN(result);
    int steep = isSteep ? task.infinities.numberOf(callee) : 0;
    Transfers.combine(cells, partials, count, isBent, steep, task);
  }
}

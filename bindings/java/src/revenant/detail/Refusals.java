package revenant.detail;

import static revenant.detail.CallStack.methodOf;
import static revenant.detail.CallStack.nameOf;
import static revenant.detail.CallStack.userFrames;

import java.lang.StackWalker.StackFrame;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import revenant.RevenantException;

/** Every reason for which a run fails, with the user's line and the ways out. */
public final class Refusals {
  /** Added to a method's name, it names its twin. */
  public static final String TWIN_SUFFIX = "$twin";

  private static final String DECLARE =
      "give the enclosing method derivatives with Revenant.rule, or, if none pass through it, say"
          + " so with Revenant.passive";

  private static final String AFTER_PRINTING =
      ", after a value that depends on the inputs was turned into text";
  private static final String AVOID_TEXT =
      "pass the number itself, parse the text beforehand, or " + DECLARE;

  private Refusals() {}

  /** In place of the twin of a method that is too large to have one. */
  public static void tooLarge(Task task) {
    if (!task.hasRun()) return;
    refuse(task, "this method is too large to transform", "split it, or " + DECLARE);
  }

  static void activeArgument(Callee callee, Task task) {
    refuse(
        task,
        "an argument of " + callee.name() + " depends on the inputs, and Revenant cannot follow it",
        "write the step in plain Java, or " + DECLARE);
  }

  static void activeMemory(Callee callee, Task task) {
    refuse(
        task,
        callee.name() + " can reach numbers that depend on the inputs, out of Revenant's sight",
        "use plain loops, fields and direct calls, transform the class, or " + DECLARE);
  }

  static void activeStatics(Callee callee, Task task) {
    refuse(
        task,
        callee.name() + " can reach static fields that depend on the inputs, unseen",
        "transform it, keep those numbers out of static fields, or " + DECLARE);
  }

  static void opaqueFunction(Class<?> type, Callee callee, Task task) {
    refuse(
        task,
        callee.name() + " is given a " + type.getName() + ", which is native or not transformed",
        "call it from a lambda, or " + DECLARE);
  }

  static void borrowed(String borrower, Task task) {
    refuse(
        task,
        "a value that depends on the inputs is stored in an array that " + borrower + " has kept",
        "give it a copy of the array");
  }

  static RevenantException shortcut(ShortcutKind kind, String place) {
    return new RevenantException("cannot differentiate " + place + ": " + kind.cause);
  }

  static void lateStream(Task task) {
    refuse(
        task,
        "a stream reads an array that has come to depend on the inputs",
        "use a loop, or " + DECLARE);
  }

  static RevenantException sharedWithOtherRun(Task task) {
    return task.fail(
        describe(
            userFrames(),
            "a derivative on another thread is using this object or array",
            "give each thread its own"));
  }

  /** Any call can throw these, so one may have come between a store and its step. */
  static void interruptedStep(VirtualMachineError error, Task task) {
    if (!task.hasRun()) return;
    task.fail(
        new RevenantException(
            "cannot differentiate a run that goes on after " + error + ": raise -Xss or -Xmx",
            error));
  }

  static void activeResult(Task task) {
    var caller = CallStack.innermostOfJdk();
    // Comparator.comparingDouble only compares its keys.
    if (caller.filter(at -> at.getDeclaringClass() == Comparator.class).isPresent()) return;
    refuse(
        task,
        "a value that depends on the inputs is returned to code that Revenant cannot follow, such"
            + " as a stream or reflection",
        "use a loop or a direct call");
  }

  static void activeField(String what, Task task) {
    refuse(
        task,
        what + " cannot carry a value that depends on the inputs",
        "keep the value in a class that is transformed, in an open package");
  }

  static void proxy(Callee callee, Task task) {
    refuse(
        task,
        "Revenant cannot follow " + callee.name() + " through a reflection proxy",
        "implement the interface with a class, or " + DECLARE);
  }

  static void text(Task owner, Task reader) {
    refuseReader(owner, reader, " parses text");
  }

  static void answerToText(Task owner, Task reader) {
    refuseReader(owner, reader, " decodes a number that a process or native code may have sent");
  }

  static void numberFromHash(Task owner, Task reader) {
    String act =
        " makes a number from bits, after a hash code has shown those of a value that depends on"
            + " the inputs";
    String wayOut = "keep the number itself, decode beforehand, or " + DECLARE;
    if (reader.mayWorkFor(owner)) {
      refuseRun(owner, reader, who(owner, reader) + act, wayOut);
    } else {
      owner.hashes.doubt.raise(() -> describeUnlessPassive(thisThread() + act, wayOut));
    }
  }

  static void key(Task task, String form, String use) {
    refuse(
        task,
        "%s of a value that depends on the inputs %s, and what is kept may have another slope"
            .formatted(form, use),
        "use the numbers themselves as the key, or " + DECLARE);
  }

  static void doubtText(Task owner) {
    String act = " parses text, or reads a number in another way" + AFTER_PRINTING;
    owner.printed.doubt.raise(() -> describeUnlessPassive(thisThread() + act, AVOID_TEXT));
  }

  static void escapedText(Callee callee, Task owner, Task reader) {
    refuseRun(owner, reader, mayParse(callee.name()), AVOID_TEXT);
  }

  /** The native code goes on: it may not expect an exception. */
  static void nativeAccess(Task owner) {
    failUnlessPassive(
        owner,
        nativeCode() + " uses numbers that depend on the inputs, through JNI",
        "write the step in plain Java, or " + DECLARE);
  }

  /** A method that can return no number may be a logger. A later call is checked for itself. */
  static void nativeText(Task owner) {
    if (nativeFrame().map(at -> Callee.mayGiveNumbers(at.getDescriptor())).orElse(true)) {
      nativeAnswer(owner);
    }
  }

  /** Makes the refusal for this place, once it is known which thread ran. Null if it is passive. */
  static Function<Thread, RevenantException> unseenThread() {
    List<StackFrame> frames = userFrames();
    if (isPassive(frames)) return null;
    return thread -> untransformedOn(thread, LoadedClasses.UNTRANSFORMED.example(), frames);
  }

  static void cleanup(Thread thread, String type, Task task) {
    task.fail(untransformedOn(thread, type, userFrames()));
  }

  /** For a number that native code may have made of text that it read from a file. */
  static void nativeAnswer(Task owner) {
    failUnlessPassive(owner, mayParse(nativeCode()), AVOID_TEXT);
  }

  /** The reader goes on: an exception on its thread might leave the run waiting for ever. */
  static void otherThread(Task owner) {
    owner.fail(
        describe(
            userFrames(),
            "another thread, '"
                + Thread.currentThread().getName()
                + "', uses a value that depends on the inputs",
            "do this work on the thread that called Revenant"));
  }

  private static RevenantException untransformedOn(
      Thread thread, String type, List<StackFrame> frames) {
    return describe(
        frames,
        "another thread, '"
            + thread.getName()
            + "', may run code that is not transformed, such as "
            + type
            + ", and take a value that depends on the inputs, or its text",
        "transform that code, keep other threads idle during the gradient, or " + DECLARE);
  }

  private static void refuse(Task task, String cause, String wayOut) {
    refuseRun(task, task, cause, wayOut);
  }

  private static void refuseReader(Task owner, Task reader, String act) {
    refuseRun(owner, reader, who(owner, reader) + act + AFTER_PRINTING, AVOID_TEXT);
  }

  private static void refuseRun(Task owner, Task reader, String cause, String wayOut) {
    RevenantException failure = failUnlessPassive(owner, cause, wayOut);
    if (failure != null && reader == owner) throw failure;
  }

  private static String who(Task owner, Task reader) {
    return reader == owner ? "this" : thisThread();
  }

  private static String mayParse(String who) {
    return who + " may parse the text of a value that depends on the inputs, unseen";
  }

  private static String thisThread() {
    return "the thread '" + Thread.currentThread().getName() + "'";
  }

  private static Optional<StackFrame> nativeFrame() {
    return userFrames().stream().findFirst().filter(StackFrame::isNativeMethod);
  }

  private static String nativeCode() {
    return "the native " + nativeFrame().map(CallStack::nameOf).orElse("code on " + thisThread());
  }

  private static RevenantException failUnlessPassive(Task task, String cause, String wayOut) {
    RevenantException failure = describeUnlessPassive(cause, wayOut);
    return failure == null ? null : task.fail(failure);
  }

  private static RevenantException describeUnlessPassive(String cause, String wayOut) {
    List<StackFrame> frames = userFrames();
    return isPassive(frames) ? null : describe(frames, cause, wayOut);
  }

  /** A passive method that has no twin could not suspend the task itself. */
  private static boolean isPassive(List<StackFrame> frames) {
    return frames.stream()
        .anyMatch(at -> Declaration.of(at.getClassName(), methodOf(at)).isPassive());
  }

  private static RevenantException describe(List<StackFrame> frames, String cause, String wayOut) {
    String place = CallStack.placeOf(frames);
    return new RevenantException("cannot differentiate " + place + ": " + cause + ": " + wayOut);
  }
}

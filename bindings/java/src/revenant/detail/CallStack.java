package revenant.detail;

import java.lang.StackWalker.Option;
import java.lang.StackWalker.StackFrame;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import revenant.transform.Coverage;

/** Who is running on this thread. It is slow, and so is asked only off the usual path. */
public final class CallStack {
  private static final StackWalker STACK =
      StackWalker.getInstance(EnumSet.of(Option.RETAIN_CLASS_REFERENCE, Option.SHOW_HIDDEN_FRAMES));

  private CallStack() {}

  /** From the innermost to the function that is differentiated. */
  static List<StackFrame> userFrames() {
    return STACK.walk(
        all ->
            all.takeWhile(at -> at.getDeclaringClass() != Run.class)
                .filter(at -> !isJdk(at) && !isOurs(at))
                .toList());
  }

  /** The user's class, method and line. */
  public static String place() {
    return placeOf(userFrames());
  }

  static String placeOf(List<StackFrame> frames) {
    return frames.stream()
        .filter(at -> !at.isNativeMethod())
        .findFirst()
        .map(at -> "%s(%s:%d)".formatted(nameOf(at), at.getFileName(), at.getLineNumber()))
        .orElse("this function");
  }

  static Optional<StackFrame> innermostOfJdk() {
    return STACK.walk(all -> all.filter(CallStack::isJdk).findFirst());
  }

  /** The JDK's method that called the current twin, unless that is reflection; or null. */
  static String callerInJdk() {
    return STACK.walk(
        all ->
            all.filter(at -> !isOurs(at))
                .skip(2) // The twin, and its plain method.
                .findFirst()
                .filter(CallStack::isJdk)
                .map(CallStack::nameOf)
                .filter(name -> !name.matches("(java.lang.invoke|jdk.internal.reflect)[.].*"))
                .orElse(null));
  }

  static String methodOf(StackFrame at) {
    return at.getMethodName().replace(Refusals.TWIN_SUFFIX, "");
  }

  static String nameOf(StackFrame at) {
    return at.getClassName() + "." + methodOf(at);
  }

  private static boolean isJdk(StackFrame at) {
    return Coverage.isJdk(at.getDeclaringClass());
  }

  private static boolean isOurs(StackFrame at) {
    return at.getClassName().startsWith("revenant.");
  }
}

package revenant.detail;

import java.util.regex.Pattern;
import revenant.transform.Coverage;
import revenant.transform.Opacity;

/** Hears of what native code reads, writes and calls while a run is going, on any thread. */
final class JniWatch {
  /** The JDK's methods that only lead from one object to another, or tell them apart. */
  private static final Pattern READS_NO_NUMBER =
      Pattern.compile(
          "java\\.util\\..*\\.(get|getKey|getValue|size|isEmpty|containsKey|iterator|hasNext|next"
              + "|entrySet|keySet|values|toArray)|java\\..*\\.(getClass|hashCode|equals)");

  private JniWatch() {}

  /** Call with Task's lock. */
  static native void setWatching(boolean watches);

  /** Called from native code, with an array, a box, an object, or a class for its statics. */
  private static void used(Object holder) {
    Task task = Task.current();
    if (task == null) return;
    Exposure.searchWithin(holder, JniWatch::refuse);
    refuseAnswers();
  }

  /** Called from native code, with a string or an array of bytes or characters. */
  private static void readText(Object text) {
    if (Task.current() == null) return;
    for (Task run : Task.RUNNING) {
      if (EscapedText.escapesThrough(text, run)) Refusals.nativeText(run);
    }
  }

  /** Called from native code. The operands are the method's class, receiver and objects. */
  private static void called(Object[] operands, String method, boolean passesNumbers) {
    Task task = Task.current();
    var owner = (Class<?>) operands[0];
    if (task == null) return;
    if (passesNumbers) refuseAnswers();
    boolean isOutOfSight =
        Coverage.isJdk(owner)
            ? !READS_NO_NUMBER.matcher(owner.getName() + "." + method).matches()
            : Opacity.hasNoTwins(owner) && !Declaration.of(owner.getName(), method).isPassive();
    if (!isOutOfSight) return;
    Exposure.searchFrom(operands, task, JniWatch::refuse);
    readText(operands);
  }

  /** Call when a number crosses JNI. */
  private static void refuseAnswers() {
    Task.RUNNING.stream().filter(EscapedText::mayBeReadNatively).forEach(Refusals::nativeAnswer);
  }

  /** Says that the search goes on, for the sake of other runs. */
  private static boolean refuse(Task owner) {
    Refusals.nativeAccess(owner);
    return false;
  }
}

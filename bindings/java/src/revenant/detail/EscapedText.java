package revenant.detail;

import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import revenant.transform.Opacity;

/**
 * Follows the text of a run's active numbers to the edge of sight. Code without twins may keep it,
 * or read it from a file, and parse it with no call that can be checked.
 */
final class EscapedText {
  private static final Pattern DECIMAL =
      Pattern.compile("(?<!\\d)\\d++([.,]\\d++([eE][-+]?\\d++)?|[eE][-+]?\\d++)");

  private EscapedText() {}

  /** For each object that such code is given. A call that can give no number may be a logger's. */
  static void checkArgument(Object argument, Callee callee, Task task) {
    for (Task run : Task.RUNNING) {
      if (escapesThrough(argument, run) && callee.mayGiveNumbers()) {
        Refusals.escapedText(callee, run, task);
      }
    }
  }

  /** Before a call of a native or untransformed method, which may have got the text earlier. */
  static void checkCall(Class<?> owner, Callee callee, Task task) {
    if (!callee.mayGiveNumbers()) return;
    for (Task run : Task.RUNNING) {
      if (task.mayWorkFor(run) && (run.printed.hasEscaped() || escapesThrough(owner, run))) {
        Refusals.escapedText(callee, run, task);
      }
    }
  }

  /** Whether code that is given the root can reach such text. If so, that has escaped. */
  static boolean escapesThrough(Object root, Task run) {
    if (!run.printed.any()) return false;
    var graph = new ObjectGraph(true);
    graph.follow(root);
    if (root instanceof Class<?> type && Opacity.isUntransformed(type)) graph.followStatics();
    if (graph.find(object -> holdsPrinted(object, run), object -> true) == null) return false;
    run.printed.noteEscape();
    return true;
  }

  /** Whether native code may have read such text from a file, which takes no call of JNI's. */
  static boolean mayBeReadNatively(Task run) {
    return run.printed.hasEscaped() && NativeLibrary.isAnotherLoaded();
  }

  static DoubleStream numbersIn(String text) {
    return DECIMAL
        .matcher(text)
        .results()
        .mapToDouble(number -> Double.parseDouble(number.group().replace(',', '.')));
  }

  private static boolean holdsPrinted(Object object, Task run) {
    String text = textOf(object);
    return text != null && spellsPrinted(text, run);
  }

  static boolean spellsPrinted(String text, Task run) {
    return numbersIn(text).anyMatch(number -> run.printed.mayHaveGiven(number, text, false));
  }

  private static String textOf(Object object) {
    if (object instanceof byte[] bytes) return new String(bytes, StandardCharsets.ISO_8859_1);
    if (object instanceof char[] letters) return new String(letters);
    return object instanceof String text ? text : null;
  }
}

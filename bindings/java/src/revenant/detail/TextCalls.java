package revenant.detail;

import java.util.Arrays;
import revenant.transform.Coverage;

/** The JDK's calls that turn numbers into text, send it away, or make numbers of an answer. */
public final class TextCalls {
  private TextCalls() {}

  /** Before the JDK turns the number in a cell of the frames into text. */
  public static void printNumber(double number, int cell, Task task) {
    if (task.frames.activity[cell] == 0) return;
    task.printed.add(number);
    task.unseenThreads.refresh();
  }

  /** The same for an object. */
  public static void print(Object argument, Task task) {
    Exposure.notePrinting(argument, false, task);
  }

  /** The same for a record, whose fields the JDK reads. */
  public static void printFields(Object argument, Task task) {
    Exposure.notePrinting(argument, true, task);
  }

  /** The JDK may have printed a box in its message, as it does a duplicate key. */
  static void caught(Throwable thrown, Task task) {
    if (!Coverage.isJdk(thrown.getClass())
        || thrown instanceof NumberFormatException
        || thrown instanceof VirtualMachineError) {
      return;
    }
    double[] numbers = EscapedText.numbersIn(String.valueOf(thrown.getMessage())).toArray();
    if (numbers.length == 0 || !beganInJdk(thrown)) return;
    for (double number : numbers) task.printed.add(number);
    task.unseenThreads.refresh();
  }

  private static boolean beganInJdk(Throwable thrown) {
    return Arrays.stream(thrown.getStackTrace())
        .limit(1)
        .allMatch(frame -> Coverage.isNeverTransformed(frame.getClassName().replace('.', '/')));
  }

  /** Before a call that may send text to its receiver or, if that is null, to a file. */
  public static void write(Object receiver, Task task) {
    if (!task.printed.any() || StandardStreams.isConsole(receiver)) return;
    if (receiver == null || Receiver.of(receiver).writes()) task.printed.noteEscape();
  }

  /** Before a logger's call. It may have a file, and may print only within the call. */
  public static void log(Task task) {
    task.printed.noteEscape();
  }

  /** Before the JDK turns text into a number. */
  public static void parse(Task task) {
    for (Task run : Task.RUNNING) {
      if (run.printed.any() && task.mayWorkFor(run)) Refusals.text(run, task);
    }
  }

  /** After it has. The parser may have begun to wait for its text before any run began. */
  static void parsed(Object result, Object source, Task task) {
    parse(task);
    if (task.hasRun()) task.printed.noteParsed(source);
    for (Task run : Task.RUNNING) {
      if (!run.printed.any()) continue;
      if (run.printed.mayHaveGiven(result, source, false)) {
        Refusals.text(run, task);
      } else if (mayReadForRuns(task) || run.printed.mayHaveGiven(result, source, true)) {
        Refusals.doubtText(run);
      }
    }
  }

  /** After the JDK has made a number from bytes, which may be another's answer to some text. */
  static void decoded(Task task) {
    for (Task run : Task.RUNNING) {
      if (!run.printed.any()) continue;
      if (run == task) task.unseenThreads.take(null);
      if (task.mayWorkFor(run)) {
        if (LoadedClasses.PROCESSES.exist()
            || LoadedClasses.SOCKETS.exist()
            || EscapedText.mayBeReadNatively(run)) {
          Refusals.answerToText(run, task);
        }
      } else if (mayReadForRuns(task) || EscapedText.mayBeReadNatively(run)) {
        Refusals.doubtText(run);
      }
    }
  }

  /** A child's output is often read by a thread that is kept for the purpose. */
  private static boolean mayReadForRuns(Task task) {
    return !task.hasRun() && LoadedClasses.PROCESSES.exist();
  }
}

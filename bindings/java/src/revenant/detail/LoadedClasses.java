package revenant.detail;

import java.util.regex.Pattern;
import revenant.transform.Opacity;

/** What the classes that have been loaded say of the program. An answer of yes is final. */
final class LoadedClasses {
  private static final Pattern CONNECTION =
      Pattern.compile("sun\\.nio\\.ch\\.\\w*(Socket|Datagram)\\w*Impl");

  private static volatile long countWhenRead = -1;
  private static volatile boolean hasUntransformed;
  private static volatile boolean hasUntransformedFunction;
  private static volatile boolean hasStartedProcess;
  private static volatile boolean hasOpenedSocket;

  private LoadedClasses() {}

  static boolean hasUntransformed() {
    if (!hasUntransformed) read();
    return hasUntransformed;
  }

  static boolean hasUntransformedFunction() {
    if (!hasUntransformedFunction) read();
    return hasUntransformedFunction;
  }

  static boolean hasStartedProcess() {
    if (!hasStartedProcess) read();
    return hasStartedProcess;
  }

  static boolean hasOpenedSocket() {
    if (!hasOpenedSocket) read();
    return hasOpenedSocket;
  }

  private static void read() {
    long count = preparedCount();
    if (count == countWhenRead) return;
    References.classes().forEach(LoadedClasses::note);
    countWhenRead = count;
  }

  private static void note(Class<?> type) {
    if (Opacity.hasNoTwins(type)) hasUntransformed = true;
    if (Wrappers.isUntransformedFunction(type)) hasUntransformedFunction = true;
    if (type.getClassLoader() != null) return;
    String name = type.getName();
    if (name.equals("java.lang.ProcessImpl")) hasStartedProcess = true;
    if (name.startsWith("sun.nio") && CONNECTION.matcher(name).matches()) hasOpenedSocket = true;
  }

  /** How many classes have been prepared since its first call. */
  private static native long preparedCount();
}

package revenant.detail;

/**
 * Whether a run has hashed an active number. A hash code shows the number's bits, so one that is
 * decoded afterwards may be that number again.
 */
public final class Hashes {
  final Doubt doubt = new Doubt();
  private volatile boolean any;

  Hashes() {}

  /** Before the JDK hashes an object, which may be a box or lead to one. */
  public static void hashObject(Task task) {
    for (Task run : Task.RUNNING) {
      if (run.hasActiveBoxes && (run == task || !task.hasRun())) run.hashes.note();
    }
  }

  /** Before it hashes the numbers in a record's fields, or in nested arrays. */
  public static void hashWithin(Object holder, Task task) {
    if (holder instanceof Object[] elements) {
      for (Object element : elements) hashWithin(element, task);
    } else if (holder != null && !task.hashes.any) {
      Exposure.searchWithin(holder, owner -> owner.hashes.note());
    }
  }

  /** After the JDK has made a number from bits or bytes. */
  static void decoded(Task task) {
    for (Task run : Task.RUNNING) {
      if (run.hashes.any) Refusals.numberFromHash(run, task);
    }
  }

  boolean any() {
    return any;
  }

  /** Gives true, which ends a search. */
  boolean note() {
    if (!any) any = true;
    return true;
  }

  void noteSynchronisation() {
    if (any) doubt.noteSynchronisation();
  }

  void clear() {
    any = false;
    doubt.clear();
  }
}

package revenant.detail;

/** A float's hash code is its bits, so a float that is decoded afterwards may be that one again. */
public final class Hashes {
  private Hashes() {}

  public static void hashFloat(Task task) {
    if (!task.hasHashedFloat) task.hasHashedFloat = true;
  }

  /** Before the JDK hashes an object, which may be a box or lead to one. */
  public static void hashObject(Task task) {
    if (task.hasActiveFloatBoxes) hashFloat(task);
  }

  public static void decodeFloat(Task task) {
    for (Task run : Task.RUNNING) {
      if (run.hasHashedFloat && task.mayWorkFor(run)) Refusals.floatFromHash(run, task);
    }
  }
}

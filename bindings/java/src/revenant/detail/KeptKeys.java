package revenant.detail;

import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Finds the very key that one of the JDK's maps holds, whose boxes have slopes of their own. Text
 * and hash codes have none to compare, so such keys are refused.
 */
public final class KeptKeys {
  /** A hash map compares it with its keys. */
  private static final class Probe {
    private final Object wanted;
    private Object found;

    Probe(Object wanted) {
      this.wanted = wanted;
    }

    @Override
    public boolean equals(Object key) {
      if (wanted.equals(key)) found = key;
      return found != null;
    }

    @Override
    public int hashCode() {
      return wanted.hashCode();
    }
  }

  private KeptKeys() {}

  /** Null if there is none, and for a map that would run the program's own code to find it. */
  public static Object equalTo(Object key, Object map) {
    if (!isOfJdk(map)) return null;
    if (!isOfJdk(key)) return null;
    if (key instanceof List<?> parts && !parts.stream().allMatch(KeptKeys::isOfJdk)) return null;
    var probe = new Probe(key);
    if (map instanceof HashMap<?, ?> hashed) hashed.containsKey(probe);
    if (map instanceof ConcurrentHashMap<?, ?> hashed) hashed.containsKey(probe);
    if (map instanceof TreeMap<?, ?> sorted
        && sorted.comparator() == null
        && (key instanceof Double || key instanceof Float)) {
      @SuppressWarnings("unchecked")
      var numbers = (TreeMap<Object, ?>) sorted;
      probe.equals(numbers.ceilingKey(key));
    }
    return probe.found;
  }

  /** Twins call this before they compare two strings. */
  public static void checkTexts(Object key, Object other) {
    Task task = Task.current();
    if (task != null && task.printed.any() && key instanceof String text && text.equals(other)) {
      checkFound(text, task);
    }
  }

  /** And this before they look one up. */
  public static void checkText(String key, Object map) {
    Task task = Task.current();
    if (task == null || !task.printed.any()) return;
    boolean isFound =
        map instanceof TreeMap<?, ?> sorted && isOfJdk(map) && sorted.comparator() == null
            ? sorted.containsKey(key)
            : equalTo(key, map) != null;
    if (isFound) checkFound(key, task);
  }

  /** And this after they take a hash code that they use as a key. */
  public static void checkHash() {
    Task task = Task.current();
    if (task != null && task.hashes.any()) Refusals.key(task, "a hash code", "is used as a key");
  }

  private static void checkFound(String key, Task task) {
    if (EscapedText.spellsPrinted(key, task)) Refusals.key(task, "the text", "is found as a key");
  }

  private static boolean isOfJdk(Object object) {
    return object != null && object.getClass().getClassLoader() == null;
  }
}

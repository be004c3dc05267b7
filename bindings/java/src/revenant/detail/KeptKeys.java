package revenant.detail;

import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the very key that one of the JDK's maps holds, whose boxes have slopes of their own. */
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
        && key instanceof Double number) {
      @SuppressWarnings("unchecked")
      var numbers = (TreeMap<Double, ?>) sorted;
      probe.equals(numbers.ceilingKey(number));
    }
    return probe.found;
  }

  private static boolean isOfJdk(Object object) {
    return object != null && object.getClass().getClassLoader() == null;
  }
}

package revenant.detail;

import java.util.HashMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the very box that one of the JDK's maps holds as a key, which has a slope of its own. */
public final class KeptKeys {
  /** A hash map compares it with its keys. */
  private static final class Probe {
    private final Double wanted;
    private Double found;

    Probe(Double wanted) {
      this.wanted = wanted;
    }

    @Override
    public boolean equals(Object key) {
      if (wanted.equals(key)) found = (Double) key;
      return found != null;
    }

    @Override
    public int hashCode() {
      return wanted.hashCode();
    }
  }

  private KeptKeys() {}

  /** Null if there is none, and for a map that would run the program's own code to find it. */
  public static Double equalTo(Double key, Object map) {
    if (map == null || map.getClass().getClassLoader() != null) return null;
    var probe = new Probe(key);
    if (map instanceof HashMap<?, ?> hashed) hashed.containsKey(probe);
    if (map instanceof ConcurrentHashMap<?, ?> hashed) hashed.containsKey(probe);
    if (map instanceof TreeMap<?, ?> sorted && sorted.comparator() == null) {
      @SuppressWarnings("unchecked")
      var numbers = (TreeMap<Double, ?>) sorted;
      probe.equals(numbers.ceilingKey(key));
    }
    return probe.found;
  }
}

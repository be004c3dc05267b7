package revenant.detail;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.function.Predicate;

/**
 * The tests that a run has met which skip work where an active number is exactly 0 or 1. That is
 * harmless if the number has no slope. A probe finds out: a sweep in which those alone are seeded.
 */
final class Shortcuts {
  /** The seeds of a sweep that is no probe. */
  static final IntToDoubleFunction NO_SEEDS = site -> 0;

  private static final int ALL = -1;

  private final List<String> places = new ArrayList<>();

  /** The number is in that cell of the frames, and is active. */
  void take(int cell, String place, Task task) {
    if (task.isTangent) {
      if (task.frames.tangents[cell] != 0) throw task.fail(Refusals.skippedTerm(place));
      return;
    }
    if (!places.contains(place)) places.add(place);
    Transfers.shortcut(cell, places.indexOf(place), task);
  }

  /** {@code reachesInputs} sweeps with the seeds that it is given. */
  void probe(Predicate<IntToDoubleFunction> reachesInputs) {
    if (places.isEmpty() || !reachesInputs.test(seedsOf(ALL))) return;
    int site = 0;
    while (site + 1 < places.size() && !reachesInputs.test(seedsOf(site))) ++site;
    throw Refusals.skippedTerm(places.get(site));
  }

  /** Random, so that different numbers' slopes do not cancel; whole, so that one's own do. */
  private static IntToDoubleFunction seedsOf(int wanted) {
    var random = new SplittableRandom(1);
    return site -> wanted == ALL || site == wanted ? random.nextInt(1, 1 << 16) : 0;
  }
}

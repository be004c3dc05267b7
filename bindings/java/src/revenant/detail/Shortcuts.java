package revenant.detail;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The tests that a run has met which take a special branch where an active number is zero. That is
 * harmless if the number's slope is negligible beside those of the others at that test. A probe
 * finds out: a sweep in which those alone are seeded.
 */
final class Shortcuts {
  /** What a sweep gives the number of each test. */
  interface Seeds {
    double of(int site, boolean isTaken);
  }

  static final Seeds NO_SEEDS = (site, isTaken) -> 0;

  private static final class Site {
    final int number;
    final ShortcutKind kind;
    final String place;
    final double tolerance;
    // An iteration's test held the last time, so this is its first pass.
    boolean isFirstPass = true;
    boolean isTaken;
    double largestSlope;

    Site(int number, ShortcutKind kind, String place, boolean isWide) {
      this.number = number;
      this.kind = kind;
      this.place = place;
      tolerance = kind.tolerance(isWide);
    }
  }

  private final List<Site> sites = new ArrayList<>();
  private final Map<String, Site> byPlace = new HashMap<>();

  /** The number is in that cell of the frames. */
  void test(int cell, boolean holds, int kind, boolean isWide, String place, Task task) {
    boolean isActive = task.frames.activity[cell] != 0;
    boolean iterates = kind == ShortcutKind.ITERATION.ordinal();
    if (!isActive && !iterates) return;
    Site site = byPlace.get(place);
    if (site == null) {
      site = new Site(sites.size(), ShortcutKind.values()[kind], place, isWide);
      sites.add(site);
      byPlace.put(place, site);
    }
    boolean isTaken = holds && (!iterates || site.isFirstPass);
    if (iterates) site.isFirstPass = holds;
    if (!isActive) return;
    if (isTaken && kind == ShortcutKind.NORM.ordinal()) {
      throw task.fail(Refusals.shortcut(ShortcutKind.NORM, place));
    }
    if (!task.isTangent) {
      site.isTaken |= isTaken;
      Transfers.shortcut(cell, site.number, isTaken, task);
      return;
    }
    double slope = Math.abs(task.frames.tangents[cell]);
    if (isTaken && exceeds(slope, site.tolerance * site.largestSlope)) {
      throw task.fail(Refusals.shortcut(site.kind, place));
    }
    if (slope > site.largestSlope) site.largestSlope = slope;
  }

  /** {@code sweep} gives the inputs' adjoints. */
  void probe(Function<Seeds, double[]> sweep) {
    for (Site site : sites) {
      if (!site.isTaken) continue;
      double[] probed = sweep.apply(seedsOf(site, false));
      if (!anyExceeds(probed, new double[probed.length])) continue;
      if (anyExceeds(probed, sweep.apply(seedsOf(site, true)))) {
        throw Refusals.shortcut(site.kind, site.place);
      }
    }
  }

  private static boolean anyExceeds(double[] slopes, double[] noise) {
    return IntStream.range(0, slopes.length).anyMatch(k -> exceeds(slopes[k], noise[k]));
  }

  private static boolean exceeds(double slope, double noise) {
    return slope != 0 && !(Math.abs(slope) <= Math.abs(noise) && Double.isFinite(noise));
  }

  /** Random, so that different numbers' slopes do not cancel; whole, so that one's own do. */
  private static Seeds seedsOf(Site wanted, boolean isReference) {
    var random = new SplittableRandom(1);
    double scale = isReference ? wanted.tolerance : 1;
    return (site, isTaken) ->
        site == wanted.number && (isTaken || isReference)
            ? scale * random.nextInt(1 << 15, 1 << 16)
            : 0;
  }
}

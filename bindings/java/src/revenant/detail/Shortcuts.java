package revenant.detail;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import revenant.detail.Convergence.Form;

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
    final Convergence convergence;
    final Closing closing = new Closing();
    int taken;
    double largestSlope;
    // At an adaptive step. A norm of zero has no slope to be judged by.
    boolean hasSeenError;
    boolean hasSeenZeroNorm;

    Site(int number, ShortcutKind kind, String place, boolean isWide) {
      this.number = number;
      this.kind = kind;
      this.place = place;
      tolerance = kind.tolerance(isWide);
      convergence = kind == ShortcutKind.ITERATION ? new Convergence(isWide) : null;
    }

    boolean isInDoubt() {
      return convergence != null ? convergence.isInDoubt() : hasSeenZeroNorm && !hasSeenError;
    }
  }

  private record Key(String place, ShortcutKind kind) {}

  private static final int LEAST_WEIGHT = 1 << 15;
  // A short first step has an error that is small, but seldom this small.
  private static final double VANISHED = 1e-12;
  // The slope of such an error, for a relative change of 1 in an input.
  private static final double STEP_ALLOWANCE = 1e4;

  private final Map<Key, Site> sites = new LinkedHashMap<>();
  double[] inputSizes;
  // In a tangent, the largest change of an input, relative to its size.
  double relativeDirection;

  /** {@code direction} is null unless the run is a tangent. */
  void setInputs(double[] inputs, double[] direction) {
    inputSizes = Arrays.stream(inputs).map(each -> each != 0 ? Math.abs(each) : 1).toArray();
    for (int k = 0; direction != null && k < inputs.length; ++k) {
      relativeDirection = Math.max(relativeDirection, Math.abs(direction[k]) / inputSizes[k]);
    }
  }

  /** The number is in that cell of the frames. */
  void test(int cell, boolean isTaken, int kind, boolean isWide, String place, Task task) {
    if (task.frames.activity[cell] == 0) return;
    ShortcutKind known = ShortcutKind.values()[kind];
    if (isTaken && known.isRefusedUnprobed()) throw task.fail(Refusals.shortcut(known, place));
    report(siteAt(place, known, isWide), cell, isTaken, 1, task);
  }

  /** The cell holds the size if that is a norm, and otherwise what it is the size of. */
  void testConvergence(int cell, double tested, double limit, Form given, boolean isWide,
      String place, Task task) {
    if (Double.isNaN(limit)) return;
    Site site = siteAt(place, ShortcutKind.ITERATION, isWide);
    double size = given.asNorm(tested);
    double bound = given.asNorm(limit);
    Form form = given.isRestated() ? Form.NORM : given;
    site.convergence.form = form;
    if (!site.convergence.endsEarly(size, bound) || task.frames.activity[cell] == 0) return;
    boolean isFlat = size == 0 || (task.isTangent && task.frames.tangents[cell] == 0);
    if (isFlat && (form.mayBeFlat() || bound == 0)) {
      site.convergence.hasEndedAtZero = true;
      return;
    }
    site.largestSlope = site.convergence.allowance * relativeDirection;
    report(site, cell, true, given.slopeAt(size) / site.convergence.unit(size, bound), task);
  }

  /** The cell holds an adaptive step's error, as for {@link #testConvergence}. */
  void testStep(
      int cell, double error, double bound, Form form, boolean halves, String place, Task task) {
    if (task.frames.activity[cell] == 0) return;
    if (halves && bound > Convergence.LARGEST_TOLERANCE) return;
    boolean isNorm = form == Form.NORM;
    // Two estimates that are not zero differ by their rounding.
    boolean hasVanished = error >= 0 && error <= (halves ? 1e-4 : VANISHED) * bound;
    if (!hasVanished && !isNorm) return;
    Site site = siteAt(place, halves ? ShortcutKind.HALVING : ShortcutKind.STEP, true);
    site.hasSeenError |= error != 0;
    site.hasSeenZeroNorm |= isNorm && error == 0;
    if (!hasVanished) return;
    site.largestSlope = relativeDirection;
    report(site, cell, true, 1 / (STEP_ALLOWANCE * (bound > 0 ? bound : 1e-9)), task);
  }

  /** Nothing for a unit of 0. */
  void testAllowed(int cell, double unit, int kind, boolean isWide, String place, Task task) {
    if (unit == 0 || task.frames.activity[cell] == 0) return;
    Site site = siteAt(place, ShortcutKind.values()[kind], isWide);
    site.largestSlope = relativeDirection;
    report(site, cell, true, 1 / unit, task);
  }

  /** The cell holds the difference of the two. */
  void testSearch(
      int cell, double a, double b, boolean bothVary, boolean isWide, String place, Task task) {
    Site site = siteAt(place, ShortcutKind.SEARCH, isWide);
    double unit = site.closing.unitAfter(a, b, bothVary, isWide);
    if (unit == 0 || task.frames.activity[cell] == 0) return;
    site.largestSlope = relativeDirection;
    report(site, cell, true, 1 / (Closing.ALLOWANCE * unit), task);
  }

  void beginSearch(String place) {
    Site site = sites.get(new Key(place, ShortcutKind.SEARCH));
    if (site != null) site.closing.begin();
  }

  private Site siteAt(String place, ShortcutKind kind, boolean isWide) {
    return sites.computeIfAbsent(
        new Key(place, kind), key -> new Site(sites.size(), kind, place, isWide));
  }

  private static void report(Site site, int cell, boolean isTaken, double factor, Task task) {
    if (!task.isTangent) {
      if (isTaken) ++site.taken;
      Transfers.shortcut(cell, site.number, isTaken, factor, task);
      return;
    }
    double slope = Math.abs(factor * task.frames.tangents[cell]);
    if (isTaken && exceeds(slope, site.tolerance * site.largestSlope)) {
      throw task.fail(Refusals.shortcut(site.kind, site.place));
    }
    if (slope > site.largestSlope) site.largestSlope = slope;
  }

  /** {@code sweep} gives the inputs' adjoints. */
  void probe(Function<Seeds, double[]> sweep) {
    for (Site site : sites.values()) {
      boolean drops = site.taken > 0 && dropsSlope(site, sweep);
      if (drops || site.isInDoubt()) {
        throw Refusals.shortcut(site.kind, site.place);
      }
    }
  }

  private boolean dropsSlope(Site site, Function<Seeds, double[]> sweep) {
    double[] probed = sweep.apply(seedsOf(site, false));
    if (site.convergence != null) {
      site.convergence.hasEndedAtZero |=
          site.convergence.form.mayBeFlat() && !anyExceeds(probed, k -> 0);
      return exceedsAllowance(probed, site, site.convergence.allowance);
    }
    if (site.kind.hasAllowance()) return exceedsAllowance(probed, site, 1);
    if (!anyExceeds(probed, k -> 0)) return false;
    double[] reference = sweep.apply(seedsOf(site, true));
    return anyExceeds(probed, k -> reference[k]);
  }

  private boolean exceedsAllowance(double[] probed, Site site, double allowance) {
    double seeded = 2 * LEAST_WEIGHT * allowance * Math.sqrt(site.taken);
    return anyExceeds(probed, k -> seeded / inputSizes[k]);
  }

  private static boolean anyExceeds(double[] slopes, IntToDoubleFunction noise) {
    return IntStream.range(0, slopes.length)
        .anyMatch(k -> exceeds(slopes[k], noise.applyAsDouble(k)));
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
            ? scale * random.nextInt(LEAST_WEIGHT, 2 * LEAST_WEIGHT)
            : 0;
  }
}

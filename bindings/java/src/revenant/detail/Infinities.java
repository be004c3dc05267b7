package revenant.detail;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import revenant.detail.Tilt.Part;

/**
 * A zero adjoint counts for nothing at a <i>steep</i> step, where the slope is infinite. That is
 * wrong if a later step is <i>flat</i> at just that point, as a root's square is. Tilted sweeps
 * tell that from a step that is not used.
 *
 * <p>{@code x * sqrt(x)} is flat by one side alone, and its slope is zero indeed. So a product
 * hides a root only if each of its sides leads to one.
 */
final class Infinities {
  // Finding a place is slow.
  private static final int MOST_PLACES = 1000;
  // One factor of zero is too few to outweigh these.
  private static final Set<String> SHARP_FUNCTIONS = Set.of("cbrt", "atan2");
  // Their operands have a scale, beside which rounding can be told from a slope.
  private static final Set<String> OF_COSINES = Set.of("acos", "asin", "acosh");
  private static final double ROUNDED = 1e-12 * Tilt.HUGE * Tilt.HUGE;

  private final List<String> places = new ArrayList<>();
  private final Map<String, String> functionByPlace = new HashMap<>();

  /** For a call whose rule has just given a slope that is not finite. It is never 0. */
  int numberOf(Callee callee) {
    boolean isNamed = places.size() < MOST_PLACES;
    String place = isNamed ? CallStack.place() : "a call of " + callee.name();
    functionByPlace.put(place, callee.method());
    int known = isNamed ? -1 : places.lastIndexOf(place);
    if (known >= 0) return known + 1;
    places.add(place);
    return places.size();
  }

  String placeOf(int number) {
    return places.get(number - 1);
  }

  /** {@code sweep} gives the inputs' adjoints. */
  void judge(double[] gradient, Function<Tilt, double[]> sweep) {
    List<String> left = hidden(Part.LEFT, gradient, sweep);
    if (left.isEmpty() && Collections.disjoint(SHARP_FUNCTIONS, functionByPlace.values())) return;
    List<String> right = hidden(Part.RIGHT, gradient, sweep);
    for (List<String> side : List.of(left, right)) {
      for (String place : side) {
        if (isAmong(SHARP_FUNCTIONS, place) || !(left.isEmpty() || right.isEmpty())) {
          throw Refusals.shortcut(ShortcutKind.INFINITY, place);
        }
      }
    }
  }

  private boolean isAmong(Set<String> functions, String place) {
    return functions.contains(functionByPlace.getOrDefault(place, ""));
  }

  private List<String> hidden(Part side, double[] gradient, Function<Tilt, double[]> sweep) {
    var all = new Tilt(side, null);
    if (!anyExceeds(sweep.apply(all), Tilt.HUGE, gradient)) return List.of();
    Predicate<String> hasSlope =
        place -> {
          double noise = isAmong(OF_COSINES, place) ? ROUNDED : Tilt.HUGE;
          return anyExceeds(sweep.apply(new Tilt(side, place)), noise, gradient);
        };
    List<String> alone = all.reached.stream().filter(hasSlope).toList();
    // One may hide another.
    return alone.isEmpty() && all.reached.size() > 1 ? List.copyOf(all.reached) : alone;
  }

  /** An infinity that the gradient shows is not hidden. */
  private static boolean anyExceeds(double[] tilted, double noise, double[] gradient) {
    return IntStream.range(0, tilted.length)
        .anyMatch(k -> Math.abs(gradient[k]) < Tilt.HUGE && !(Math.abs(tilted[k]) < noise));
  }
}

package revenant.detail.standin;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleFunction;
import java.util.function.DoublePredicate;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongToDoubleFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collector;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import revenant.detail.KeptKeys;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Coverage;

/**
 * Each stands in for the JDK's method of its name, and takes any receiver first. A stream of the
 * user's own class keeps its methods, which are followed as they are.
 */
public final class StandIns {
  private StandIns() {}

  public static void setAll(double[] array, IntToDoubleFunction f) {
    for (int k = 0; k < array.length; ++k) array[k] = f.applyAsDouble(k);
  }

  /** Twins call this after {@code Arrays.binarySearch}. */
  public static void reportFound(int index, double[] array, double key, String place) {
    if (index >= 0) reportEqual(key, array[index], true, place);
  }

  public static void reportFound(int index, float[] array, double key, String place) {
    if (index >= 0) reportEqual(key, array[index], false, place);
  }

  /** Twins call this after {@code Arrays.equals}. */
  public static void reportEqual(boolean areEqual, double[] a, double[] b, String place) {
    if (!areEqual || a == b) return;
    for (int k = 0; k < a.length; ++k) reportEqual(a[k], b[k], true, place);
  }

  public static void reportEqual(boolean areEqual, float[] a, float[] b, String place) {
    if (!areEqual || a == b) return;
    for (int k = 0; k < a.length; ++k) reportEqual(a[k], b[k], false, place);
  }

  /** Twins call this for each number of a record's equals, and before Commons Math's. */
  public static void reportEqual(boolean counts, double a, double b, boolean isWide, String place) {
    if (counts) reportEqual(a, b, isWide, place);
  }

  public static Object either(boolean isFirst, Object first, Object second) {
    return isFirst ? first : second;
  }

  /** Twins call this before they look a number, a list or a string up in a map. */
  public static void reportKept(Object map, Object key, String place) {
    if (key instanceof String text) KeptKeys.checkText(text, map);
    if (!(key instanceof Double || key instanceof Float || key instanceof List)) return;
    Object kept = KeptKeys.equalTo(key, map);
    reportBoxes(key, kept, place);
    if (!(key instanceof List<?> parts && kept instanceof List<?> others)) return;
    for (int k = 0; k < parts.size(); ++k) reportBoxes(parts.get(k), others.get(k), place);
  }

  private static void reportBoxes(Object key, Object kept, String place) {
    if (key instanceof Double a && kept instanceof Double b) reportEqual(a, b, true, place);
    if (key instanceof Float a && kept instanceof Float b) reportEqual(a, b, false, place);
  }

  private static void reportEqual(double a, double b, boolean isWide, String place) {
    int width = isWide ? 1 : 0;
    // This says how large the noise in the difference's slope can be.
    Models.shortcut(a, 1, 0, ShortcutKind.KEY.ordinal(), width, place);
    // A branch on equality would be marked itself.
    int order = Double.compare(Math.abs(a - b), 0);
    Models.shortcut(a - b, order, 0, ShortcutKind.KEY.ordinal(), width, place);
  }

  public static DoubleStream stream(double[] array) {
    return stream(array, 0, array.length);
  }

  public static DoubleStream stream(double[] array, int from, int to) {
    // For the exception that bad bounds give.
    if (from < 0 || from > to || to > array.length) Arrays.stream(new int[array.length], from, to);
    return new HeldStream(IntStream.range(from, to).mapToObj(k -> new Held(array[k])));
  }

  public static DoubleStream of(double[] array) {
    return stream(array);
  }

  public static DoubleStream of(double only) {
    return new HeldStream(Stream.of(new Held(only)));
  }

  public static DoubleStream iterate(double first, DoubleUnaryOperator next) {
    return iterate(first, any -> true, next);
  }

  public static DoubleStream iterate(
      double first, DoublePredicate goesOn, DoubleUnaryOperator next) {
    return new HeldStream(
        Stream.iterate(
            new Held(first),
            each -> goesOn.test(each.value()),
            each -> new Held(next.applyAsDouble(each.value()))));
  }

  public static DoubleStream generate(DoubleSupplier next) {
    return new HeldStream(Stream.generate(() -> new Held(next.getAsDouble())));
  }

  public static DoubleStream concat(DoubleStream first, DoubleStream second) {
    return new HeldStream(Stream.concat(Held.allOf(first), Held.allOf(second)));
  }

  public static DoubleStream mapToDouble(IntStream stream, IntToDoubleFunction f) {
    if (!isJdks(stream)) return stream.mapToDouble(f);
    return new HeldStream(stream.mapToObj(k -> new Held(f.applyAsDouble(k))));
  }

  public static DoubleStream mapToDouble(LongStream stream, LongToDoubleFunction f) {
    if (!isJdks(stream)) return stream.mapToDouble(f);
    return new HeldStream(stream.mapToObj(k -> new Held(f.applyAsDouble(k))));
  }

  public static <T> DoubleStream mapToDouble(Stream<T> stream, ToDoubleFunction<? super T> f) {
    if (!isJdks(stream)) return stream.mapToDouble(f);
    return new HeldStream(stream.map(each -> new Held(f.applyAsDouble(each))));
  }

  public static <T> DoubleStream flatMapToDouble(
      Stream<T> stream, Function<? super T, ? extends DoubleStream> f) {
    if (!isJdks(stream)) return stream.flatMapToDouble(f);
    return new HeldStream(stream.map(f).filter(Objects::nonNull).flatMap(Held::allOf));
  }

  // These three can bring active numbers into one of the JDK's streams, as of random numbers.

  public static DoubleStream map(DoubleStream stream, DoubleUnaryOperator f) {
    return followed(stream).map(f);
  }

  public static DoubleStream flatMap(DoubleStream stream, DoubleFunction<DoubleStream> f) {
    return followed(stream).flatMap(f);
  }

  public static double reduce(DoubleStream stream, double initial, DoubleBinaryOperator f) {
    return followed(stream).reduce(initial, f);
  }

  public static <T> Collector<T, ?, Double> summingDouble(ToDoubleFunction<? super T> term) {
    return Sum.of(term, Sum::total);
  }

  public static <T> Collector<T, ?, Double> averagingDouble(ToDoubleFunction<? super T> term) {
    return Sum.of(term, sum -> Objects.requireNonNullElse(sum.mean(), 0.0));
  }

  // An Optional stands in for an OptionalDouble that is opened at once.

  public static Optional<Double> reduce(DoubleStream stream, DoubleBinaryOperator f) {
    return Held.allOf(stream).reduce(Held.combining(f)).map(Held::value);
  }

  public static Optional<Double> min(DoubleStream stream) {
    return reduce(stream, Math::min);
  }

  public static Optional<Double> max(DoubleStream stream) {
    return reduce(stream, Math::max);
  }

  public static Optional<Double> average(DoubleStream stream) {
    return Optional.ofNullable(Held.allOf(stream).collect(Sum.of(Held::value, Sum::mean)));
  }

  public static Optional<Double> findFirst(DoubleStream stream) {
    return Held.allOf(stream).findFirst().map(Held::value);
  }

  public static double getAsDouble(Optional<Double> number) {
    return number.orElseThrow();
  }

  public static double orElseThrow(Optional<Double> number) {
    return number.orElseThrow();
  }

  public static double orElse(Optional<Double> number, double otherwise) {
    return number.orElse(otherwise);
  }

  private static DoubleStream followed(DoubleStream stream) {
    return isJdks(stream) ? new HeldStream(Held.allOf(stream)) : stream;
  }

  private static boolean isJdks(Object stream) {
    return Coverage.isJdk(stream.getClass());
  }
}

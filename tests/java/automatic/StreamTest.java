package automatic;

import static automatic.Oracle.check;
import static java.util.stream.Collectors.averagingDouble;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingDouble;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

/** The oracle also compares each value, to the bit, with that of the JDK's own streams. */
class StreamTest {
  private record Body(int group, double mass) {}

  private static List<Body> bodies(double[] x) {
    return IntStream.range(0, 9).mapToObj(k -> new Body(k % 2, k * x[k % 3] * x[0])).toList();
  }

  @Test
  void everySource() {
    check(x -> Arrays.stream(x).map(Math::sin).sum() * Arrays.stream(x, 1, 3).sum());
    check(x -> DoubleStream.of(x[0] * x[1]).sum() * DoubleStream.of(x[2], 2, x[0]).sum());
    check(x -> IntStream.range(0, 3).mapToDouble(k -> x[k] * x[2 - k]).sum());
    check(x -> LongStream.range(0, 3).mapToDouble(k -> Math.pow(x[2], k)).sum());
    check(x -> bodies(x).stream().mapToDouble(Body::mass).sum());
    check(
        x -> Stream.of(x, null, x).flatMapToDouble(a -> a == null ? null : Arrays.stream(a)).sum());
    check(x -> Stream.of(x, x).flatMapToDouble(Arrays::stream).reduce(1, (a, b) -> a * b));
    check(x -> DoubleStream.iterate(x[0], v -> v * x[1]).limit(5).sum());
    check(x -> DoubleStream.iterate(x[0], v -> v < 9, v -> v * x[2]).sum());
    check(x -> DoubleStream.generate(() -> x[0] * x[1]).limit(3).sum());
    check(
        x -> DoubleStream.concat(Arrays.stream(x), new Random(1).doubles(2)).map(Math::exp).sum());
  }

  @Test
  void theJdksOwnStreamsMayMeetActiveNumbers() {
    check(x -> new Random(1).doubles(20).map(u -> Math.exp(u * x[0])).sum());
    check(x -> IntStream.range(1, 4).asDoubleStream().reduce(x[0], (a, b) -> a * x[1] + b));
    check(x -> new Random(1).doubles(2).flatMap(u -> Arrays.stream(x).map(v -> u * v * v)).sum());
  }

  @Test
  void everyStage() {
    check(x -> Arrays.stream(x).filter(v -> v > 0).sorted().skip(1).map(v -> v * v).sum());
    check(x -> Arrays.stream(x).takeWhile(v -> v < 1).dropWhile(v -> v > 0).distinct().sum());
    check(x -> DoubleStream.of(x[0], x[2], x[0]).distinct().reduce(1, (a, b) -> a * b));
    check(x -> Arrays.stream(x).parallel().unordered().sequential().map(Math::cos).sum());
    check(x -> Arrays.stream(x).mapToObj(v -> new Body(0, v * v)).toList().get(1).mass());
    check(x -> Arrays.stream(x).mapMulti((v, results) -> results.accept(v * v)).sum());
    check(x -> Arrays.stream(x).boxed().toList().get(2) * Arrays.stream(x).count());
    check(x -> x[1] * Arrays.stream(x).mapToInt(v -> (int) v).sum());
    check(x -> x[1] * Arrays.stream(x).mapToLong(Math::round).sum());
  }

  @Test
  void everyEnd() {
    check(x -> Arrays.stream(x).map(v -> v * x[0]).toArray()[2]);
    check(x -> Arrays.stream(x).max().getAsDouble() * Arrays.stream(x).min().orElseThrow());
    check(x -> Arrays.stream(x).map(Math::exp).average().orElse(Double.NaN));
    check(x -> Arrays.stream(x).reduce((a, b) -> a * b).orElse(0));
    check(x -> Arrays.stream(x).filter(v -> v < 0).findFirst().orElse(1));
    check(
        x -> {
          double otherwise = x[0] * x[1];
          return Arrays.stream(x).limit(0).average().orElse(otherwise);
        });
    check(x -> Arrays.stream(x).anyMatch(v -> v < 0) ? x[0] : x[1]);
    check(x -> Arrays.stream(x).allMatch(v -> v < 0) ? x[0] : x[1]);
    check(x -> Arrays.stream(x).noneMatch(v -> v > 9) ? x[0] : x[1]);
    check(
        x -> Arrays.stream(x).<List<Double>>collect(ArrayList::new, List::add, List::addAll).get(1));
  }

  @Test
  void sideEffectsHappenInTheUsualOrder() {
    check(
        x -> {
          double[] state = {1};
          try (DoubleStream numbers = Arrays.stream(x).onClose(() -> state[0] *= x[0])) {
            x[1] *= x[2];
            numbers.peek(v -> state[0] += v).forEach(v -> state[0] *= v);
          }
          Arrays.stream(x).forEachOrdered(v -> state[0] = Math.sin(state[0] + v));
          return state[0];
        });
  }

  @Test
  void collectorsAndSetAll() {
    check(
        x -> bodies(x).stream().collect(groupingBy(Body::group, summingDouble(Body::mass))).get(1));
    check(x -> bodies(x).stream().collect(averagingDouble(Body::mass)));
    check(x -> x[0] + Stream.<Body>empty().collect(averagingDouble(Body::mass)));
    check(
        x -> {
          var powers = new double[4];
          Arrays.setAll(powers, k -> k == 0 ? x[1] : powers[k - 1] * x[0]);
          return powers[3];
        });
  }

  @Test
  void exceptionsAreTheUsualOnes() {
    check(
        x -> {
          assertThrows(ArrayIndexOutOfBoundsException.class, () -> Arrays.stream(x, 2, 4));
          assertThrows(
              NoSuchElementException.class, () -> Arrays.stream(x, 1, 1).max().getAsDouble());
          DoubleStream used = Arrays.stream(x);
          double sum = used.sum();
          assertThrows(IllegalStateException.class, used::sum);
          return sum;
        });
  }

  @Test
  void sumsHaveTheJdksBitsWhereRoundingMatters() {
    var random = new Random(7);
    List<ToDoubleFunction<double[]>> sums =
        List.of(
            x -> Arrays.stream(x).sum(),
            x -> Arrays.stream(x).average().orElse(0),
            x -> Arrays.stream(x).boxed().collect(summingDouble(v -> v)));
    for (int round = 0; round < 50; ++round) {
      double[] x =
          random.ints(40, -60, 60).mapToDouble(e -> Math.scalb(random.nextGaussian(), e)).toArray();
      if (round == 0) x[3] = Double.POSITIVE_INFINITY;
      for (ToDoubleFunction<double[]> sum : sums) {
        Revenant.Gradient result = Revenant.gradient(sum, x);
        assertEquals(sum.applyAsDouble(x), result.value());
        assertEquals(sum == sums.get(1) ? 1.0 / 40 : 1, result.gradient()[round % 40]);
      }
    }
  }
}

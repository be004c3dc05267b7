package automatic;

import static automatic.Oracle.check;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.Vector;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.math3.analysis.integration.SimpsonIntegrator;
import org.apache.commons.math3.analysis.interpolation.SplineInterpolator;
import org.apache.commons.math3.complex.Complex;
import org.apache.commons.math3.distribution.NormalDistribution;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.CholeskyDecomposition;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.QRDecomposition;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.linear.SingularValueDecomposition;
import org.apache.commons.math3.special.Gamma;
import org.apache.commons.math3.stat.descriptive.DescriptiveStatistics;
import org.apache.commons.math3.transform.DftNormalization;
import org.apache.commons.math3.transform.FastFourierTransformer;
import org.apache.commons.math3.transform.TransformType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Small programs, written as their authors would with no thought of derivatives. */
@Tag("memory")
class ProgramsTest {
  private record Visit(int node, double distance) implements Comparable<Visit> {
    @Override
    public int compareTo(Visit other) {
      return Double.compare(distance, other.distance);
    }
  }

  @Test
  void shortestPaths() {
    check(
        x -> {
          Map<Integer, Double> best = new TreeMap<>();
          var queue = new PriorityQueue<>(List.of(new Visit(0, 0)));
          while (!queue.isEmpty()) {
            Visit visit = queue.poll();
            if (best.putIfAbsent(visit.node, visit.distance) != null) continue;
            for (int next = visit.node + 1; next < 7; ++next) {
              double length = Math.pow(Math.hypot(x[next % 3], next - visit.node), 2.5);
              queue.add(new Visit(next, visit.distance + length));
            }
          }
          return Collections.max(best.values()) + best.values().stream().reduce(0.0, Double::sum);
        });
  }

  private enum Activation implements DoubleUnaryOperator {
    TANH(Math::tanh),
    SOFTPLUS(t -> Math.log1p(Math.exp(t)));

    private final DoubleUnaryOperator function;

    Activation(DoubleUnaryOperator function) {
      this.function = function;
    }

    @Override
    public double applyAsDouble(double t) {
      return function.applyAsDouble(t);
    }
  }

  @Test
  void aNetworkWithNoiseAndLogging() {
    check(
        x -> {
          var random = new Random(1);
          var log = new StringJoiner("\n");
          double[] layer = x;
          for (Activation activation : Activation.values()) {
            double[] weights = random.doubles(9 * layer.length).toArray();
            var next = new double[9];
            for (int i = 0; i < next.length; i++) {
              for (int j = 0; j < layer.length; j++) next[i] += weights[j * 9 + i] * layer[j];
              next[i] = activation.applyAsDouble(next[i] + 0.1 * random.nextGaussian());
            }
            layer = Objects.requireNonNull(next);
            log.add("%s: %s, %.3f".formatted(activation, Arrays.toString(layer), layer[0]));
          }
          return layer[0] * layer[8];
        });
  }

  @Test
  void aLedgerInStreamsAndMaps() {
    record Trade(String desk, double amount) {}
    check(
        x -> {
          List<Trade> trades =
              IntStream.range(0, 9).mapToObj(k -> new Trade("d" + k % 2, k * x[k % 3])).toList();
          Map<String, Double> totals =
              trades.stream()
                  .sorted(Comparator.comparingDouble(Trade::amount).reversed())
                  .collect(Collectors.toMap(Trade::desk, Trade::amount, Double::sum));
          var cache = new ConcurrentHashMap<>(totals);
          cache.replaceAll((desk, total) -> total * total);
          cache.merge("d0", x[1], (old, factor) -> old * factor);
          double lowest = trades.stream().map(Trade::amount).min(Double::compare).orElse(0.0);
          return cache.get("d0") + cache.computeIfAbsent("d2", desk -> lowest * x[0]);
        });
  }

  private static <T extends Number> double fold(Iterable<T> terms, BinaryOperator<T> combine) {
    Iterator<T> next = terms.iterator();
    T result = next.next();
    while (next.hasNext()) result = combine.apply(result, next.next());
    return result.doubleValue();
  }

  @Test
  @SuppressWarnings("removal")
  void oldStyleBoxes() {
    check(
        x -> {
          var terms = new Vector<Double>();
          for (double term : x) terms.addElement(new Double(term > 0 ? term : term * term));
          new Double(x[0]);
          return fold(terms, (a, b) -> a * b);
        });
    Oracle.expect(x -> new Float(x[0]) * new Float((float) x[1]), Oracle.POINT, -0.4, 0.7, 0);
  }

  private static final class Window extends ArrayDeque<Double> {
    private static final long serialVersionUID = 1;
    double total;
  }

  @Test
  void aSubclassOfAJdkCollectionIsCloned() {
    check(
        x -> {
          var window = new Window();
          window.total = x[0];
          var copy = (Window) window.clone();
          window.total *= x[1];
          return copy.total * window.total;
        });
  }

  @Test
  void loopsThatRiseFallStrideAndGather() {
    check(
        x -> {
          int n = 700;
          var a = new double[n];
          var b = new float[n];
          var c = new double[n];
          int[] order = new Random(2).ints(n, 0, n).toArray();
          for (int k = 0; k < n; ++k) b[k] = 1f / (k + 2);
          for (int k = 0; k < n; ++k) a[k] = x[0] * b[k] + x[1];
          for (int k = n - 2; k >= 0; --k) a[k] = (a[k] + x[2] * a[k + 1]) / (3 + x[0]);
          for (int k = 0; 3 * k < n; ++k) a[3 * k] *= a[n - 1 - k] + b[k];
          for (int k = 0; k < n; k += 2) c[k] = a[order[k]] * a[k];
          for (int k = 1; k < n; ++k) c[k] += 0.5 * c[k - 1];
          for (int k = 0; k * k < n; ++k) a[k * k] -= c[k] * x[1];
          double sum = 0;
          for (int k = 0; k < 50; ++k) sum = 0.5 * sum + x[2];
          for (int k = 0; k < n; ++k) sum += a[k] * c[k];
          return sum;
        });
  }

  @Test
  void aSplineIsIntegrated() {
    check(
        x -> {
          double[] heights = {x[0], x[1], x[2], x[0] * x[1]};
          var spline = new SplineInterpolator().interpolate(new double[] {0, 1, 2, 3}, heights);
          return new SimpsonIntegrator().integrate(10_000, spline, 0, 1) + spline.value(x[2]);
        });
  }

  @Test
  void decompositions() {
    check(
        x -> {
          RealMatrix m = MatrixUtils.createRealMatrix(new double[][] {x, {1, x[0], 2}, {0, 3, 1}});
          RealMatrix gram = m.multiply(m.transpose());
          return new CholeskyDecomposition(gram).getL().getTrace()
              + new EigenDecomposition(gram).getRealEigenvalue(0)
              + new SingularValueDecomposition(m).getConditionNumber()
              + new QRDecomposition(m).getSolver().solve(new ArrayRealVector(x)).getNorm();
        });
  }

  @Test
  void statistics() {
    check(
        x -> {
          var sample = new DescriptiveStatistics(x);
          sample.addValue(x[0] * x[2]);
          return new NormalDistribution(sample.getMean(), sample.getStandardDeviation())
                  .cumulativeProbability(sample.getPercentile(70))
              + Gamma.logGamma(x[2]);
        });
  }

  @Test
  void aFourierTransform() {
    check(
        x -> {
          var transformer = new FastFourierTransformer(DftNormalization.STANDARD);
          Complex[] spectrum = transformer.transform(Arrays.copyOf(x, 8), TransformType.FORWARD);
          return spectrum[1].multiply(spectrum[2].exp()).sqrt().abs();
        });
  }
}

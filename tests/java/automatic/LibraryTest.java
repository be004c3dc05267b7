package automatic;

import static automatic.Oracle.check;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.TreeMap;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;
import org.apache.commons.math3.fitting.leastsquares.LeastSquaresBuilder;
import org.apache.commons.math3.fitting.leastsquares.LevenbergMarquardtOptimizer;
import org.apache.commons.math3.geometry.euclidean.threed.Vector3D;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.LUDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.ode.FirstOrderDifferentialEquations;
import org.apache.commons.math3.ode.nonstiff.DormandPrince54Integrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince853Integrator;
import org.apache.commons.math3.util.FastMath;
import org.junit.jupiter.api.Test;
import revenant.Revenant;

class LibraryTest {
  private record Point(double x, float y) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Point that
          && Double.doubleToLongBits(x) == Double.doubleToLongBits(that.x)
          && Float.floatToIntBits(y) == Float.floatToIntBits(that.y);
    }

    @Override
    public int hashCode() {
      return 31 * Long.hashCode(Double.doubleToRawLongBits(x)) + Float.floatToRawIntBits(y);
    }
  }

  @Test
  void keysThatCompareAndHashTheirBits() {
    check(
        x -> {
          var points = List.of(new Point(x[0], 1), new Point(x[1], 1), new Point(x[0], 1));
          double product = 1;
          for (Point point : new LinkedHashSet<>(points)) product *= point.x;
          return product;
        });
  }

  @Test
  void functionsOfOneNumber() {
    List<DoubleUnaryOperator> functions =
        List.of(
            Math::sin, Math::cos, Math::tan, Math::asin, Math::acos, Math::atan, Math::sinh,
            Math::cosh, Math::tanh, Math::exp, Math::expm1, Math::log, Math::log10, Math::log1p,
            Math::sqrt, Math::cbrt, Math::toRadians, Math::toDegrees, Math::nextUp, Math::floor,
            Math::ceil, Math::rint, Math::round, Math::signum, StrictMath::exp, FastMath::sin,
            FastMath::exp, FastMath::log, FastMath::asinh, FastMath::atanh,
            t -> FastMath.acosh(1 + t), t -> Math.abs(-t), t -> Math.scalb(t, 3),
            t -> FastMath.pow(-t, 3), t -> Math.pow(-t, 2));
    for (DoubleUnaryOperator function : functions) check(x -> function.applyAsDouble(x[0]), 0.6);
  }

  @Test
  void functionsOfTwoNumbers() {
    List<DoubleBinaryOperator> functions =
        List.of(
            Math::atan2, Math::pow, Math::hypot, Math::min, Math::max, Math::IEEEremainder,
            Double::sum, Double::max, FastMath::log, FastMath::pow, FastMath::hypot,
            (a, b) -> Math.copySign(a, -b), (a, b) -> Math.fma(a, b, a));
    for (DoubleBinaryOperator function : functions) {
      check(x -> function.applyAsDouble(x[0], x[1]), 1.7, 0.6);
    }
  }

  private static double weighted(double[] values) {
    double sum = 0;
    for (int k = 0; k < values.length; ++k) sum += (k + 1) * Math.exp(values[k]);
    return sum;
  }

  @Test
  void copiesFillsAndSorts() {
    check(
        x -> {
          double[] all = Arrays.copyOf(x.clone(), 8);
          System.arraycopy(all, 0, all, 2, 3);
          Arrays.fill(all, 5, 7, x[0] * x[1]);
          Arrays.fill(x, 0.25);
          System.arraycopy(x, 0, all, 0, 1);
          Arrays.sort(all, 0, 5);
          double[] tail = Arrays.copyOfRange(all, 3, 9);
          Arrays.sort(tail);
          return weighted(all) * weighted(tail) * x[2];
        });
  }

  @Test
  void collectionsOfBoxesAndObjects() {
    record Weight(double kilograms) {}
    check(
        x -> {
          var list = new ArrayList<Double>();
          var sums = new TreeMap<Integer, Double>();
          var weights = new ArrayList<Weight>();
          for (int k = 0; k < x.length; ++k) {
            list.add(x[k] * x[0]);
            sums.merge(k % 2, x[k], Double::sum);
            weights.add(new Weight(x[k]));
          }
          list.replaceAll(value -> value * value);
          Collections.sort(list);
          weights.sort(Comparator.comparingDouble(Weight::kilograms));
          Number largest = Collections.max(sums.values());
          var total = new double[1];
          new ArrayDeque<>(list).forEach(value -> total[0] = 2 * total[0] + value);
          return total[0] * largest.doubleValue() * weights.get(0).kilograms()
              + list.stream().map(Math::sin).reduce(0.0, Double::sum);
        });
  }

  @Test
  void printingAndComparingAreHarmless() {
    check(
        x -> {
          String text = x[0] + Arrays.toString(x) + "%g".formatted(x[1]) + Double.toString(x[2]);
          boolean usable = !text.isEmpty() && Double.isFinite(x[0]) && Double.compare(x[0], 9) < 0;
          return usable ? x[0] * x[1] * Double.parseDouble("2.5") : 0;
        });
  }

  private record Pendulum(double damping) implements FirstOrderDifferentialEquations {
    @Override
    public int getDimension() {
      return 2;
    }

    @Override
    public void computeDerivatives(double time, double[] y, double[] rates) {
      rates[0] = y[1];
      rates[1] = -FastMath.sin(y[0]) - damping * y[1];
    }
  }

  @Test
  void dormandPrinceIntegration() {
    for (var integrator :
        List.of(
            new DormandPrince54Integrator(1e-8, 1, 1e-12, 1e-12),
            new DormandPrince853Integrator(1e-8, 1, 1e-12, 1e-12))) {
      check(
          x -> {
            double[] y = {x[0], x[1]};
            integrator.integrate(new Pendulum(x[2]), 0, y, x[3], y);
            return y[0] + 2 * y[1];
          },
          0.7, -0.4, 0.3, 2.5);
    }
  }

  @Test
  void luSolve() {
    check(
        x -> {
          var matrix = MatrixUtils.createRealMatrix(5, 5);
          for (int k = 0; k < 25; ++k) matrix.setEntry(k / 5, k % 5, Math.sin(k * k + x[k % 3]));
          var lu = new LUDecomposition(matrix);
          var right = new ArrayRealVector(Arrays.copyOf(x, 5));
          return lu.getSolver().solve(right).getNorm() + lu.getDeterminant();
        });
  }

  @Test
  void geometry() {
    check(x -> Vector3D.angle(new Vector3D(x), new Vector3D(x[1], 1, 2).orthogonal()));
  }

  private static double[] decay(double[] parameters) {
    var samples = new double[6];
    for (int k = 0; k < 6; ++k) samples[k] = parameters[0] * FastMath.exp(-parameters[1] * k);
    return samples;
  }

  @Test
  void aJacobianDrivesLevenbergMarquardt() {
    double[] truth = {2, 0.3};
    var problem =
        new LeastSquaresBuilder()
            .model(LibraryTest::decay, x -> Revenant.jacobian(LibraryTest::decay, x).rows())
            .target(decay(truth))
            .start(new double[] {1, 1})
            .maxEvaluations(30)
            .maxIterations(30)
            .build();
    double[] found = new LevenbergMarquardtOptimizer().optimize(problem).getPoint().toArray();
    assertArrayEquals(truth, found, 1e-10);
  }
}

package automatic;

import static automatic.Oracle.check;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.linear.RealMatrix;
import org.apache.commons.math3.linear.SingularValueDecomposition;
import org.junit.jupiter.api.Test;
import revenant.Revenant;
import revenant.RevenantException;

/** Commons Math's iterations end early on matrices of small whole numbers, as people type them. */
class DecompositionTest {
  private static RealMatrix matrixOf(double[] x, int rows) {
    RealMatrix a = MatrixUtils.createRealMatrix(rows, x.length / rows);
    for (int k = 0; k < x.length; ++k) a.setEntry(k % rows, k / rows, x[k]);
    return a;
  }

  private static RealMatrix symmetric(RealMatrix a) {
    return a.add(a.transpose());
  }

  private static double weigh(RealMatrix a) {
    double sum = 0;
    for (int i = 0; i < a.getRowDimension(); ++i) {
      for (int j = 0; j < a.getColumnDimension(); ++j)
        sum += a.getEntry(i, j) * Math.cos(i + 3 * j);
    }
    return sum;
  }

  /** The factors must give the slopes of {@code expected}, which needs no iteration. */
  private static void assertRebuilds(int rows, int columns, UnaryOperator<RealMatrix> expected,
      UnaryOperator<RealMatrix> rebuilt) {
    var random = new Random(1);
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      double[] x = random.ints(rows * columns, 1, 10).asDoubleStream().toArray();
      try {
        assertArrayEquals(
            Revenant.gradient(y -> weigh(expected.apply(matrixOf(y, rows))), x).gradient(),
            Revenant.gradient(y -> weigh(rebuilt.apply(matrixOf(y, rows))), x).gradient(),
            1e-6,
            Arrays.toString(x));
      } catch (RevenantException repeated) {
        ++refused;
      }
    }
    assertTrue(refused < 10, refused + " were refused");
  }

  @Test
  void symmetricMatrices() {
    assertRebuilds(
        3,
        3,
        DecompositionTest::symmetric,
        a -> {
          var factors = new EigenDecomposition(symmetric(a));
          return factors.getV().multiply(factors.getD()).multiply(factors.getVT());
        });
  }

  @Test
  void generalMatrices() {
    for (int n = 3; n <= 4; ++n) {
      assertRebuilds(
          n,
          n,
          a -> a,
          a -> {
            var factors = new EigenDecomposition(a);
            RealMatrix v = factors.getV();
            return v.multiply(factors.getD()).multiply(MatrixUtils.inverse(v));
          });
    }
  }

  @Test
  void singularValues() {
    for (int rows = 2; rows <= 4; ++rows) {
      assertRebuilds(
          rows,
          3,
          a -> a,
          a -> {
            var factors = new SingularValueDecomposition(a);
            return factors.getU().multiply(factors.getS()).multiply(factors.getVT());
          });
    }
  }

  @Test
  void theVectorsThemselves() {
    // It has a complex pair.
    double[] x = {0.3, 1.1, -0.2, -0.9, 0.5, 0.4, 0.1, 0.7, 2};
    check(y -> weigh(new EigenDecomposition(matrixOf(y, 3)).getV()), x);
    check(y -> weigh(new EigenDecomposition(symmetric(matrixOf(y, 3))).getV()), x);
    check(y -> weigh(new EigenDecomposition(y, new double[] {y[0], 0.5}).getV()), 1, 2, 4);
    check(y -> weigh(new SingularValueDecomposition(matrixOf(y, 3)).getU()), x);
    check(y -> weigh(new SingularValueDecomposition(matrixOf(y, 2)).getV()), Arrays.copyOf(x, 6));
  }

  @Test
  void aDiagonalMatrixNeedsNoIterationAndYetItsVectorsTurn() {
    double[] x = {2, 0, 0, 0, 3, 0, 0, 0, 7};
    check(y -> weigh(new EigenDecomposition(symmetric(matrixOf(y, 3))).getSquareRoot()), x);
    check(y -> weigh(new SingularValueDecomposition(matrixOf(y, 3)).getSolver().getInverse()), x);
  }

  @Test
  void aRepeatedValueIsRefusedOnlyIfTheInputsSplitIt() {
    ToDoubleFunction<double[]> root =
        y -> weigh(new EigenDecomposition(symmetric(matrixOf(y, 2))).getSquareRoot());
    double[] identity = {1, 0, 0, 1};
    var thrown = assertThrows(RevenantException.class, () -> Revenant.gradient(root, identity));
    assertTrue(thrown.getMessage().contains("repeated"), thrown.getMessage());
    check(y -> root.applyAsDouble(new double[] {y[0], 0, 0, y[0]}), 1.5);
  }
}

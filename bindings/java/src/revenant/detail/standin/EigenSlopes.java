package revenant.detail.standin;

import static revenant.detail.standin.Matrices.constants;
import static revenant.detail.standin.Matrices.largest;
import static revenant.detail.standin.Matrices.times;
import static revenant.detail.standin.Matrices.transposed;

import revenant.detail.Models;

/**
 * Gives an eigendecomposition the slopes of A V = V D, in place of its iteration's. With P = V⁻¹ dA
 * V, value j moves by P(j, j), and its vector by P(i, j) / gap along each other one. A complex pair
 * has the real and imaginary parts of its first vector in two columns.
 */
public final class EigenSlopes {
  private record Complex(double real, double imaginary) {
    Complex plus(Complex other) {
      return new Complex(real + other.real, imaginary + other.imaginary);
    }

    Complex times(double otherReal, double otherImaginary) {
      return new Complex(
          real * otherReal - imaginary * otherImaginary,
          real * otherImaginary + imaginary * otherReal);
    }
  }

  private final double[] real;
  private final double[] imaginary;

  private EigenSlopes(double[] real, double[] imaginary) {
    this.real = constants(real);
    this.imaginary = constants(imaginary);
  }

  public static double[][] tridiagonal(double[] diagonal, double[] beside) {
    double[][] a = new double[diagonal.length][diagonal.length];
    for (int i = 0; i < a.length; ++i) {
      a[i][i] = diagonal[i];
      if (i > 0) a[i][i - 1] = beside[i - 1];
      if (i > 0) a[i - 1][i] = beside[i - 1];
    }
    return a;
  }

  /** Each of {@code vectors} is one of Commons Math's. */
  public static void attach(double[][] a, double[] real, double[] imaginary, Object[] vectors,
      boolean isSymmetric, String place) {
    double[][] columns = Models.arraysIn(vectors);
    double[][] v = transposed(constants(columns));
    double[][] inverse = isSymmetric ? transposed(v) : Matrices.inverse(v);
    double[][] p = times(inverse, times(a, v));
    // Only the iteration knows how long a general matrix's vectors are.
    double[][] stretches = isSymmetric ? null : times(inverse, transposed(columns));
    var values = new EigenSlopes(real, imaginary);
    double scale = 0;
    for (double[] row : constants(a)) scale = Math.max(scale, largest(row));
    double[] conditions = new double[a.length];
    for (int j = 0; j < a.length; ++j)
      conditions[j] = largest(inverse[j]) * largest(constants(columns[j]));

    double[][] turns = new double[a.length][a.length];
    for (int j = 0; j < a.length; ++j) {
      Complex own = values.inComplexBasis(p, j, j);
      Matrices.report(own.real, false, place);
      real[j] = Models.withValue(own.real, real[j]);
      imaginary[j] = Models.withValue(own.imaginary, imaginary[j]);
      if (stretches != null) values.addTurn(turns, j, j, values.inComplexBasis(stretches, j, j));
      for (int i = 0; i < a.length; ++i) {
        // Rounding splits a defective eigenvalue, and leaves its vectors nearly parallel.
        double least =
            Math.min(1e-4, Matrices.LEAST_GAP * Math.max(1, conditions[i] * conditions[j]));
        if (i != j) values.turn(turns, i, j, values.inComplexBasis(p, i, j), least * scale, place);
      }
    }
    Matrices.setSlopes(columns, transposed(times(v, turns)));
  }

  private void turn(
      double[][] turns, int i, int j, Complex coupling, double leastGap, String place) {
    double x = real[j] - real[i];
    double y = imaginary[j] - imaginary[i];
    double gap = Math.hypot(x, y);
    boolean isClosed = !(gap > leastGap);
    Matrices.report(coupling.real, isClosed, place);
    Matrices.report(coupling.imaginary, isClosed, place);
    if (!isClosed) addTurn(turns, i, j, coupling.times(x / gap / gap, -y / gap / gap));
  }

  /** The column of the real part of vector j. Its imaginary part is the next times its sign. */
  private int firstOf(int j) {
    return imaginary[j] < 0 ? j - 1 : j;
  }

  private Complex inComplexBasis(double[][] m, int i, int j) {
    Complex top = imageOf(m[firstOf(i)], j);
    double sign = Math.signum(imaginary[i]);
    return sign == 0 ? top : top.plus(imageOf(m[firstOf(i) + 1], j).times(0, -sign)).times(0.5, 0);
  }

  private Complex imageOf(double[] row, int j) {
    double sign = Math.signum(imaginary[j]);
    return new Complex(row[firstOf(j)], sign == 0 ? 0 : sign * row[firstOf(j) + 1]);
  }

  /** Adds that multiple of vector i to vector j. The second of a pair follows from the first. */
  private void addTurn(double[][] turns, int i, int j, Complex amount) {
    double sign = Math.signum(imaginary[i]);
    if (imaginary[j] < 0) return;
    addPart(turns[firstOf(i)], j, amount);
    if (sign != 0) addPart(turns[firstOf(i) + 1], j, amount.times(0, sign));
  }

  private void addPart(double[] row, int j, Complex amount) {
    row[j] += amount.real;
    if (imaginary[j] > 0) row[j + 1] += amount.imaginary;
  }
}

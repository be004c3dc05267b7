package revenant.detail.standin;

import java.util.Arrays;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;

/** Arrays of rows. A <i>carrier</i> is a number that counts only for its slope. */
final class Matrices {
  /** Values are repeated if dividing by their gap would keep under a third of the digits. */
  static final double LEAST_GAP = 4e-11;

  private Matrices() {}

  static double[] constants(double[] row) {
    double[] copy = new double[row.length];
    for (int j = 0; j < row.length; ++j) copy[j] = Models.valueAlone(row[j]);
    return copy;
  }

  static double[][] constants(double[][] a) {
    return Arrays.stream(a).map(Matrices::constants).toArray(double[][]::new);
  }

  static double[][] transposed(double[][] a) {
    double[][] result = new double[a[0].length][a.length];
    for (int i = 0; i < a.length; ++i) {
      for (int j = 0; j < result.length; ++j) result[j][i] = a[i][j];
    }
    return result;
  }

  static double[][] times(double[][] a, double[][] b) {
    double[][] result = new double[a.length][b[0].length];
    for (int i = 0; i < a.length; ++i) {
      double[] row = result[i];
      for (int k = 0; k < b.length; ++k) {
        double factor = a[i][k];
        double[] other = b[k];
        for (int j = 0; j < row.length; ++j) row[j] += factor * other[j];
      }
    }
    return result;
  }

  /** Of constants. A singular matrix has one that is not finite. */
  static double[][] inverse(double[][] a) {
    int n = a.length;
    double[][] rows = new double[n][];
    for (int i = 0; i < n; ++i) {
      rows[i] = Arrays.copyOf(a[i], 2 * n);
      rows[i][n + i] = 1;
    }
    for (int k = 0; k < n; ++k) {
      int largest = k;
      for (int i = k; i < n; ++i) {
        if (Math.abs(rows[i][k]) > Math.abs(rows[largest][k])) largest = i;
      }
      double[] pivot = rows[largest];
      rows[largest] = rows[k];
      rows[k] = pivot;
      for (int j = 2 * n - 1; j >= k; --j) pivot[j] /= pivot[k];
      for (double[] row : rows) {
        for (int j = 2 * n - 1; j >= k && row != pivot; --j) row[j] -= row[k] * pivot[j];
      }
    }
    return Arrays.stream(rows)
        .map(row -> Arrays.copyOfRange(row, n, 2 * n))
        .toArray(double[][]::new);
  }

  static double largest(double[] constants) {
    double largest = 0;
    for (double each : constants) largest = Math.max(largest, Math.abs(each));
    return largest;
  }

  static void setSlopes(double[][] a, double[][] carriers) {
    for (int i = 0; i < a.length; ++i) {
      for (int j = 0; j < a[i].length; ++j) a[i][j] = Models.withValue(carriers[i][j], a[i][j]);
    }
  }

  /** One that is not dropped shows how large the others' noise can be. */
  static void report(double carrier, boolean isDropped, String place) {
    Models.shortcut(carrier, isDropped ? 0 : 1, 0, ShortcutKind.REPEATED.ordinal(), 1, place);
  }
}

package revenant.detail.standin;

import static revenant.detail.standin.Matrices.constants;
import static revenant.detail.standin.Matrices.times;
import static revenant.detail.standin.Matrices.transposed;

import revenant.detail.Models;

/**
 * Gives a thin singular value decomposition the slopes of A = U S Vᵀ, in place of its iteration's.
 * With P = Uᵀ dA V, value j moves by P(j, j). The symmetric part of P turns U and V alike, over the
 * values' difference, and the rest turns them apart, over their sum.
 */
public final class SingularSlopes {
  private final double[] values;
  private final double leastGap;
  private final String place;

  private SingularSlopes(double[] values, String place) {
    this.values = constants(values);
    leastGap = Matrices.LEAST_GAP * Matrices.largest(this.values);
    this.place = place;
  }

  public static void attach(
      double[][] a, double[] values, double[][] u, double[][] v, String place) {
    if (u.length < v.length) {
      attach(transposed(a), values, v, u, place);
      return;
    }
    var gaps = new SingularSlopes(values, place);
    double[][] left = constants(u);
    double[][] right = constants(v);
    double[][] images = times(a, right);
    double[][] p = times(transposed(left), images);
    int n = values.length;
    double[][] leftTurns = new double[n][n];
    double[][] rightTurns = new double[n][n];
    for (int j = 0; j < n; ++j) {
      Matrices.report(p[j][j], false, place);
      values[j] = Models.withValue(p[j][j], values[j]);
      for (int i = 0; i < n; ++i) {
        if (i == j) continue;
        double alike = gaps.divide(p[i][j] + p[j][i], gaps.values[j] - gaps.values[i]) / 2;
        double apart = gaps.divide(p[i][j] - p[j][i], gaps.values[j] + gaps.values[i]) / 2;
        leftTurns[i][j] = alike + apart;
        rightTurns[i][j] = alike - apart;
      }
    }
    double[][] moves = times(left, leftTurns);
    if (u.length > n) gaps.addOutside(moves, images, times(left, p));
    Matrices.setSlopes(u, moves);
    Matrices.setSlopes(v, times(right, rightTurns));
  }

  /** The long vectors also move out of their span. */
  private void addOutside(double[][] moves, double[][] images, double[][] inside) {
    for (int i = 0; i < moves.length; ++i) {
      for (int j = 0; j < values.length; ++j) {
        moves[i][j] += divide(images[i][j] - inside[i][j], values[j]);
      }
    }
  }

  private double divide(double carrier, double gap) {
    boolean isClosed = Math.abs(gap) <= leastGap;
    Matrices.report(carrier, isClosed, place);
    return isClosed ? 0 : carrier / gap;
  }
}

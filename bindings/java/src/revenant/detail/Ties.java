package revenant.detail;

/**
 * Twins call these for the functions of Math whose slope at a tie must agree with another's. The
 * last argument says which that is: see the rules in {@link LibraryRules}.
 */
public final class Ties {
  private Ties() {}

  public static double max(double a, double b, double shareOfFirst) {
    return Math.max(a, b);
  }

  public static double min(double a, double b, double shareOfFirst) {
    return Math.min(a, b);
  }

  /** A slope that is NaN stands for the sign of the zero. */
  public static double abs(double x, double slope) {
    return Math.abs(x);
  }

  /** The size is taken to grow away from its zero. */
  public static double copySign(double size, double sign) {
    return Math.copySign(size, sign);
  }

  /** Where both are zero, each has that slope. One is a signum, which is passive. */
  public static double times(double a, double b, double slope) {
    return a * b;
  }
}

package revenant.detail;

/** Twins keep, as bits, the sides to which ties have sent a number. */
public final class Sides {
  public static final int ABOVE = 1;
  public static final int BELOW = 2;
  private static final int IS_TIE = 4;

  /** After a tie that leaves the number held from both sides. */
  public static final int PINNED = ABOVE | BELOW | IS_TIE;

  private Sides() {}

  /** The number has that sign in {@code a - b}. A tie's side of 0 may be either. */
  public static int afterOrdering(
      double a, double b, double slack, int tieSide, int sign, int sides) {
    // A sum of equal steps misses its end by rounding.
    double window = slack * Math.max(1, Math.abs(b)) + 1e-14 * Math.abs(b);
    boolean isTie = Math.abs(a - b) <= window && Double.isFinite(b);
    if (!isTie) return sides & ~IS_TIE;
    int side = a == b ? tieSide : a > b ? 1 : -1;
    if (side == 0) return sides != 0 ? PINNED : ABOVE | BELOW;
    return sides | IS_TIE | (side == sign ? ABOVE : BELOW);
  }

  /** For rounding down to a whole number of steps. */
  public static int afterRounding(double number, double step, double slack, int sign, int sides) {
    return Math.abs(number % step) <= slack ? sides | (sign > 0 ? ABOVE : BELOW) : sides;
  }
}

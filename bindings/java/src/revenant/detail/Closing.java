package revenant.detail;

/**
 * What a run has seen at a comparison that may steer a search. A search is known by its
 * <i>gaps</i>, which close while their slopes do not.
 */
final class Closing {
  /** The slope that a gap may have, in recent gaps, for a relative change of 1 in an input. */
  static final double ALLOWANCE = 300;

  // The gaps have closed when the recent ones are this far below the earlier ones.
  private static final double CLOSED = 1e-4;
  // What is left of each after one more comparison. So one small gap does not count, and nor does a
  // steady approach, as of a body to a wall.
  private static final double RECENT = 0.2;
  private static final double EARLIER = 0.995;

  private double lately;
  private double earlier;
  private boolean wasAbove;

  void begin() {
    lately = 0;
    earlier = 0;
  }

  /** Notes a comparison. Gives 0 until the gaps have closed, and then the unit for this one. */
  double unitAfter(double a, double b, boolean bothVary, boolean isWide) {
    double gap = Math.abs(a - b);
    if (!Double.isFinite(gap)) return 0;
    // The best value so far may begin as a huge one.
    double scale = bothVary ? Math.min(gap, 1e3 * Math.min(Math.abs(a), Math.abs(b))) : gap;
    earlier = Math.max(scale, EARLIER * earlier);
    lately = Math.max(scale, RECENT * lately);
    double recent = Math.max(gap, lately);
    boolean isTie = gap <= Math.max((isWide ? 1e-14 : 1e-6) * Math.abs(a), 1e-14 * earlier);
    // What only settles towards a threshold stays on one side of it.
    boolean hasTurned = wasAbove != a > b;
    wasAbove = a > b;
    if (isTie || !hasTurned || recent >= CLOSED * earlier) return 0;
    // The last digit scatters the signs, so that many harmless slopes do not add up.
    return (Double.doubleToRawLongBits(earlier) & 1) == 0 ? recent : -recent;
  }
}

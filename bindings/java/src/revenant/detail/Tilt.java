package revenant.detail;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The arithmetic of a tilted sweep, which {@link Infinities} judges by. Factors are a little off,
 * so that none is flat. An adjoint that reaches a steep step goes on as a huge one, and then no
 * more is tilted.
 */
public final class Tilt {
  /** What a factor of a partial derivative is. */
  public enum Part {
    /** It does not change with the inputs. */
    FIXED,
    /** The slope of a product by its left operand, or by its right one. */
    LEFT,
    RIGHT,
    /** The slope of a function that is not linear. */
    BENT,
    /** A square root, or a divisor, which divides the slope by its own operand. */
    ROOT,
    POLE;

    private static final Part[] ALL = values();

    public boolean mayBeSteep() {
      return this == ROOT || this == POLE;
    }
  }

  static final double HUGE = 1e100;

  final Set<String> reached = new LinkedHashSet<>();

  private final Part side;
  private final String onlyPlace;
  private int zerosOfTerm;

  /** Only one side of each product is tilted. With no place, all steep steps count. */
  Tilt(Part side, String onlyPlace) {
    this.side = side;
    this.onlyPlace = onlyPlace;
  }

  /** In any other sweep, for each factor that may be steep. */
  public static void noteDivisor(double divisor, Sweep sweep) {
    if (divisor == 0) sweep.hasMetInfinity = true;
  }

  public static void beginTerm(Sweep sweep) {
    sweep.tilt.zerosOfTerm = 0;
  }

  /** The terms of one record have one {@code salt}, so that their slopes can cancel. */
  public static double times(
      double share, double factor, int part, int term, int salt, String place, Sweep sweep) {
    return sweep.tilt.times(share, factor, Part.ALL[part], term, salt, place);
  }

  double times(double share, double factor, Part part, int term, int salt, String place) {
    if (share == 0) return 0;
    if (part.mayBeSteep() && Double.isInfinite(factor)) {
      if (onlyPlace != null && !onlyPlace.equals(place)) return 0;
      reached.add(place);
      // Two in a row may outweigh an operand that has no slope.
      if (Math.abs(share) > HUGE) return Double.NaN;
      return Math.copySign(HUGE * HUGE * weightOf(salt), share);
    }
    // That step's operand may be flat in turn, and hide an earlier one.
    if (Math.abs(share) > HUGE) return factor == 0 && part != Part.FIXED ? 1 : share * factor;
    // It divides by an infinity, which an earlier steep step has made.
    if (part.mayBeSteep() && factor == 0) return share;
    // A product of two zeros is flat to a higher order, as a root's cube is.
    if (factor == 0 && ++zerosOfTerm > 1) return 0;
    if (part != side && part != Part.BENT) return share * factor;
    double tilt = 1e-4 * weightOf(salt + term);
    return share * (factor * (1 + tilt) + 1e-8 * tilt);
  }

  /** From 1 to 2, in few bits. */
  private static double weightOf(int salt) {
    return 1 + Math.scalb((double) (salt * 0x9E3779B9 >>> 16), -16);
  }
}

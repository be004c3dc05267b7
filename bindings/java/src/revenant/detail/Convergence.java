package revenant.detail;

/**
 * What a run has seen at a test that ends an iteration once a size is below a tolerance. Slopes
 * converge only as far as values have had to. So it is a shortcut if the guess was right or nearly
 * so, or if the size has vanished suddenly, as a Krylov solver's does for an eigenvector.
 */
public final class Convergence {
  /** What a size is made of: one number, a norm, the largest element, or an energy's change. */
  public enum Form {
    NUMBER,
    NORM,
    ELEMENTS,
    ENERGY,
    // These are norms in other units.
    LOGARITHM,
    DECIMAL_LOGARITHM,
    IN_TOLERANCES;

    // Each call of values() makes an array, and every test of a run asks.
    private static final Form[] ALL = values();

    /** It may have no slope at zero, though what it is made of has. */
    boolean mayBeFlat() {
      return this == NORM || this == ENERGY;
    }

    boolean isRestated() {
      return compareTo(LOGARITHM) >= 0;
    }

    /** A size or a bound in the units of a norm. */
    double asNorm(double size) {
      return switch (this) {
        case LOGARITHM -> Math.exp(size);
        case DECIMAL_LOGARITHM -> Math.pow(10, size);
        case IN_TOLERANCES -> TYPICAL_TOLERANCE * size;
        default -> size;
      };
    }

    /** The slope of that, or about as much. */
    double slopeAt(double norm) {
      if (this == IN_TOLERANCES) return TYPICAL_TOLERANCE;
      return isRestated() ? norm : 1;
    }

    static Form of(int ordinal) {
      return ALL[ordinal];
    }
  }

  /** A larger bound may be one of the problem's own numbers. */
  public static final double LARGEST_TOLERANCE = 1.1e-3;

  // An iteration that shrinks its size by this has shrunk the error of its slopes as much.
  private static final double PROGRESS = 1e-3;
  // How far a slope that has converged may lie above the tolerance.
  private static final double LAG = 1e2;
  private static final double TYPICAL_TOLERANCE = 1e-4;
  private static final double FAR_OFF = 1e9;

  private final boolean isWide;
  // The size at this solve's first test and at its last; negative before those.
  private double first = -1;
  private double last = -1;

  /** The slope that a size may have, in units, for a relative change of 1 in an input. */
  double allowance = 1;

  Form form;
  // How many solves have taken steps.
  private long solves;

  /** An active norm has ended a solve with no slope at all, as where its components are zero. */
  boolean hasEndedAtZero;

  Convergence(boolean isWide) {
    this.isWide = isWide;
  }

  /** Such a norm cannot be judged. It is let pass only if the iteration takes steps elsewhere. */
  boolean isInDoubt() {
    return hasEndedAtZero && allowance == 1;
  }

  /** Notes a test, and tells whether it ends a solve early. */
  boolean endsEarly(double size, double bound) {
    if (!(size <= bound)) {
      // The first pass may compare an energy with any number that is far off.
      if (form == Form.ENERGY && first < 0 && size >= FAR_OFF) return false;
      // The slopes get no further in passes that only stir rounding.
      boolean stirs = first > 0 && first < 1e30 && hasFallenAtOnce(size, isWide ? 1e-13 : 1e-6);
      if (!stirs) last = size;
      if (first <= 0) first = size;
      return false;
    }
    double far = PROGRESS * first;
    boolean isSudden = form == Form.NORM && hasFallenAtOnce(size, isWide ? 1e-6 : 1e-4);
    boolean isEarly = size >= far || isSudden;
    if (last >= 0) allowance = Math.max(allowance, LAG);
    if (bound > 0) allowance = Math.max(allowance, far / unit(bound));
    if (!isEarly) ++solves;
    first = -1;
    last = -1;
    return isEarly && size >= 0 && bound <= LARGEST_TOLERANCE;
  }

  private boolean hasFallenAtOnce(double size, double share) {
    return last >= PROGRESS * first && size <= share * last;
  }

  /**
   * A norm may be a squared one, whose slope shrinks with its root. Of many solves for one number,
   * a few end early by chance, though hardly within a double's rounding; so each adds a unit.
   */
  double unit(double size, double bound) {
    if (form == Form.NORM) return unit(bound) * Math.sqrt(size / bound);
    boolean hasVanished = isWide && size <= Math.min(1e-14, 1e-4 * bound);
    return unit(bound) * (form != Form.ELEMENTS && !hasVanished ? solves + 1 : 1);
  }

  /** A tolerance near the last digit leaves no room for a slope's rounding. */
  private double unit(double bound) {
    return Math.min(Math.max(LAG * bound, isWide ? 1e-10 : 1e-4), LAG * LAG * LAG * bound);
  }
}

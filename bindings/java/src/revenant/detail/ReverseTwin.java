package revenant.detail;

import java.util.Arrays;
import java.util.function.Supplier;
import revenant.RevenantException;

/** Undoes one step. The records on the tape are the path taken, so it has no control flow. */
public abstract class ReverseTwin {
  /** A step's number on the tape, and the place of its remembered values. */
  public record Site(int number, int firstRemembered) {}

  private static final int MOST_STEPS = 1 << (Integer.SIZE - ValueStack.FLAG_BITS);

  private static ReverseTwin[] byStep = new ReverseTwin[256];
  private static int nextStep;
  private static int nextRemembered;

  static {
    for (; nextStep < Transfers.STEPS; ++nextStep) byStep[nextStep] = new Transfers();
  }

  /** Few sweeps are tilted, so a step's code for those is written when the first needs it. */
  private static final class Tilted extends ReverseTwin {
    private final Supplier<ReverseTwin> writer;
    private volatile ReverseTwin written;

    Tilted(Supplier<ReverseTwin> writer) {
      this.writer = writer;
    }

    @Override
    public int undo(long[] words, int top, Sweep sweep, int successors) {
      if (written == null) written = writer.get();
      return written.undo(words, top, sweep, successors);
    }
  }

  private ReverseTwin tilted = this;

  protected ReverseTwin() {}

  public static synchronized Site reserve(int remembered) {
    if (nextStep == MOST_STEPS) {
      throw new RevenantException("this JVM has differentiated too much code: start another");
    }
    if (nextStep == byStep.length) byStep = Arrays.copyOf(byStep, 2 * nextStep);
    nextRemembered += remembered;
    return new Site(nextStep++, nextRemembered - remembered);
  }

  public static synchronized void register(ReverseTwin twin, int number) {
    byStep[number] = twin;
  }

  public static synchronized void registerTilted(Supplier<ReverseTwin> writer, int number) {
    byStep[number].tilted = new Tilted(writer);
  }

  static synchronized ReverseTwin[] tiltedByStep() {
    return Arrays.stream(byStep)
        .map(twin -> twin != null ? twin.tilted : null)
        .toArray(ReverseTwin[]::new);
  }

  static synchronized ReverseTwin[] byStep() {
    return byStep;
  }

  /** For a step that is taken in batches. */
  protected void takeBatch(long[] words, int top, Task task) {
    throw new AssertionError("this step is never put off");
  }

  /**
   * Undoes the record that ends at {@code top}, and gives the new top. It may go on to call up to
   * {@code successors} more twins: from there the JIT can predict which, and from one loop not.
   */
  public abstract int undo(long[] words, int top, Sweep sweep, int successors);
}

package revenant.detail;

import java.util.Arrays;

/**
 * One reverse sweep. It reads the tape without consuming it, and touches no user's object.
 *
 * <p>A chunk comes back, from its marker, when a step first names it. Its adjoints are released
 * when the sweep leaves the segment in which it was born.
 */
public final class Sweep {
  private static final int SUCCESSORS = 14;
  private static final int PAGE_BITS = 8;
  private static final int PAGE_MASK = (1 << PAGE_BITS) - 1;
  private static final double[][] EMPTY_PAGE = new double[1 << PAGE_BITS][];

  Shortcuts.Seeds seeds = Shortcuts.NO_SEEDS;
  StepSizes.Filter stepSizes = StepSizes.KEEP;
  boolean isShaken;
  boolean hasMetInfinity;
  /** These two are null unless it is tilted. */
  Tilt tilt;

  Infinities infinities;

  private final long[] words = new long[ValueStack.SEGMENT_WORDS];
  private ReverseTwin[] twins = ReverseTwin.byStep();
  private final Recording recording;
  private final long[] remembered;
  private final double[] frames;
  private final double[][][] planes;
  private int nextSerial;

  Sweep(Recording recording, long[] remembered, int frameCells, int nextSerial) {
    this.recording = recording;
    this.remembered = remembered.clone();
    this.nextSerial = nextSerial;
    frames = new double[frameCells];
    planes = new double[(nextSerial >>> PAGE_BITS) + 1][][];
    Arrays.fill(planes, EMPTY_PAGE);
    store(Chunk.FRAMES, frames);
    recording.beginReverse();
  }

  public static long[] remembered(Sweep sweep) {
    return sweep.remembered;
  }

  public static void restoreRemembered(int at, int first, int count, Sweep sweep) {
    for (int k = 0; k < count; ++k) sweep.remembered[first + k] = sweep.words[at + k];
  }

  public static double[] frames(Sweep sweep) {
    return sweep.frames;
  }

  public static ReverseTwin twinOf(long header, Sweep sweep) {
    return sweep.twins[ValueStack.stepOf(header)];
  }

  /** The adjoints of a chunk's cells. */
  public static double[] rebase(int serial, Sweep sweep) {
    double[] plane = sweep.planes[serial >>> PAGE_BITS][serial & PAGE_MASK];
    return plane != null ? plane : sweep.undoDeath(serial);
  }

  void tilt(Tilt how, Infinities known) {
    tilt = how;
    infinities = known;
    twins = ReverseTwin.tiltedByStep();
  }

  void run() {
    while (recording.popWords(words, 1)) {
      undoBirths(ValueStack.high(words[0]));
      int top = (int) words[0];
      recording.popWords(words, top);
      while (top > 0) top = twinOf(words[top - 1], this).undo(words, top, this, SUCCESSORS);
    }
  }

  private double[] undoDeath(int serial) {
    return store(serial, new double[(int) recording.stateOf(serial, nextSerial)[0]]);
  }

  private double[] store(int serial, double[] plane) {
    int page = serial >>> PAGE_BITS;
    if (planes[page] == EMPTY_PAGE) planes[page] = EMPTY_PAGE.clone();
    return planes[page][serial & PAGE_MASK] = plane;
  }

  private void undoBirths(int firstUnborn) {
    while (nextSerial > firstUnborn) {
      int page = --nextSerial >>> PAGE_BITS;
      if (planes[page] == EMPTY_PAGE) continue;
      planes[page][nextSerial & PAGE_MASK] = null;
      if ((nextSerial & PAGE_MASK) == 0) planes[page] = EMPTY_PAGE;
    }
  }
}

package revenant.detail;

import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import revenant.RevenantException;
import revenant.transform.Coverage;

/** One call of a function: with its tangent, or recorded for any number of reverse sweeps. */
public final class Run implements AutoCloseable {
  private static final Callee FUNCTION =
      Callee.of(ToDoubleFunction.class.getName(), "applyAsDouble", "(Ljava/lang/Object;)D", false);
  // Touching a fresh page costs more than filling it.
  private static final AtomicReference<Recording> SPARE = new AtomicReference<>();
  private static final long PASSIVE = -1;

  private final double[] inputs;
  private final double[] direction;
  private final Recording recording;
  private Task task;
  private int inputSerial;
  private int nextSerial;
  private long[] outputs;
  private double[] outputValues;
  private double slope;

  private Run(double[] x, double[] direction, Recording recording) {
    inputs = x.clone();
    this.direction = direction;
    this.recording = recording;
  }

  public static Run recorded(double[] x) {
    Recording spare = SPARE.getAndSet(null);
    return new Run(x, null, spare != null ? spare : new Recording());
  }

  public static Run tangent(double[] x, double[] direction) {
    return new Run(x, direction, null);
  }

  public static void releaseMemory() {
    keep(null);
    IdentityTable.forgetTheDead();
  }

  public double number(ToDoubleFunction<double[]> f) {
    return forwardSweep(
        f,
        () -> {
          int cell = task.top;
          Calls.offer(FUNCTION, f, cell, task);
          double value = f.applyAsDouble(inputs);
          if (!task.returned) throw Coverage.notTransformed(f.getClass());
          boolean isActive = task.frames.activity[cell] != 0;
          outputs = new long[] {isActive ? task.frames.pseudoAddress(cell) : PASSIVE};
          outputValues = new double[] {value};
          slope = isActive ? task.frames.tangents[cell] : 0;
          return value;
        });
  }

  public double[] array(Function<double[], double[]> f) {
    return forwardSweep(
        f,
        () -> {
          double[] values = f.apply(inputs);
          if (values == null) throw new RevenantException("f returned null: return an array");
          Chunk chunk = IdentityTable.chunkOf(values);
          outputs = new long[values.length];
          for (int k = 0; k < values.length; ++k) {
            boolean isActive = Memory.isOwnElseNotice(Memory.activeIn(chunk, k, 1), task);
            outputs[k] = isActive ? chunk.pseudoAddress(k) : PASSIVE;
          }
          outputValues = values.clone();
          return values.clone();
        });
  }

  public double slope() {
    return slope;
  }

  public double[] gradient(int output) {
    long seeded = outputs[output];
    if (seeded == PASSIVE) return new double[inputs.length];
    Sweep sweep = newSweep();
    double[] gradient = sweepFromOutput(seeded, sweep);
    task.stepSizes.judge(
        outputValues[output],
        gradient,
        task.shortcuts.inputSizes,
        filter -> sweepFromOutput(seeded, newSweep(filter)),
        filter -> inputAdjointsAfter(newSweep(filter)));
    task.shaking.judge(
        outputValues[output],
        gradient,
        task.shortcuts.inputSizes,
        () -> {
          Sweep shaken = newSweep();
          shaken.isShaken = true;
          return sweepFromOutput(seeded, shaken);
        });
    if (!sweep.hasMetInfinity) return gradient;
    task.infinities.judge(
        gradient,
        tilt -> {
          Sweep tilted = newSweep();
          tilted.tilt(tilt, task.infinities);
          return sweepFromOutput(seeded, tilted);
        });
    return gradient;
  }

  @Override
  public void close() {
    if (recording == null) return;
    recording.clear();
    keep(recording);
  }

  private <T> T forwardSweep(Object f, Supplier<T> call) {
    Coverage.require(f.getClass());
    task = Task.begin(recording);
    Heap heap = task.heap;
    T result;
    boolean finished = false;
    try {
      seedInputs();
      result = call.get();
      task.unseenThreads.refuseIfAnyRan();
      task.printed.doubt.ifSynchronised().ifPresent(task::fail);
      task.hashes.doubt.ifSynchronised().ifPresent(task::fail);
      if (recording != null) task.values.endSegment();
      finished = true;
    } catch (RuntimeException thrown) {
      // It may be a refusal that the user's code has wrapped.
      task.throwIfFailed();
      throw thrown;
    } finally {
      task.end();
      nextSerial = heap.nextSerial;
      heap.end(finished);
    }
    task.throwIfFailed();
    // A class may have been loaded during the run.
    Coverage.requireNoFailure();
    task.shortcuts.probe(this::sweepFrom);
    return result;
  }

  private Sweep newSweep() {
    return new Sweep(recording, task.values.remembered, task.frames.activity.length, nextSerial);
  }

  private Sweep newSweep(StepSizes.Filter stepSizes) {
    Sweep sweep = newSweep();
    sweep.stepSizes = stepSizes;
    return sweep;
  }

  private double[] sweepFromOutput(long seeded, Sweep sweep) {
    Sweep.rebase(Chunk.serialOf(seeded), sweep)[(int) seeded] = 1;
    return inputAdjointsAfter(sweep);
  }

  private double[] sweepFrom(Shortcuts.Seeds seeds) {
    Sweep sweep = newSweep();
    sweep.seeds = seeds;
    return inputAdjointsAfter(sweep);
  }

  private double[] inputAdjointsAfter(Sweep sweep) {
    sweep.run();
    return Sweep.rebase(inputSerial, sweep);
  }

  private void seedInputs() {
    task.shortcuts.setInputs(inputs, direction);
    Chunk chunk = Memory.birth(inputs, task);
    inputSerial = chunk.serial;
    for (int k = 0; k < inputs.length; ++k) {
      chunk.activity[k] = (byte) (direction == null || direction[k] != 0 ? 1 : 0);
    }
    if (direction != null) System.arraycopy(direction, 0, chunk.tangents, 0, inputs.length);
  }

  private static void keep(Recording recording) {
    Recording displaced = SPARE.getAndSet(recording);
    if (displaced != null) displaced.close();
  }
}

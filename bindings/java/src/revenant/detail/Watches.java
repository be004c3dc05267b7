package revenant.detail;

import java.util.Spliterator;
import java.util.function.DoubleConsumer;
import java.util.stream.DoubleStream;
import java.util.stream.StreamSupport;

/** Checks for code that began before a value became active, and so has no twin to follow it. */
public final class Watches {
  /** The JDK's spliterator of an array, which checks each element as it is read. */
  private static final class Elements implements Spliterator.OfDouble {
    private final double[] array;
    private final Spliterator.OfDouble source;
    private final int end;

    Elements(double[] array, Spliterator.OfDouble source, int end) {
      this.array = array;
      this.source = source;
      this.end = end;
    }

    @Override
    public boolean tryAdvance(DoubleConsumer action) {
      Task task = Task.current();
      if (task != null && estimateSize() > 0) {
        Task owner = Memory.activeIn(task.cache.entryOf(array).chunk, next(), 1);
        if (Memory.isOwnElseNotice(owner, task)) Refusals.lateStream(task);
      }
      return source.tryAdvance(action);
    }

    /** A run that the action starts has ended before the next element is read. */
    @Override
    public void forEachRemaining(DoubleConsumer action) {
      if (Task.current() == null) {
        source.forEachRemaining(action);
      } else {
        Spliterator.OfDouble.super.forEachRemaining(action);
      }
    }

    @Override
    public Spliterator.OfDouble trySplit() {
      Spliterator.OfDouble front = source.trySplit();
      return front == null ? null : new Elements(array, front, next());
    }

    @Override
    public long estimateSize() {
      return source.estimateSize();
    }

    @Override
    public int characteristics() {
      return source.characteristics();
    }

    private int next() {
      return end - (int) estimateSize();
    }
  }

  private Watches() {}

  /** Wraps what the JDK made from an array, up to {@code end}, or to its length if that is -1. */
  public static Spliterator.OfDouble spliterator(Spliterator.OfDouble made, Object array, int end) {
    var elements = (double[]) array;
    return new Elements(elements, made, end < 0 ? elements.length : end);
  }

  public static DoubleStream stream(DoubleStream made, Object array, int end) {
    return StreamSupport.doubleStream(spliterator(made.spliterator(), array, end), false);
  }

  /** After a parser, in a twin too. The source is its first argument, or null. */
  public static void parsed(Object result, Object source) {
    Task task = Task.current();
    if (task != null) TextCalls.parsed(result, source, task);
  }

  public static void parsedNumber(double result, Object source) {
    if (Task.anyRunning) parsed(result, source);
  }

  /** After a decoder, in a twin too. */
  public static void decoded() {
    Task task = Task.current();
    if (task == null) return;
    TextCalls.decoded(task);
    Hashes.decoded(task);
  }

  // The rest are for a plain method, which cannot have begun during a run of its own thread.

  static boolean isNeeded() {
    return Task.anyRunning;
  }

  public static void element(Object array, int index) {
    if (Task.anyRunning) cells(array, index, 1);
  }

  /** An array or a box that is given to the JDK. */
  public static void whole(Object holder) {
    if (Task.anyRunning) cells(holder, 0, Integer.MAX_VALUE);
  }

  /** What is given to reflection, or to a method that has no twin. */
  public static void reachable(Object root) {
    Task task = Task.current();
    if (task == null) return;
    Exposure.reachesActive(root, task);
    for (Task run : Task.RUNNING) {
      if (EscapedText.escapesThrough(root, run)) Refusals.doubtText(run);
    }
  }

  /** What the JDK is to turn into text. */
  public static void printed(Object root) {
    Task task = Task.current();
    if (task != null) TextCalls.print(root, task);
  }

  static void field(Layout layout, int cell, Object holder) {
    if (Task.current() == null || (holder == null && !layout.isStatic())) return;
    Memory.noticeOtherRun(layout.chunkOf(holder), layout.offsetOf(holder) + cell, 1);
  }

  private static void cells(Object holder, int first, int count) {
    if (Task.current() != null) Memory.noticeOtherRun(IdentityTable.chunkOf(holder), first, count);
  }
}

package revenant.detail;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import revenant.RevenantException;

/**
 * What the twins on one thread share. While any run is going, every thread runs twins: one with no
 * run of its own has nothing active, and only notices if it uses another's active value.
 */
public final class Task {
  /** The tasks that have a run. */
  static final List<Task> RUNNING = new CopyOnWriteArrayList<>();

  private static final ThreadLocal<Task> OF_THREAD = ThreadLocal.withInitial(Task::new);
  // Not volatile, so that plain loops can hoist the test. A thread that is handed work by a run has
  // synchronised with it, and so sees these.
  static boolean anyRunning;
  private static Task latest;

  final ValueStack values = new ValueStack(this);
  final Batch batch = new Batch();
  final IdentityTable.Cache cache = new IdentityTable.Cache();
  final Chunk frames = new Chunk(null, Chunk.FRAMES, 2 * Frames.ARGUMENT_CELLS, true);
  /** The classes whose static numbers have been active in this run. */
  final List<Layout> statics = new CopyOnWriteArrayList<>();
  /** The primitive arguments of the latest call that may have a rule. */
  final double[] arguments = new double[Frames.ARGUMENT_CELLS];

  final Printed printed = new Printed();
  final Hashes hashes = new Hashes();
  final Thread thread = Thread.currentThread();

  /** Null unless this thread has a run. */
  Heap heap;
  /** Likewise. */
  UnseenThreads unseenThreads;
  /** Those of its latest run. */
  Shortcuts shortcuts;
  /** Likewise. */
  Infinities infinities;
  /** Likewise. */
  StepSizes stepSizes;
  /** Likewise. */
  Shaking shaking;

  /** The base of the next frame. */
  int top;

  boolean isTangent;
  /** True inside a method that is passive or has a rule. */
  boolean suspended;

  /** Whether the run has made a Double or a Float that is active. */
  boolean hasActiveBoxes;

  /** Whether the run has started a thread, handed one work, or waited for one. */
  volatile boolean sharesWork;

  /** A bit for each answer by which the call in progress would end a loop. */
  int endingAnswers;

  // The call in progress. Calls has the protocol.
  int offeredSignature;
  Object offeredReceiver;
  boolean returned;
  /** The method that has just run without its twin, because it is passive or has a rule. */
  Callee declared;

  private boolean suspendedBeforeRun;
  private int topBeforeRun;
  private volatile RevenantException failure;

  private Task() {}

  /** The task to run a twin with, or null to run the plain method. */
  public static Task current() {
    return anyRunning ? unlessSuspended() : null;
  }

  public static boolean isTangent(Task task) {
    return task.isTangent;
  }

  public static Object run(Task task) {
    return task.heap;
  }

  private static Task unlessSuspended() {
    Task task = latest;
    if (task == null || task.thread != Thread.currentThread()) task = OF_THREAD.get();
    return task.suspended ? null : task;
  }

  /** Starts a run on this thread: a tangent, if there is no recording. */
  static synchronized Task begin(Recording recording) {
    Task task = OF_THREAD.get();
    if (task.hasRun()) {
      throw task.fail(
          new RevenantException(
              "cannot differentiate inside a differentiated function: take the inner derivative"
                  + " outside"));
    }
    NativeLibrary.load();
    JniWatch.setWatching(true);
    task.heap = new Heap(task, recording);
    task.unseenThreads = new UnseenThreads(task);
    task.shortcuts = new Shortcuts();
    task.infinities = new Infinities();
    task.stepSizes = new StepSizes();
    task.shaking = new Shaking();
    task.values.attach(recording);
    task.isTangent = recording == null;
    task.failure = null;
    task.suspendedBeforeRun = task.suspended;
    task.topBeforeRun = task.top;
    task.suspended = task.returned = task.sharesWork = task.hasActiveBoxes = false;
    // Another thread may have added a number just as the last run ended.
    task.printed.clear();
    task.hashes.clear();
    RUNNING.add(task);
    latest = task;
    anyRunning = true;
    return task;
  }

  void end() {
    heap = null;
    unseenThreads = null;
    Batch.setTop(0, this);
    values.attach(null);
    statics.clear();
    suspended = suspendedBeforeRun;
    top = topBeforeRun;
    offeredReceiver = declared = null;
    offeredSignature = endingAnswers = 0;
    returned = false;
    printed.clear();
    hashes.clear();
    synchronized (Task.class) {
      RUNNING.remove(this);
      if (!RUNNING.isEmpty()) return;
      JniWatch.setWatching(false);
      anyRunning = false;
      latest = null;
    }
  }

  boolean hasRun() {
    return heap != null;
  }

  /** A thread that only might use a run's values counts against it only if this holds. */
  boolean mayWorkFor(Task run) {
    return run == this || (run.sharesWork && !hasRun());
  }

  /** The failure outlasts the exception, which the user's code may catch. */
  RevenantException fail(RevenantException cause) {
    if (failure == null) failure = cause;
    return cause;
  }

  void throwIfFailed() {
    if (failure != null) throw failure;
  }
}

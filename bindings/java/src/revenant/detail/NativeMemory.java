package revenant.detail;

import java.lang.ref.Cleaner;
import java.util.ArrayList;
import java.util.function.LongConsumer;
import revenant.RevenantException;

/**
 * Owns a native object, until it is closed or collected. Native methods that use the object must
 * not be static: their receiver keeps it alive during the call.
 */
abstract class NativeMemory implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final Cleaner.Cleanable cleanable;
  private long handle;

  NativeMemory(long handle, LongConsumer destroy) {
    this.handle = handle;
    cleanable = CLEANER.register(this, () -> destroy.accept(handle));
  }

  final long handle() {
    if (handle == 0) throw new RevenantException("the tape was closed while it was in use");
    return handle;
  }

  @Override
  public void close() {
    handle = 0;
    cleanable.clean();
  }

  /** Whether this is the task of our own cleaner's thread. */
  static boolean isCleanedBy(Object task) {
    var held = new ArrayList<Object>();
    References.forEach(Cleaner.class, CLEANER, held::add);
    return held.contains(task);
  }
}

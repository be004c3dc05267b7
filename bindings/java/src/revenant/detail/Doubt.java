package revenant.detail;

import java.util.Optional;
import java.util.function.Supplier;
import revenant.RevenantException;

/**
 * A refusal for what another thread did with something that a run let out. It counts only if the
 * run has since synchronised, and so may have taken that thread's result.
 */
final class Doubt {
  private volatile boolean hasSynchronised;
  private volatile RevenantException refusal;

  boolean hasSynchronised() {
    return hasSynchronised;
  }

  void noteSynchronisation() {
    if (!hasSynchronised) hasSynchronised = true;
  }

  /** The first is kept. The supplier gives null for a place that is passive. */
  void raise(Supplier<RevenantException> describe) {
    if (refusal != null) return;
    RevenantException described = describe.get();
    if (described != null) refusal = described;
  }

  Optional<RevenantException> ifSynchronised() {
    return Optional.ofNullable(hasSynchronised ? refusal : null);
  }

  void clear() {
    hasSynchronised = false;
    refusal = null;
  }
}

package revenant.transform.emit;

import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Synchronisation;
import revenant.transform.Code;

/**
 * Emits a twin's table of handlers. Those that compilers make for finally and synchronized cover
 * themselves, so an added call that overflowed the stack there would be repeated for ever.
 */
final class HandlerWriter {
  /** Where a handler leaves its monitor, after the added calls have ended in one way or another. */
  private record Release(Label label, AbstractInsnNode exit) {}

  private final MethodNode method;
  private final Code code;
  /** By the frame with which the handler begins. */
  private final Map<AbstractInsnNode, Release> releases = new HashMap<>();

  HandlerWriter(MethodNode method, Code code) {
    this.method = method;
    this.code = code;
  }

  void writeTable() {
    InsnList instructions = method.instructions;
    for (TryCatchBlockNode block : method.tryCatchBlocks) {
      int handler = instructions.indexOf(block.handler);
      boolean coversItself =
          instructions.indexOf(block.start) <= handler && handler < instructions.indexOf(block.end);
      if (coversItself && block.type == null) {
        split(block);
      } else {
        block.accept(code);
      }
    }
  }

  /** Call after the calls that begin a handler, with the twin's form of its frame. */
  void continueAt(FrameNode frame, FrameNode inTwin) {
    Release release = releases.get(frame);
    if (release == null) return;
    if (release.exit.getPrevious() instanceof VarInsnNode monitor) {
      monitor.accept(code);
    } else {
      code.aconst(null);
    }
    code.runtime(Synchronisation.class, "unlock");
    code.athrow();
    code.mark(release.label);
    inTwin.accept(code);
  }

  /** Whether the instruction leaves a monitor, and has had its check already. */
  boolean hasChecked(AbstractInsnNode instruction) {
    return releases.values().stream().anyMatch(release -> release.exit == instruction);
  }

  private void split(TryCatchBlockNode block) {
    Label handler = block.handler.getLabel();
    if (block.start != block.handler) {
      code.visitTryCatchBlock(block.start.getLabel(), handler, handler, null);
    }
    AbstractInsnNode frame = block.handler;
    while (!(frame instanceof FrameNode)) frame = frame.getNext();
    for (AbstractInsnNode at = frame; at != block.end; at = at.getNext()) {
      if (at.getOpcode() != Opcodes.MONITOREXIT) continue;
      releases.putIfAbsent(frame, new Release(new Label(), at));
      code.visitTryCatchBlock(handler, block.end.getLabel(), releases.get(frame).label, null);
      return;
    }
  }
}

package revenant.transform.prepare;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;

/** The instructions from one index to another, with both. */
record Stretch(InsnList code, int first, int last) {
  /** The innermost first. */
  static List<Stretch> loopsAround(AbstractInsnNode inside, InsnList code) {
    var ends = new HashMap<Integer, Integer>();
    for (AbstractInsnNode node = inside; node != null; node = node.getNext()) {
      if (node instanceof JumpInsnNode back && code.indexOf(back.label) <= code.indexOf(inside)) {
        ends.put(code.indexOf(back.label), code.indexOf(node));
      }
    }
    return ends.entrySet().stream()
        .map(loop -> new Stretch(code, loop.getKey(), loop.getValue()))
        .sorted(Comparator.comparingInt(loop -> -loop.first))
        .toList();
  }

  /** Compilers put the first side before the jump's target, and any other right after that. */
  static Stretch decidedBy(JumpInsnNode jump, InsnList code) {
    int first = code.indexOf(jump) + 1;
    int last = code.indexOf(jump.label);
    AbstractInsnNode end = jump.label;
    while (end != null && end.getOpcode() < 0) end = end.getPrevious();
    if (last >= first && end.getOpcode() == Opcodes.GOTO) {
      last = Math.max(last, code.indexOf(((JumpInsnNode) end).label));
    }
    // Where a side goes straight on to the next pass, the rest of this one is the other.
    boolean goesRound =
        last < first || (end.getOpcode() == Opcodes.GOTO && last == code.indexOf(jump.label));
    List<Stretch> loops = goesRound ? loopsAround(jump, code) : List.of();
    return new Stretch(code, first, loops.isEmpty() ? last : Math.max(last, loops.get(0).last));
  }

  /**
   * The equal side of a test, and then the other. After one that returns or goes on to the next
   * pass, all the rest is the second. Empty for a test that jumps back.
   */
  static List<Stretch> sidesOf(ZeroTest test, InsnList code) {
    JumpInsnNode jump = test.jump();
    var first = new Stretch(code, code.indexOf(jump) + 1, code.indexOf(jump.label) - 1);
    if (first.last < first.first) return List.of();
    AbstractInsnNode last = jump.label;
    while (last.getOpcode() < 0) last = last.getPrevious();
    boolean goesOn = last.getOpcode() == Opcodes.GOTO;
    int end = first.last + 1;
    if (goesOn && code.indexOf(((JumpInsnNode) last).label) > end) {
      end = code.indexOf(((JumpInsnNode) last).label);
    } else if (leaves(last) && !(goesOn && test.jumpsIfEqual())) {
      end = code.size();
    }
    var second = new Stretch(code, first.last + 1, end - 1);
    return test.jumpsIfEqual() ? List.of(second, first) : List.of(first, second);
  }

  static boolean leaves(AbstractInsnNode node) {
    int opcode = node.getOpcode();
    return opcode == Opcodes.GOTO || (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN);
  }

  boolean contains(AbstractInsnNode node) {
    return node != null && code.indexOf(node) >= first && code.indexOf(node) <= last;
  }

  Stream<AbstractInsnNode> nodes() {
    return IntStream.rangeClosed(first, last).mapToObj(code::get);
  }
}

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

  boolean contains(AbstractInsnNode node) {
    return node != null && code.indexOf(node) >= first && code.indexOf(node) <= last;
  }

  Stream<AbstractInsnNode> nodes() {
    return IntStream.rangeClosed(first, last).mapToObj(code::get);
  }
}

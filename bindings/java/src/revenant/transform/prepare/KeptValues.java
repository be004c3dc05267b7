package revenant.transform.prepare;

import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;

/**
 * A side that only gives a <i>kept</i> number, from a field or an array, as a cache does.
 * A rehearsal can only make that number up, and then sees a jump.
 */
record KeptValues(InsnList code, Sources sources) implements Opcodes {
  private static final Set<Integer> FIND_PLACE = Set.of(AALOAD, IALOAD, IADD, ISUB, IMUL);
  private static final Set<Integer> GIVE = Set.of(DRETURN, DSTORE, GOTO);

  boolean isGivenAt(AbstractInsnNode start) {
    boolean isKept = false;
    for (AbstractInsnNode node = start; ; node = node.getNext()) {
      int opcode = node.getOpcode();
      // It may fall through to where the sides join.
      if (GIVE.contains(opcode) || (isKept && node.getType() == AbstractInsnNode.FRAME)) {
        return isKept;
      }
      if (opcode < 0) continue;
      boolean readsField = opcode == GETFIELD || opcode == GETSTATIC;
      isKept = readsField ? ((FieldInsnNode) node).desc.equals("D") : opcode == DALOAD;
      if (!isKept && !readsField && opcode > ALOAD && !FIND_PLACE.contains(opcode)) return false;
    }
  }

  /** Otherwise the test chooses between the number and a default. */
  boolean isComputedWithAfter(ZeroTest test, AbstractInsnNode number) {
    Set<Sum.Term> terms = Sum.of(number, sources).signs().keySet();
    return new Stretch(code, code.indexOf(test.jump()), code.size() - 1)
        .nodes()
        .filter(KeptValues::computes)
        .flatMap(node -> sources.of(node).stream().flatMap(Set::stream))
        .flatMap(operand -> Sum.of(operand, sources).signs().keySet().stream())
        .anyMatch(terms::contains);
  }

  private static boolean computes(AbstractInsnNode node) {
    return (node.getOpcode() >= IADD && node.getOpcode() <= DNEG)
        || (node instanceof MethodInsnNode call && call.desc.endsWith(")D"));
  }

  /** As in {@code if (distance(x, last) < 1e-12) return known}. A norm has no slope at zero. */
  boolean isFoundByNorm(ZeroTest test) {
    Double bound = Sum.valueOf(sources.only(test.comparison(), 1));
    AbstractInsnNode size = sources.only(test.comparison(), 0);
    return bound != null
        && test.absolute() == null
        && (test.isExact() ? bound == 0 : bound > 0)
        && bound <= ZeroTest.largestTolerance(test.comparison())
        && ZeroTest.mayBeNorm(size, sources)
        && Iterations.endAt(test.comparison(), code) == null
        && isGivenAt(test.equalSide());
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/** In {@code y = sin(x) / x; if (Double.isNaN(y)) y = 1}, the test is a patch for x of zero. */
final class Quotients implements Opcodes {
  private static final Set<Integer> PASS_ON = Set.of(DLOAD, DSTORE, DADD, DSUB, DMUL, DDIV, DNEG);

  private Quotients() {}

  static boolean isTest(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.equals("java/lang/Double")
        && (call.name + call.desc).matches("is(NaN|Infinite|Finite)[(]D[)]Z")
        && call.getNext() instanceof JumpInsnNode;
  }

  /** The divisions. A check that throws replaces none. */
  static List<AbstractInsnNode> replacedAfter(AbstractInsnNode test, Sources sources) {
    var jump = (JumpInsnNode) test.getNext();
    AbstractInsnNode tested = sources.only(test, 0);
    if (tested == null || Outcomes.failsAt(jump.label) || Outcomes.failsAt(jump.getNext())) {
      return List.of();
    }
    return sources.sliceOf(tested, each -> PASS_ON.contains(each.getOpcode())).stream()
        .filter(each -> each.getOpcode() == DDIV)
        .toList();
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * {@code if (scale == 0)}, after a loop has summed absolute values, skips the work on all of them.
 * The sum has no slope there, so theirs are judged by a weighted sum.
 */
record ZeroSums(Sources sources) implements Opcodes {
  record Report(AbstractInsnNode comparison, List<AbstractInsnNode> sizes, String place) {
    void insert(MethodNode method) {
      int sum = Code.addLocals(method, List.of(DOUBLE));
      method.instructions.insert(clear(new MethodNode(), sum));
      for (AbstractInsnNode size : sizes) {
        var code = new MethodNode();
        code.visitInsn(DUP2);
        Gathering.loadEarlier(code, sum);
        code.visitInsn(DADD);
        code.visitVarInsn(DSTORE, sum);
        method.instructions.insertBefore(size, code.instructions);
      }
      // The tested number lies under its zero.
      var code = new MethodNode();
      code.visitInsn(DUP2);
      code.visitVarInsn(DLOAD, sum);
      List.of(DUP2_X2, POP2, DCONST_0, DCMPG, ICONST_0).forEach(code::visitInsn);
      Mark.callShortcut(code, ShortcutKind.TERM, Widening.isWide(comparison), place);
      method.instructions.insertBefore(comparison.getPrevious(), clear(code, sum));
    }

    private static InsnList clear(MethodNode code, int sum) {
      code.visitInsn(DCONST_0);
      code.visitVarInsn(DSTORE, sum);
      return code.instructions;
    }
  }

  /** Null for any other test. */
  Report reportOf(ZeroTest test, String place) {
    AbstractInsnNode tested = sources.only(test.comparison(), 0);
    if (!test.isExact()
        || test.comparison().getPrevious().getOpcode() != DCONST_0
        || tested == null
        || Outcomes.failsAt(test.equalSide())) {
      return null;
    }
    Set<AbstractInsnNode> sums =
        sources.sliceOf(tested, each -> Set.of(DLOAD, DSTORE, DADD).contains(each.getOpcode()));
    List<AbstractInsnNode> terms =
        sums.stream()
            .flatMap(each -> sources.of(each).stream().flatMap(Set::stream))
            .filter(each -> !sums.contains(each) && each.getOpcode() != DCONST_0)
            .toList();
    boolean isOfSizes =
        sums.stream().anyMatch(each -> each.getOpcode() == DADD)
            && !terms.isEmpty()
            && terms.stream().allMatch(each -> SpecialCases.isMath(each, Set.of("abs")));
    return isOfSizes ? new Report(test.comparison(), terms, place) : null;
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;

/**
 * A smooth function may be put together from its size and its sign, as a quaternion's parts are by
 * {@code copySign(sqrt(1 + a - b - c), d - e)}. Where both are zero, neither has its slope.
 */
record SignedRoots(InsnList code, Formulas formulas) implements Opcodes {
  static boolean mayGiveSign(AbstractInsnNode node) {
    return SpecialCases.isMath(node, Set.of("copySign", "signum", "cbrt"));
  }

  /** For such a call, or a comparison with 0. Null unless it gives a root its sign. */
  Consumer<MethodNode> reportOf(AbstractInsnNode step, String place) {
    List<AbstractInsnNode> operands = formulas.operandsOf(step);
    AbstractInsnNode signer;
    var sizes = new ArrayList<AbstractInsnNode>();
    AbstractInsnNode at = step;
    if (formulas.is(step, Set.of("cbrt"))) return reportOfCube(step, place);
    if (!operands.isEmpty()) {
      signer = operands.get(operands.size() - 1);
      if (operands.size() == 2) sizes.add(operands.get(0));
      for (AbstractInsnNode product : formulas.sources.usersOf(step)) {
        if (!formulas.is(product, DMUL)) continue;
        formulas.operandsOf(product).stream().filter(each -> each != step).forEach(sizes::add);
        at = product;
      }
    } else if (Kinks.isOrdering(step) && step.getPrevious().getOpcode() == DCONST_0) {
      signer = formulas.sources.only(step, 0);
      // The root must have been made by then.
      Stretch.decidedBy((JumpInsnNode) step.getNext(), code)
          .nodes()
          .filter(each -> formulas.is(each, DNEG))
          .map(each -> formulas.meaningOf(formulas.operandsOf(each).get(0)))
          .filter(each -> code.indexOf(each) < code.indexOf(step))
          .forEach(sizes::add);
    } else {
      return null;
    }
    sizes.removeIf(each -> signer == null || !isRoot(each, signer, 0));
    AbstractInsnNode before = at;
    return sizes.isEmpty() ? null : method -> report(sizes.get(0), signer, before, place);
  }

  /** The root of a cube has the sign of what was cubed. */
  private Consumer<MethodNode> reportOfCube(AbstractInsnNode root, String place) {
    AbstractInsnNode volume = formulas.operandsOf(root).get(0);
    List<AbstractInsnNode> cubed =
        formulas.stepsOf(volume).stream().flatMap(this::cubedBy).toList();
    return cubed.isEmpty()
        ? null
        : method -> cubed.forEach(each -> report(volume, each, root, place));
  }

  private Stream<AbstractInsnNode> cubedBy(AbstractInsnNode step) {
    if (formulas.is(step, Set.of("pow"))) {
      List<AbstractInsnNode> both = formulas.operandsOf(step);
      return Double.valueOf(3).equals(formulas.valueOf(both.get(1)))
          ? Stream.of(both.get(0))
          : Stream.empty();
    }
    List<AbstractInsnNode> factors = formulas.factorsOf(step);
    return factors.stream()
        .filter(one -> factors.stream().filter(each -> formulas.areAlike(each, one)).count() == 3)
        .limit(1);
  }

  private void report(
      AbstractInsnNode size, AbstractInsnNode signer, AbstractInsnNode before, String place) {
    var steps = new MethodNode();
    formulas.load(signer, steps);
    for (AbstractInsnNode each : List.of(signer, size)) {
      formulas.load(each, steps);
      Mark.compareWithZero(steps);
    }
    Mark.callShortcut(steps, ShortcutKind.SIGNED_ROOT, Widening.isWide(before), place);
    code.insertBefore(before, steps.instructions);
  }

  /** Kinks agree with a sign, so a root of {@code abs(signer)} has the slope that it should. */
  private boolean isRoot(AbstractInsnNode size, AbstractInsnNode signer, int depth) {
    List<AbstractInsnNode> factors = formulas.factorsOf(size);
    if (factors.size() != 1 || depth == Formulas.DEEPEST) return false;
    AbstractInsnNode root = factors.get(0);
    List<AbstractInsnNode> operands = formulas.operandsOf(root);
    if (formulas.is(root, DDIV) || formulas.is(root, Formulas.LINEAR_AT_ZERO)) {
      return isRoot(operands.get(0), signer, depth + 1);
    }
    if (formulas.is(root, Set.of("sqrt"))) return !formulas.is(operands.get(0), Set.of("abs"));
    // As erf is P(1/2, x * x).
    boolean takesSquare =
        formulas.meaningOf(root) instanceof MethodInsnNode call
            && !call.owner.endsWith("Math")
            && operands.stream()
                .anyMatch(
                    each ->
                        formulas.isSquare(each)
                            && formulas.areAlike(formulas.operandsOf(each).get(0), signer));
    return takesSquare || formulas.is(root, Set.of("hypot", "acos", "acosh"));
  }
}

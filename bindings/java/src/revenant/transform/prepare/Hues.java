package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;

/**
 * A <i>hue</i> is a gap between two of three numbers over their spread. Where two are equal it is
 * whole, and what finds its sector need not take the side that the spread has.
 */
record Hues(Formulas formulas) implements Opcodes {
  /** Null unless the quotient is one. */
  Consumer<MethodNode> reportOf(AbstractInsnNode quotient, String place) {
    List<AbstractInsnNode> gaps = formulas.operandsOf(quotient).stream().map(this::gapIn).toList();
    if (gaps.isEmpty() || gaps.contains(null)) return null;
    List<AbstractInsnNode> three = rivalsFor(formulas.operandsOf(gaps.get(1)).get(1));
    boolean isAcross =
        formulas.operandsOf(gaps.get(0)).stream()
            .allMatch(end -> three.stream().anyMatch(each -> formulas.areAlike(each, end)));
    // A sensor of shocks has such a quotient too, but scales a term by it.
    boolean isFactor =
        formulas.sources.usersOf(quotient).stream()
            .filter(user -> formulas.is(user, DMUL))
            .anyMatch(product -> formulas.factorsOf(product).size() > 1);
    if (three.size() != 3 || !isAcross || isFactor) return null;
    return method -> {
      var steps = new MethodNode();
      for (int k = 0; k < 3; ++k) {
        formulas.load(three.get(k), steps);
        formulas.load(three.get((k + 1) % 3), steps);
        List.of(DSUB, DUP2).forEach(steps::visitInsn);
        Mark.compareWithZero(steps);
        steps.visitInsn(ICONST_0);
        Mark.callShortcut(steps, ShortcutKind.HUE, Widening.isWide(quotient), place);
      }
      method.instructions.insertBefore(quotient, steps.instructions);
    };
  }

  /** The gap that it is a multiple of, but for a floor. Null if there is none. */
  private AbstractInsnNode gapIn(AbstractInsnNode number) {
    AbstractInsnNode floored = Powers.flooredBy(number, formulas);
    List<AbstractInsnNode> factors = formulas.factorsOf(floored != null ? floored : number);
    return factors.size() == 1 && formulas.isGap(factors.get(0)) ? factors.get(0) : null;
  }

  private List<AbstractInsnNode> rivalsFor(AbstractInsnNode least) {
    if (!formulas.is(least, Set.of("min"))) return List.of(least);
    return formulas.operandsOf(least).stream().flatMap(each -> rivalsFor(each).stream()).toList();
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * An eigensolver clears an entry that is <i>negligible</i>, or splits its matrix there. One that
 * has converged has no slope to speak of, but one that was zero from the start has. A norm that is
 * negligible beside another decides a rank in the same way.
 */
record Negligibles(InsnList code, Formulas formulas) implements Opcodes {
  /** Null for any other test. */
  Consumer<MethodNode> reportOf(ZeroTest test, String place) {
    AbstractInsnNode tested = sources().only(test.comparison(), 0);
    AbstractInsnNode bound = sources().only(test.comparison(), 1);
    if (tested == null || bound == null) return null;
    boolean isRelative = !test.isExact() && formulas.is(bound, DMUL);
    boolean isOfRank = isRelative && decidesRank(test, tested, bound);
    AbstractInsnNode entry =
        isOfRank ? tested : entrySizedBy(test.isExact() ? addedTo(bound, tested) : tested);
    if (entry == null || !(isOfRank || clears(test) || splits(test, entry))) return null;
    List<AbstractInsnNode> factors = isRelative ? formulas.operandsOf(bound) : List.of(bound);
    return method -> {
      var steps = new MethodNode();
      formulas.load(entry, steps);
      steps.visitInsn(DUP2);
      factors.forEach(each -> formulas.load(each, steps));
      if (!isRelative) steps.visitLdcInsn(test.isExact() ? 0x1p-53 : 1.0);
      Mark.loadFlag(steps, test.isWide());
      new Code(steps, Code.NO_TASK).invoke(Models.class, "unitOfResidue");
      Mark.callAllowed(steps, ShortcutKind.NEGLIGIBLE, place);
      if (isOfRank) Mark.refuseActiveZero(formulas, tested, ShortcutKind.NORM, place, steps);
      code.insertBefore(test.comparison(), steps.instructions);
    };
  }

  private Sources sources() {
    return formulas.sources;
  }

  /** As in {@code norm <= 1e-14 * largest}, unless that ends an iteration or fails a check. */
  private boolean decidesRank(ZeroTest test, AbstractInsnNode size, AbstractInsnNode bound) {
    double largest = ZeroTest.largestTolerance(test.comparison());
    return formulas.meaningOf(size) instanceof MethodInsnNode call
        && call.name.matches("(?i)sqrt|hypot|.*(norm|nrm2).*")
        && formulas.operandsOf(bound).stream()
            .map(formulas::valueOf)
            .anyMatch(factor -> factor != null && factor > 0 && factor <= largest)
        && Iterations.exitAt(test.comparison(), code) == null
        && Predicates.answerAt(test.equalSide()) == null
        && !Outcomes.failsAt(test.equalSide())
        && !Outcomes.failsAt(test.unequalSide());
  }

  /** As in {@code scale + size == scale}. */
  private AbstractInsnNode addedTo(AbstractInsnNode scale, AbstractInsnNode sum) {
    if (sum.getOpcode() != DADD) return null;
    return IntStream.range(0, 2)
        .filter(k -> sources().areSpelledAlike(sources().only(sum, k), scale))
        .mapToObj(k -> sources().of(sum).get(1 - k).iterator().next())
        .findFirst()
        .orElse(null);
  }

  /** Null unless it is the absolute value of an array's entry, or a multiple of that. */
  private AbstractInsnNode entrySizedBy(AbstractInsnNode size) {
    if (size == null) return null;
    AbstractInsnNode made = sources().definitionOf(size);
    if (made.getOpcode() == DMUL && Sum.valueOf(sources().only(made, 0)) != null) {
      return entrySizedBy(sources().only(made, 1));
    }
    if (!SpecialCases.isMath(made, Set.of("abs"))) return null;
    AbstractInsnNode number = sources().only(made, 0);
    return number != null && sources().definitionOf(number).getOpcode() == DALOAD ? number : null;
  }

  private static boolean clears(ZeroTest test) {
    AbstractInsnNode node = Outcomes.whereAllHolds(test);
    while (!Outcomes.endsCondition(node)) {
      int next = node.getNext().getOpcode();
      if (node.getOpcode() == DCONST_0 && (next == DASTORE || next == DUP2_X2)) return true;
      node = node.getNext();
    }
    return false;
  }

  /** It ends a search among the entries. */
  private boolean splits(ZeroTest test, AbstractInsnNode entry) {
    Iterations.Exit exit = Iterations.exitAt(test.comparison(), code);
    return exit != null
        && exit.isByJump() == test.jumpsIfEqual()
        && !Outcomes.failsAt(test.equalSide())
        && sources().sliceOf(entry, exit.loop()::contains).stream()
            .anyMatch(IincInsnNode.class::isInstance);
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * An eigensolver clears an entry that is <i>negligible</i>, or splits its matrix there. One that
 * has converged has no slope to speak of, but one that was zero from the start has.
 */
record Negligibles(InsnList code, Sources sources) implements Opcodes {
  private static final Set<Integer> REPEATABLE =
      Set.of(AALOAD, DALOAD, GETFIELD, GETSTATIC, IADD, ISUB, IMUL, DADD, DMUL);

  /** Its bound is the product of the last two. The steps compute each of the three again. */
  record Report(AbstractInsnNode comparison, InsnList steps, String place) {
    void insert(MethodNode method) {
      var code = new MethodNode();
      code.instructions.add(steps);
      new Code(code, Code.NO_TASK).invoke(Models.class, "unitOfResidue");
      Mark.callAllowed(code, ShortcutKind.NEGLIGIBLE, place);
      method.instructions.insertBefore(comparison, code.instructions);
    }
  }

  /** Null for any other test. */
  Report reportOf(ZeroTest test, String place) {
    AbstractInsnNode at = test.comparison();
    AbstractInsnNode size = sources.only(at, 0);
    AbstractInsnNode bound = sources.only(at, 1);
    if (!test.isWide() || size == null || bound == null) return null;
    List<AbstractInsnNode> factors;
    if (test.isExact()) {
      size = addedTo(bound, size);
      factors = List.of(new LdcInsnNode(0x1p-53), bound);
    } else if (bound.getOpcode() == DMUL && operandsOf(bound).size() == 2) {
      factors = operandsOf(bound);
    } else {
      factors = List.of(bound, new InsnNode(DCONST_1));
    }
    AbstractInsnNode entry = entrySizedBy(size);
    if (entry == null || !(clears(test) || splits(test, entry))) return null;
    var steps = new InsnList();
    boolean isAtHand =
        List.of(entry, entry, factors.get(0), factors.get(1)).stream()
            .allMatch(each -> repeat(each, at, steps));
    return isAtHand ? new Report(at, steps, place) : null;
  }

  /** As in {@code scale + size == scale}. */
  private AbstractInsnNode addedTo(AbstractInsnNode scale, AbstractInsnNode sum) {
    if (sum.getOpcode() != DADD) return null;
    return IntStream.range(0, 2)
        .filter(k -> sources.areSpelledAlike(sources.only(sum, k), scale))
        .mapToObj(k -> sources.of(sum).get(1 - k).iterator().next())
        .findFirst()
        .orElse(null);
  }

  /** Null unless it is the absolute value of an array's entry, or a multiple of that. */
  private AbstractInsnNode entrySizedBy(AbstractInsnNode size) {
    if (size == null) return null;
    AbstractInsnNode made = sources.definitionOf(size);
    if (made.getOpcode() == DMUL && Sum.valueOf(sources.only(made, 0)) != null) {
      return entrySizedBy(sources.only(made, 1));
    }
    if (!SpecialCases.isMath(made, Set.of("abs"))) return null;
    AbstractInsnNode number = sources.only(made, 0);
    return number != null && sources.definitionOf(number).getOpcode() == DALOAD ? number : null;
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
        && sources.sliceOf(entry, exit.loop()::contains).stream()
            .anyMatch(IincInsnNode.class::isInstance);
  }

  private List<AbstractInsnNode> operandsOf(AbstractInsnNode user) {
    return sources.of(user).stream().filter(each -> each.size() == 1).flatMap(Set::stream).toList();
  }

  /** False if it may not give the same at that place, or may throw. */
  private boolean repeat(AbstractInsnNode node, AbstractInsnNode at, InsnList steps) {
    if (node instanceof VarInsnNode local) {
      steps.add(node.clone(null));
      return new Stretch(code, code.indexOf(node), code.indexOf(at))
          .nodes()
          .noneMatch(each -> Integer.valueOf(local.var).equals(Sources.nameWrittenBy(each)));
    }
    boolean isConstant = node.getOpcode() >= ICONST_M1 && node.getOpcode() <= LDC;
    boolean isPure =
        REPEATABLE.contains(node.getOpcode()) || SpecialCases.isMath(node, Set.of("abs", "max"));
    List<AbstractInsnNode> operands = operandsOf(node);
    if (!(isConstant || isPure) || operands.size() != sources.of(node).size()) return false;
    if (!operands.stream().allMatch(each -> repeat(each, at, steps))) return false;
    steps.add(node.clone(null));
    return true;
  }
}

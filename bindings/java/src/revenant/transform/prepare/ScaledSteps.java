package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * Conjugate gradients scale a step by {@code rr / (pAp + tiny)}. Once the residual has vanished,
 * the floor makes all later steps zero, though its slopes may still need them.
 */
record ScaledSteps(InsnList code, Formulas formulas) implements Opcodes {
  /** Null for any other quotient. */
  Consumer<MethodNode> reportOf(AbstractInsnNode quotient, String place) {
    List<AbstractInsnNode> sides = formulas.operandsOf(quotient);
    AbstractInsnNode floor = sides.isEmpty() ? null : Powers.floorOf(sides.get(1), formulas);
    if (floor == null || !isSquareOfVector(sides.get(0)) || !scalesVector(quotient)) return null;
    AbstractInsnNode square = sides.get(0);
    boolean isWide = Widening.isWide(quotient);
    return method -> {
      var steps = new MethodNode();
      List.of(square, square, floor).forEach(each -> formulas.load(each, steps));
      Mark.loadFlag(steps, isWide);
      new Code(steps, Code.NO_TASK).invoke(Models.class, "unitOfSquare");
      Mark.callAllowed(steps, ShortcutKind.SCALED_STEP, place);
      Mark.refuseActiveZero(formulas, square, ShortcutKind.NO_STEP, place, steps);
      code.insertBefore(quotient, steps.instructions);
    };
  }

  /** A loop has summed squares, or a method has been given one array twice. */
  private boolean isSquareOfVector(AbstractInsnNode number) {
    Sources sources = formulas.sources;
    return Weights.courseOf(number, sources).stream()
        .anyMatch(
            each ->
                each instanceof MethodInsnNode call
                    ? call.desc.matches("[(][\\[L].*[)]D")
                        && sources.of(call).size() == 2
                        && sources.areSpelledAlike(sources.only(call, 0), sources.only(call, 1))
                    : each.getOpcode() == DADD
                        && formulas.operandsOf(each).stream().anyMatch(this::isSquareOfEntry));
  }

  private boolean isSquareOfEntry(AbstractInsnNode term) {
    return formulas.isSquare(term)
        && formulas.meaningOf(formulas.operandsOf(term).get(0)).getOpcode() == DALOAD;
  }

  /** In an inner loop of the iteration, or in a call. */
  private boolean scalesVector(AbstractInsnNode quotient) {
    List<Stretch> loops = Stretch.loopsAround(quotient, code);
    return !loops.isEmpty()
        && loops
            .get(0)
            .nodes()
            .filter(
                step ->
                    step.getOpcode() == DMUL
                        ? Stretch.loopsAround(step, code).size() > loops.size()
                        : Searches.isCall(step))
            .flatMap(step -> formulas.sources.of(step).stream().flatMap(Set::stream))
            .anyMatch(factor -> formulas.meaningOf(factor) == quotient);
  }
}

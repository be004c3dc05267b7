package revenant.transform.prepare;

import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;

/**
 * A test of whether two numbers are equal, exactly or to a tolerance so small that it means the
 * same, as in {@code abs(x) < 1e-12}. {@code absolute} is null unless it has that call.
 */
record ZeroTest(AbstractInsnNode comparison, JumpInsnNode jump, AbstractInsnNode absolute)
    implements Opcodes {
  /** Within this, one may still keep a formula from dividing zero by zero. */
  static final double WIDEST_TOLERANCE = 1.1e-3;

  static boolean compares(AbstractInsnNode node) {
    return node.getOpcode() == DCMPL
        || node.getOpcode() == DCMPG
        || (node instanceof MethodInsnNode call
            && call.owner.equals("java/lang/Double")
            && call.name.equals("compare")
            && call.getNext() instanceof JumpInsnNode jump
            && jump.getOpcode() <= IFLE);
  }

  static boolean mayBe(AbstractInsnNode node) {
    var jump = (JumpInsnNode) node.getNext();
    if (jump.getOpcode() == IFEQ || jump.getOpcode() == IFNE) return true;
    // Its bound is a constant, a local or a field.
    AbstractInsnNode bound = node.getPrevious();
    if (bound instanceof LdcInsnNode constant) {
      return ((Number) constant.cst).doubleValue() <= largestTolerance(node);
    }
    return switch (bound.getOpcode()) {
      case DLOAD, GETSTATIC, GETFIELD -> true;
      default -> false;
    };
  }

  static ZeroTest at(AbstractInsnNode comparison, Sources sources) {
    var jump = (JumpInsnNode) comparison.getNext();
    AbstractInsnNode size = sources.only(comparison, 0);
    // It may have a name of its own.
    if (size instanceof VarInsnNode && sources.only(size, 0) != null) {
      size = sources.only(sources.only(size, 0), 0);
    }
    boolean isAbsolute =
        size instanceof MethodInsnNode call
            && call.name.equals("abs")
            && call.owner.endsWith("Math")
            && isStraight(call, comparison);
    return new ZeroTest(comparison, jump, isAbsolute ? size : null);
  }

  boolean mayGiveLimit() {
    Double bound = Sum.valueOf(comparison.getPrevious());
    return !isExact() && bound != null && bound > 0 && bound <= WIDEST_TOLERANCE;
  }

  /** As in {@code sqrt(x * x + y * y) > 0}. */
  boolean asksIfNormIsPositive(Sources sources) {
    return (jump.getOpcode() == IFLE || jump.getOpcode() == IFGT)
        && Double.valueOf(0).equals(Sum.valueOf(comparison.getPrevious()))
        && mayBeNorm(sources.only(comparison, 0), sources);
  }

  static boolean mayBeNorm(AbstractInsnNode number, Sources sources) {
    if (number == null) return false;
    AbstractInsnNode size = sources.definitionOf(number);
    if (size.getOpcode() == DADD || SpecialCases.isMath(size, Set.of("max"))) {
      return mayBeNorm(sources.only(size, 0), sources) && mayBeNorm(sources.only(size, 1), sources);
    }
    if (size.getOpcode() == DMUL) {
      return sources.areSpelledAlike(sources.only(size, 0), sources.only(size, 1));
    }
    return size instanceof MethodInsnNode call
        && call.name.matches("(?i)abs|sqrt|hypot|.*(dist|norm|diff).*");
  }

  static boolean isStraight(AbstractInsnNode from, AbstractInsnNode to) {
    while (from != to && from != null && from.getType() != AbstractInsnNode.FRAME) {
      from = from.getNext();
    }
    return from == to;
  }

  /** Below the step of any finite difference. A larger one may be meant as a dead zone. */
  static double largestTolerance(AbstractInsnNode step) {
    return Models.largestTolerance(Widening.isWide(step));
  }

  boolean isWide() {
    return Widening.isWide(comparison);
  }

  boolean isExact() {
    return jump.getOpcode() == IFEQ || jump.getOpcode() == IFNE;
  }

  /** Where the code goes on if the two are equal, or the first is the smaller. */
  AbstractInsnNode equalSide() {
    return jumpsIfEqual() ? jump.label : jump.getNext();
  }

  AbstractInsnNode unequalSide() {
    return jumpsIfEqual() ? jump.getNext() : jump.label;
  }

  boolean jumpsIfEqual() {
    return jump.getOpcode() == IFEQ || jump.getOpcode() == IFLT || jump.getOpcode() == IFLE;
  }
}

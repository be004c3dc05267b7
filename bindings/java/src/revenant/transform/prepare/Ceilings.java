package revenant.transform.prepare;

import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * A rounding is a jump. But an interpolation from {@code floor(x)} to {@code ceil(x)} has one point
 * where x is whole, and a length of zero takes {@code ceil(0)} steps. Neither leaves room for a
 * slope that the function has on both sides.
 */
record Ceilings(InsnList code, Sources sources) implements Opcodes {
  /** It reports the argument of that call. */
  record Report(AbstractInsnNode call, ShortcutKind kind, String place) {
    void insert(MethodNode method) {
      var code = new MethodNode();
      code.visitInsn(DUP2);
      code.visitInsn(DUP2);
      if (kind == ShortcutKind.INTERVAL) {
        new Code(code, Code.NO_TASK).invoke(Models.class, "compareFraction");
      } else {
        Mark.compareWithZero(code);
      }
      code.visitInsn(ICONST_0);
      Mark.callShortcut(code, kind, Widening.isWide(call), place);
      method.instructions.insertBefore(call, code.instructions);
    }
  }

  static boolean isOne(AbstractInsnNode node) {
    return SpecialCases.isMath(node, Set.of("ceil"));
  }

  /** Null if it is neither. */
  Report reportOf(AbstractInsnNode ceiling, String place) {
    AbstractInsnNode x = sources.only(ceiling, 0);
    if (reached().anyMatch(each -> isFloorOf(each, x))) {
      return new Report(ceiling, ShortcutKind.INTERVAL, place);
    }
    if (x == null || reached().noneMatch(each -> dividesBy(each, ceiling))) return null;
    // An absolute value has no slope at zero.
    AbstractInsnNode length = x.getOpcode() == DDIV ? sources.only(x, 0) : x;
    boolean isAbsolute = SpecialCases.isMath(length, Set.of("abs"));
    return new Report(isAbsolute ? length : ceiling, ShortcutKind.SPECIAL_CASE, place);
  }

  private Stream<AbstractInsnNode> reached() {
    return Stream.of(code.toArray()).filter(node -> !sources.of(node).isEmpty());
  }

  private boolean isFloorOf(AbstractInsnNode node, AbstractInsnNode x) {
    return SpecialCases.isMath(node, Set.of("floor"))
        && sources.areSpelledAlike(sources.only(node, 0), x);
  }

  /** A count of steps divides their length. One that is kept above zero is not followed. */
  private boolean dividesBy(AbstractInsnNode node, AbstractInsnNode ceiling) {
    AbstractInsnNode count = node.getOpcode() == DDIV ? sources.only(node, 1) : null;
    while (count != null && !sources.of(count).isEmpty() && passesOn(count)) {
      count = sources.only(count, 0);
    }
    return count == ceiling;
  }

  private boolean passesOn(AbstractInsnNode node) {
    AbstractInsnNode source = sources.only(node, 0);
    return (node instanceof VarInsnNode || (node.getOpcode() >= I2L && node.getOpcode() <= D2F))
        && source != null
        && code.indexOf(source) < code.indexOf(node);
  }
}

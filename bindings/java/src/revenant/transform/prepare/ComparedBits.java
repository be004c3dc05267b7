package revenant.transform.prepare;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.transform.analyse.Effects;

/** Lets equals and hashCode read a number's bits, as those that editors write do. */
final class ComparedBits {
  private static final Pattern COMPARES = Pattern.compile("equals\\(.*\\)Z|hashCode\\(.*\\)I");
  private static final Pattern READS_BITS =
      Pattern.compile("java/lang/(Double|Float)\\.\\w*To(Raw)?(Long|Int)Bits.*");

  private ComparedBits() {}

  /** Turns a comparison of two numbers' bits into one of the numbers, which gives the same. */
  static void compareAsNumbers(String owner, MethodNode method) {
    List<AbstractInsnNode> comparisons =
        Arrays.stream(method.instructions.toArray())
            .filter(node -> testsEquality(node) && readsBits(node.getPrevious()))
            .toList();
    if (comparisons.isEmpty()) return;
    Sources sources = Sources.in(owner, method);
    for (AbstractInsnNode each : comparisons) {
      AbstractInsnNode first = sources.of(each).isEmpty() ? null : sources.only(each, 0);
      if (!readsBits(first) || !ZeroTest.isStraight(first, each)) continue;
      method.instructions.remove(first);
      var second = (MethodInsnNode) each.getPrevious();
      second.name = "compare";
      second.desc = each instanceof JumpInsnNode ? "(FF)I" : "(DD)I";
      if (each instanceof JumpInsnNode jump) {
        jump.setOpcode(jump.getOpcode() - (Opcodes.IF_ICMPEQ - Opcodes.IFEQ));
      } else {
        method.instructions.remove(each);
      }
    }
  }

  private static boolean testsEquality(AbstractInsnNode node) {
    return node.getOpcode() == Opcodes.LCMP
        ? List.of(Opcodes.IFEQ, Opcodes.IFNE).contains(node.getNext().getOpcode())
        : List.of(Opcodes.IF_ICMPEQ, Opcodes.IF_ICMPNE).contains(node.getOpcode());
  }

  /** One that is also kept for other uses must stay. */
  private static boolean readsBits(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.startsWith("java/lang/")
        && call.name.matches("doubleToLongBits|floatToIntBits")
        && (call.getNext().getOpcode() < Opcodes.DUP || call.getNext().getOpcode() > Opcodes.SWAP);
  }

  static void allow(MethodNode method) {
    if (!COMPARES.matcher(method.name + method.desc).matches()) return;
    AbstractInsnNode[] instructions = method.instructions.toArray();
    if (Arrays.stream(instructions).anyMatch(ComparedBits::mayLetBitsOut)) return;
    for (AbstractInsnNode node : instructions) {
      if (node instanceof MethodInsnNode call
          && READS_BITS.matcher(Effects.keyOf(call)).matches()) {
        call.owner = Type.getInternalName(Models.class);
      }
    }
  }

  private static boolean mayLetBitsOut(AbstractInsnNode node) {
    if (Effects.isCall(node)) {
      MethodInsnNode call = Effects.targetOf(node);
      return !Effects.keyOf(call).matches("java/lang/(Long|Integer)\\.(hashCode|compare).*")
          && Arrays.stream(Type.getArgumentTypes(call.desc)).anyMatch(ComparedBits::isInteger);
    }
    return switch (node.getOpcode()) {
      case Opcodes.LASTORE, Opcodes.IASTORE, Opcodes.SASTORE, Opcodes.CASTORE, Opcodes.BASTORE ->
          true;
      case Opcodes.PUTSTATIC, Opcodes.PUTFIELD -> true;
      default -> false;
    };
  }

  private static boolean isInteger(Type type) {
    return type.getSort() < Type.ARRAY && !Effects.isNumber(type);
  }
}

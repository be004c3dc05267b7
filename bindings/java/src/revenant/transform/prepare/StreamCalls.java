package revenant.transform.prepare;

import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import revenant.detail.Watches;
import revenant.transform.Coverage;
import revenant.transform.analyse.Effects;

/** Sends a twin's calls that make a DoubleStream, or sum one, to their stand-ins. */
final class StreamCalls {
  private static final Pattern HAS_STAND_IN =
      Pattern.compile(
          "java/util/(Arrays\\.(setAll|stream)\\(\\[D|stream/("
              + "DoubleStream\\.((of|iterate|generate|concat|map|flatMap)\\(|reduce\\(D)"
              + "|(Int|Long|)Stream\\.(map|flatMap)ToDouble"
              + "|Collectors\\.(summing|averaging)Double)).*");
  private static final Pattern GIVES_OPTIONAL =
      Pattern.compile(
          "java/util/stream/DoubleStream\\.(reduce\\(L|(min|max|average|findFirst)\\().*");
  private static final Pattern OPENS_OPTIONAL =
      Pattern.compile("java/util/OptionalDouble\\.((getAsDouble|orElseThrow)\\(\\)|orElse\\(D).*");

  private StreamCalls() {}

  static void redirect(String className, InsnList instructions) {
    if (className.startsWith(Coverage.STAND_INS)) return;
    for (AbstractInsnNode node : instructions.toArray()) {
      if (!(node instanceof MethodInsnNode call) || call.getOpcode() == Opcodes.INVOKESPECIAL) {
        continue;
      }
      if (matches(HAS_STAND_IN, call)) {
        redirect(call);
      } else if (matches(GIVES_OPTIONAL, call) && openerOf(call) instanceof MethodInsnNode opener) {
        redirect(call);
        redirect(opener);
      } else if (call.owner.equals(Type.getInternalName(Watches.class))
          && call.name.equals("stream")) {
        // A stand-in reads its array in sight, so this guard's array and bound are dropped.
        instructions.set(call, new InsnNode(Opcodes.POP2));
      }
    }
  }

  /** The call that takes the number out of its result, if nothing else can get at that; or null. */
  private static AbstractInsnNode openerOf(MethodInsnNode call) {
    AbstractInsnNode next = after(call);
    boolean loadsNumber =
        switch (next.getOpcode()) {
          case Opcodes.DCONST_0, Opcodes.DCONST_1, Opcodes.LDC, Opcodes.DLOAD -> true;
          default -> false;
        };
    if (loadsNumber) next = after(next);
    return next instanceof MethodInsnNode opener && matches(OPENS_OPTIONAL, opener) ? next : null;
  }

  /** It stops at a frame, where another path may join. */
  private static AbstractInsnNode after(AbstractInsnNode node) {
    AbstractInsnNode next = node.getNext();
    return next instanceof LabelNode || next instanceof LineNumberNode ? after(next) : next;
  }

  private static boolean matches(Pattern keys, MethodInsnNode call) {
    return keys.matcher(Effects.keyOf(call)).matches();
  }

  private static void redirect(MethodInsnNode call) {
    if (call.getOpcode() != Opcodes.INVOKESTATIC) {
      call.desc = call.desc.replace("(", "(L" + call.owner + ";");
    }
    call.desc = call.desc.replace("OptionalDouble;", "Optional;");
    call.owner = Coverage.STAND_INS + "StandIns";
    call.itf = false;
    call.setOpcode(Opcodes.INVOKESTATIC);
  }
}

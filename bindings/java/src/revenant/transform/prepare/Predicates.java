package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** What the other methods of its class decide by a method that returns a boolean. */
final class Predicates implements Opcodes {
  // A loop may keep such an answer in any way, or be the JDK's, and then ask no question.
  private static final Pattern ENDS_LOOPS =
      Pattern.compile("(?i)converge|done|finish|stop|terminat");

  private final List<Boolean> answersThatEndLoops = new ArrayList<>();
  private final boolean mayBeAsked;
  private boolean steersBisection;

  Predicates(ClassNode type, MethodNode predicate) {
    mayBeAsked = predicate.desc.endsWith("Z");
    if (!mayBeAsked) return;
    if (ENDS_LOOPS.matcher(predicate.name).find()) answersThatEndLoops.addAll(List.of(true, false));
    for (MethodNode caller : type.methods) {
      for (AbstractInsnNode node : caller.instructions) {
        if (Sources.mayCall(node, predicate)
            && node.getNext() instanceof JumpInsnNode jump
            && (jump.getOpcode() == IFEQ || jump.getOpcode() == IFNE)
            && !Stretch.loopsAround(node, caller.instructions).isEmpty()) {
          visit(node, jump, caller, type);
        }
      }
    }
  }

  private void visit(AbstractInsnNode call, JumpInsnNode jump, MethodNode caller, ClassNode type) {
    Iterations.Exit exit = Iterations.exitAt(call, caller.instructions);
    if (exit != null) answersThatEndLoops.add(exit.isByJump() == (jump.getOpcode() == IFNE));
    steersBisection |=
        Bisections.steeredBy(call, caller.instructions, Sources.in(type.name, caller)) != null;
  }

  boolean steersBisection() {
    return steersBisection;
  }

  private boolean endsLoopBy(boolean answer) {
    return answersThatEndLoops.contains(answer);
  }

  /** For {@link Questions}: 0 if a loop is known to end by it, and otherwise its bit. */
  int unlessKnown(boolean answer) {
    return endsLoopBy(answer) ? 0 : Questions.bitOf(answer);
  }

  /** What the method answers where the test finds a small size; null if that is not known. */
  Boolean answerIfSmall(ZeroTest test) {
    if (!mayBeAsked) return null;
    Boolean ifSmall = answerAt(test.equalSide());
    Boolean ifLarge = answerAt(test.unequalSide());
    return ifSmall != null || ifLarge == null ? ifSmall : Boolean.valueOf(!ifLarge);
  }

  /** Null unless a constant is returned from there at once. */
  static Boolean answerAt(AbstractInsnNode start) {
    List<AbstractInsnNode> steps = firstStepsFrom(start);
    int constant = steps.get(0).getOpcode();
    if (steps.size() < 2 || (constant != ICONST_0 && constant != ICONST_1)) return null;
    AbstractInsnNode next = steps.get(1);
    if (next.getOpcode() == GOTO) next = firstStepsFrom(((JumpInsnNode) next).label).get(0);
    return next.getOpcode() == IRETURN ? Boolean.valueOf(constant == ICONST_1) : null;
  }

  /** The next two instructions, without labels, lines and frames. */
  static List<AbstractInsnNode> firstStepsFrom(AbstractInsnNode start) {
    return Stream.iterate(start, Objects::nonNull, AbstractInsnNode::getNext)
        .filter(node -> node.getOpcode() >= 0)
        .limit(2)
        .toList();
  }
}

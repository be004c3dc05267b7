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
  // Other classes' loops are out of sight, so there the name decides.
  private static final Pattern ENDS_LOOPS =
      Pattern.compile("(?i)converge|done|finish|stop|terminat");

  private final List<Boolean> answersThatEndLoops = new ArrayList<>();
  private boolean steersBisection;

  Predicates(ClassNode type, MethodNode predicate) {
    if (!predicate.desc.endsWith("Z")) return;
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

  boolean endsLoopBy(boolean answer) {
    return answersThatEndLoops.contains(answer);
  }

  /** Whether a loop ends by what the method answers where the test finds a small size. */
  boolean endsLoopIfSmall(ZeroTest test) {
    Boolean ifSmall = answerAt(test.equalSide());
    Boolean ifLarge = answerAt(test.unequalSide());
    return ifSmall != null ? endsLoopBy(ifSmall) : ifLarge != null && endsLoopBy(!ifLarge);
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

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.transform.Code;

/**
 * A loop may ask another class whether to end. Neither class sees the other, so the run joins them:
 * the loop says which answer would end it, and a test that would give that answer then counts.
 */
final class Questions implements Opcodes {
  private Questions() {}

  static int bitOf(boolean answer) {
    return answer ? 2 : 1;
  }

  static void mark(ClassNode type, MethodNode method) {
    InsnList code = method.instructions;
    List<Runnable> marks = new ArrayList<>();
    for (AbstractInsnNode node : code) {
      if (!(node instanceof MethodInsnNode call) || !asksOtherClass(call, type)) continue;
      int answers = answersThatEndLoop(call, code);
      if (answers == 0) continue;
      marks.add(
          () -> {
            code.insertBefore(call, ask(answers));
            code.insert(call, ask(0));
          });
    }
    marks.forEach(Runnable::run);
    if (!marks.isEmpty()) ++method.maxStack;
  }

  private static boolean asksOtherClass(MethodInsnNode call, ClassNode type) {
    boolean mayBeUsers = !call.owner.startsWith("java/") || call.owner.contains("/function/");
    return call.desc.endsWith(")Z") && mayBeUsers && !call.owner.equals(type.name);
  }

  private static int answersThatEndLoop(MethodInsnNode call, InsnList code) {
    int next = call.getNext().getOpcode();
    if (next == ISTORE) {
      return Stretch.loopsAround(call, code).isEmpty() ? 0 : bitOf(true) | bitOf(false);
    }
    Iterations.Exit exit = next == IFEQ || next == IFNE ? Iterations.exitAt(call, code) : null;
    return exit == null ? 0 : bitOf(exit.isByJump() == (next == IFNE));
  }

  private static InsnList ask(int answers) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    code.iconst(answers);
    code.invoke(Models.class, "ask");
    return steps.instructions;
  }

  /** The bits of a bound are on the stack. {@code answer} is 0 if a loop is known to ask. */
  static void keepBoundIfAsked(MethodNode steps, int answer) {
    if (answer == 0) return;
    var code = new Code(steps, Code.NO_TASK);
    code.iconst(answer);
    code.invoke(Models.class, "boundIfAsked");
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Convergence;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * A test of each element, which sets a flag or answers at the first that is large. That is one test
 * of the largest, at {@code ends}: it may end an iteration, or be a look for any number that is not
 * zero, or has changed. The elements' slopes are judged by a weighted sum.
 */
record Gathering(ZeroTest test, ShortcutKind kind, List<AbstractInsnNode> ends, String place)
    implements Opcodes {
  /** The sum, the bits of the largest size, and those of the bound. */
  private static final List<Object> LOCALS = List.of(DOUBLE, LONG, LONG);

  // So that the slopes of neighbours do not cancel.
  private static final double WEIGHT_OF_EARLIER = 0.999;

  /** Null for any other test. */
  static Gathering at(
      ZeroTest test, InsnList code, Sources sources, Predicates predicates, String place) {
    List<Stretch> loops = Stretch.loopsAround(test.comparison(), code);
    AbstractInsnNode bound = sources.only(test.comparison(), 1);
    boolean isLook =
        test.isExact() && bound != null && List.of(DCONST_0, DALOAD).contains(bound.getOpcode());
    boolean isOfSize = !test.isExact() && test.absolute() != null && !Iterations.isLarge(bound);
    if (loops.isEmpty() || !test.isWide() || !(isLook || isOfSize)) return null;
    Stream<AbstractInsnNode> ends = Stream.empty();
    Boolean answer = Predicates.answerAt(test.unequalSide());
    if (answer != null && (isLook || predicates.endsLoopBy(!answer))) {
      ends = Stream.of(code.toArray()).filter(node -> node.getOpcode() == IRETURN);
    } else if (answer == null) {
      int flag = flagSetAt(test.unequalSide());
      ends =
          Stream.of(code.toArray())
              .filter(node -> node.getOpcode() == ILOAD && ((VarInsnNode) node).var == flag)
              .filter(read -> !loops.get(0).contains(read))
              .filter(read -> read.getNext() instanceof JumpInsnNode)
              .filter(read -> isLook || endsLoopAround(read, test, code));
    }
    List<AbstractInsnNode> found = ends.toList();
    if (found.isEmpty()) return null;
    ShortcutKind look = bound.getOpcode() == DALOAD ? ShortcutKind.KEY : ShortcutKind.TERM;
    return new Gathering(test, isLook ? look : ShortcutKind.ITERATION, found, place);
  }

  private static boolean endsLoopAround(AbstractInsnNode read, ZeroTest test, InsnList code) {
    Iterations.Exit exit = Iterations.exitAt(read, code);
    return exit != null && exit.loop().contains(test.comparison());
  }

  /** Negative unless a local is set to a constant there, or counted up. */
  private static int flagSetAt(AbstractInsnNode start) {
    List<AbstractInsnNode> steps = Predicates.firstStepsFrom(start);
    // That of a loop is followed by its jump back.
    if (steps.get(0) instanceof IincInsnNode count && steps.get(1).getOpcode() != GOTO) {
      return count.var;
    }
    boolean isConstant = List.of(ICONST_0, ICONST_1).contains(steps.get(0).getOpcode());
    return isConstant && steps.get(1).getOpcode() == ISTORE ? ((VarInsnNode) steps.get(1)).var : -1;
  }

  /** It takes locals of its own, and those of a {@link Mark} from {@code scratch} on. */
  void insert(MethodNode method, int scratch) {
    int sum = method.maxLocals;
    method.maxLocals += 2 * LOCALS.size();
    for (AbstractInsnNode node : method.instructions) {
      if (node instanceof FrameNode frame) frame.local = Code.extendFrame(frame.local, sum, LOCALS);
    }
    method.instructions.insert(clear(new MethodNode(), sum));
    if (!test.isExact()) {
      var keep = new MethodNode();
      keep.visitInsn(DUP2);
      keep.visitVarInsn(DSTORE, scratch + 4);
      method.instructions.insertBefore(test.absolute(), keep.instructions);
    }
    method.instructions.insertBefore(test.comparison(), gather(sum, scratch));
    for (AbstractInsnNode end : ends) method.instructions.insertBefore(end, report(sum));
  }

  private InsnList gather(int sum, int scratch) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    code.visitVarInsn(DSTORE, scratch + 2);
    code.visitVarInsn(DSTORE, scratch);
    if (test.isExact()) {
      code.visitVarInsn(DLOAD, scratch);
      code.visitVarInsn(DLOAD, scratch + 2);
      code.visitInsn(DSUB);
      code.visitVarInsn(DSTORE, scratch + 4);
    }
    code.visitVarInsn(DLOAD, sum);
    code.visitLdcInsn(WEIGHT_OF_EARLIER);
    code.visitInsn(DMUL);
    code.visitVarInsn(DLOAD, scratch + 4);
    code.visitInsn(DADD);
    code.visitVarInsn(DSTORE, sum);
    for (int k = 0; k < 2; ++k) {
      code.visitVarInsn(LLOAD, sum + 2 + 2 * k);
      code.visitVarInsn(DLOAD, k == 0 ? scratch + 4 : scratch + 2);
      code.invoke(Models.class, "largerBits");
      code.visitVarInsn(LSTORE, sum + 2 + 2 * k);
    }
    code.visitVarInsn(DLOAD, scratch);
    code.visitVarInsn(DLOAD, scratch + 2);
    return steps.instructions;
  }

  private InsnList report(int sum) {
    var code = new MethodNode();
    code.visitVarInsn(DLOAD, sum);
    code.visitVarInsn(LLOAD, sum + 2);
    if (test.isExact()) {
      code.visitInsn(LCONST_0);
      code.visitInsn(LCMP);
      code.visitInsn(ICONST_0);
      Mark.callShortcut(code, kind, true, place);
    } else {
      code.visitVarInsn(LLOAD, sum + 4);
      Mark.callWithSizes(code, "convergence", Convergence.Form.ELEMENTS, true, place);
    }
    return clear(code, sum);
  }

  private static InsnList clear(MethodNode code, int sum) {
    code.visitInsn(DCONST_0);
    code.visitVarInsn(DSTORE, sum);
    for (int local : new int[] {sum + 2, sum + 4}) {
      code.visitInsn(LCONST_0);
      code.visitVarInsn(LSTORE, local);
    }
    return code.instructions;
  }
}

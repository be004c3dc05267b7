package revenant.transform.prepare;

import java.util.List;
import java.util.stream.Stream;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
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
 * zero, or has changed. The elements' slopes are judged by a weighted sum. The tests of a condition
 * in {@link Outcomes} are gathered likewise. {@code answer} is for {@link Questions}.
 */
record Gathering(
    List<ZeroTest> tests, ShortcutKind kind, List<AbstractInsnNode> ends, String place, int answer)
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
    if (loops.isEmpty() || !(isLook || isOfSize)) return null;
    Stream<AbstractInsnNode> ends = Stream.empty();
    Boolean answer = Predicates.answerAt(test.unequalSide());
    if (answer != null && (isLook || predicates.answerIfSmall(test) != null)) {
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
    int asked = isLook || answer == null ? 0 : predicates.unlessKnown(!answer);
    ShortcutKind kind = isLook ? look : ShortcutKind.ITERATION;
    return new Gathering(List.of(test), kind, found, place, asked);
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

  /** It takes locals of its own, and those of {@link Operands} from {@code scratch} on. */
  void insert(MethodNode method, int scratch) {
    int sum = Code.addLocals(method, LOCALS);
    method.instructions.insert(clear(new MethodNode(), sum));
    for (ZeroTest test : tests) {
      var steps = new MethodNode();
      // A condition that has failed has not come to its end.
      if (kind == ShortcutKind.SPECIAL_CASE && test == tests.get(0)) clear(steps, sum);
      var operands = new Operands(test, scratch);
      gather(new Code(steps, Code.NO_TASK), operands, sum);
      if (kind == ShortcutKind.SPECIAL_CASE) {
        // This says how large the noise in the gap's slope can be.
        steps.visitVarInsn(DLOAD, operands.signed());
        steps.visitInsn(ICONST_1);
        steps.visitInsn(ICONST_0);
        Mark.callShortcut(steps, kind, tests.get(0).isWide(), place);
      }
      operands.insert(steps, method);
    }
    for (AbstractInsnNode end : ends) method.instructions.insertBefore(end, report(sum));
  }

  static void loadEarlier(MethodVisitor code, int sum) {
    code.visitVarInsn(DLOAD, sum);
    code.visitLdcInsn(WEIGHT_OF_EARLIER);
    code.visitInsn(DMUL);
  }

  private static void gather(Code code, Operands operands, int sum) {
    loadEarlier(code, sum);
    operands.loadGap(code);
    code.visitInsn(DADD);
    code.visitVarInsn(DSTORE, sum);
    keepLarger(code, sum + 2, () -> operands.loadGap(code));
    if (operands.test().isExact()) return;
    keepLarger(code, sum + 4, () -> code.visitVarInsn(DLOAD, operands.b()));
  }

  private static void keepLarger(Code code, int bits, Runnable loadNumber) {
    code.visitVarInsn(LLOAD, bits);
    loadNumber.run();
    code.invoke(Models.class, "largerBits");
    code.visitVarInsn(LSTORE, bits);
  }

  private InsnList report(int sum) {
    var code = new MethodNode();
    ZeroTest test = tests.get(0);
    code.visitVarInsn(DLOAD, sum);
    code.visitVarInsn(LLOAD, sum + 2);
    if (kind == ShortcutKind.ITERATION) {
      code.visitVarInsn(LLOAD, sum + 4);
      Questions.keepBoundIfAsked(code, answer);
      Mark.callWithSizes(code, "convergence", Convergence.Form.ELEMENTS, test.isWide(), place);
    } else {
      code.visitInsn(LCONST_0);
      code.visitInsn(LCMP);
      code.visitVarInsn(LLOAD, sum + 4);
      code.visitLdcInsn(Double.doubleToLongBits(ZeroTest.largestTolerance(test.comparison())));
      code.visitInsn(LCMP);
      Mark.callShortcut(code, kind, test.isWide(), place);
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

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.transform.Code;

/** A method's arithmetic on doubles, as if its locals were only names. */
final class Formulas implements Opcodes {
  /** These are zero at zero, and have a slope there. */
  static final Set<String> LINEAR_AT_ZERO =
      Set.of("sin", "tan", "sinh", "tanh", "asin", "atan", "asinh", "atanh", "expm1", "log1p");

  static final int DEEPEST = 8;

  final Sources sources;
  private final MethodNode method;
  private final Map<AbstractInsnNode, Integer> kept = new HashMap<>();

  Formulas(MethodNode method, Sources sources) {
    this.method = method;
    this.sources = sources;
  }

  /** What a local stands for, or the local if branches or a loop give it several values. */
  AbstractInsnNode meaningOf(AbstractInsnNode node) {
    for (int depth = 0; depth < DEEPEST && sources.definitionOf(node) != node; ++depth) {
      node = sources.definitionOf(node);
    }
    return node;
  }

  /** Those of arithmetic, or the numbers that a call takes. None if a branch chooses one. */
  List<AbstractInsnNode> operandsOf(AbstractInsnNode number) {
    AbstractInsnNode step = meaningOf(number);
    boolean isArithmetic = Set.of(DADD, DSUB, DMUL, DDIV, DNEG).contains(step.getOpcode());
    boolean isFunction = step instanceof MethodInsnNode call && call.desc.matches("[(]D+[)]D");
    if (!isArithmetic && !isFunction) return List.of();
    int first = isFunction && step.getOpcode() != INVOKESTATIC ? 1 : 0;
    List<AbstractInsnNode> operands =
        IntStream.range(first, sources.of(step).size())
            .mapToObj(k -> sources.only(step, k))
            .toList();
    return operands.contains(null) ? List.of() : operands;
  }

  boolean is(AbstractInsnNode number, int opcode) {
    return meaningOf(number).getOpcode() == opcode && !operandsOf(number).isEmpty();
  }

  boolean is(AbstractInsnNode number, Set<String> functions) {
    return SpecialCases.isMath(meaningOf(number), functions) && !operandsOf(number).isEmpty();
  }

  /** Null unless it is a constant. */
  Double valueOf(AbstractInsnNode number) {
    return Sum.valueOf(meaningOf(number));
  }

  boolean areAlike(AbstractInsnNode a, AbstractInsnNode b) {
    return sources.areSpelledAlike(a, b) || sources.areSpelledAlike(meaningOf(a), meaningOf(b));
  }

  boolean isSquare(AbstractInsnNode number) {
    return is(number, DMUL) && areAlike(operandsOf(number).get(0), operandsOf(number).get(1));
  }

  /** A difference of two variables. */
  boolean isGap(AbstractInsnNode number) {
    return is(number, DSUB) && operandsOf(number).stream().allMatch(each -> valueOf(each) == null);
  }

  /** The number, and the nearest of those that it is computed from. */
  List<AbstractInsnNode> stepsOf(AbstractInsnNode number) {
    var steps = new ArrayList<>(List.of(number));
    for (int k = 0; k < steps.size() && k < DEEPEST * DEEPEST; ++k) {
      steps.addAll(operandsOf(steps.get(k)));
    }
    return steps;
  }

  /** Those that are not constants. */
  List<AbstractInsnNode> factorsOf(AbstractInsnNode number) {
    var factors = new ArrayList<>(List.of(number));
    for (int k = 0, splits = 0; k < factors.size(); ) {
      AbstractInsnNode each = factors.get(k);
      if ((is(each, DMUL) || is(each, DNEG)) && ++splits < DEEPEST) {
        factors.addAll(operandsOf(factors.remove(k)));
      } else {
        ++k;
      }
    }
    factors.removeIf(each -> valueOf(each) != null);
    return factors;
  }

  /** Loads what that instruction made when it last ran. */
  void load(AbstractInsnNode number, MethodVisitor code) {
    code.visitVarInsn(DLOAD, kept.computeIfAbsent(number, this::keep));
  }

  private int keep(AbstractInsnNode number) {
    int local = Code.addLocals(method, List.of(DOUBLE));
    var first = new MethodNode();
    first.visitInsn(DCONST_0);
    first.visitVarInsn(DSTORE, local);
    method.instructions.insert(first.instructions);
    var copy = new MethodNode();
    copy.visitInsn(DUP2);
    copy.visitVarInsn(DSTORE, local);
    method.instructions.insert(number, copy.instructions);
    return local;
  }
}

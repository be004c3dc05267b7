package revenant.transform.prepare;

import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** What a number rises and falls with. Scales that are not constants are taken to be positive. */
final class Sum implements Opcodes {
  /** It is known by its spelling, and may change with each local or field that it reads. */
  record Term(String spelling, Set<Object> reads) {}

  private static final int DEEPEST = 8;
  private static final Set<String> HINGES = Set.of("min", "max");

  private final Sources sources;
  private final Map<Term, Integer> signs = new LinkedHashMap<>();
  private double constant;

  private Sum(Sources sources) {
    this.sources = sources;
  }

  static Sum of(AbstractInsnNode number, Sources sources) {
    var sum = new Sum(sources);
    sum.add(number, 1, 0);
    return sum;
  }

  /** The first operand less the second. */
  static Sum ofGap(AbstractInsnNode user, Sources sources) {
    Sum sum = of(sources.only(user, 0), sources);
    sum.add(sources.only(user, 1), -1, 0);
    return sum;
  }

  Map<Term, Integer> signs() {
    return signs;
  }

  double constant() {
    return constant;
  }

  /** Null for any other instruction. */
  static Double valueOf(AbstractInsnNode node) {
    if (node instanceof LdcInsnNode load && load.cst instanceof Number number) {
      return number.doubleValue();
    }
    int opcode = node != null ? node.getOpcode() : NOP;
    if (opcode < FCONST_0 || opcode > DCONST_1) return null;
    return (double) (opcode - (opcode < DCONST_0 ? FCONST_0 : DCONST_0));
  }

  private void add(AbstractInsnNode number, int sign, int depth) {
    if (number == null) return;
    AbstractInsnNode maker = sources.definitionOf(number);
    Double value = valueOf(maker);
    if (value != null) {
      constant += sign * value;
    } else if (depth == DEEPEST || !addOperands(maker, sign, depth + 1)) {
      var reads = new HashSet<Object>();
      signs.putIfAbsent(new Term(spell(number, reads, 0), reads), sign);
    }
  }

  private boolean addOperands(AbstractInsnNode step, int sign, int depth) {
    if (SpecialCases.isMath(step, HINGES)) {
      for (int k = 0; k < 2; ++k) {
        if (valueOf(sources.only(step, k)) == null) add(sources.only(step, k), sign, depth);
      }
      return true;
    }
    switch (step.getOpcode()) {
      case DADD, FADD, DSUB, FSUB -> {
        add(sources.only(step, 0), sign, depth);
        add(sources.only(step, 1), step.getOpcode() >= FSUB ? -sign : sign, depth);
      }
      case DNEG, FNEG -> add(sources.only(step, 0), -sign, depth);
      case DDIV, FDIV, DREM, FREM, F2D, D2F -> add(sources.only(step, 0), sign, depth);
      case DMUL, FMUL -> {
        return addScaled(step, sign, depth);
      }
      default -> {
        return false;
      }
    }
    return true;
  }

  private boolean addScaled(AbstractInsnNode product, int sign, int depth) {
    for (int k = 0; k < 2; ++k) {
      AbstractInsnNode own = sources.only(product, k);
      Double scale = valueOf(sources.only(product, 1 - k));
      boolean isDifference = own != null && sources.definitionOf(own).getOpcode() == DSUB;
      if (scale != null || isDifference) {
        add(own, scale != null && scale < 0 ? -sign : sign, depth);
        return true;
      }
    }
    return false;
  }

  private String spell(AbstractInsnNode node, Set<Object> reads, int depth) {
    if (node == null || depth == DEEPEST) return "?";
    var text = new StringBuilder(node.getOpcode() + ":" + Sources.nameOf(node));
    if (node instanceof VarInsnNode || node instanceof FieldInsnNode) {
      reads.add(Sources.nameOf(node));
    }
    for (int k = 0; !(node instanceof VarInsnNode) && k < sources.of(node).size(); ++k) {
      text.append('(').append(spell(sources.only(node, k), reads, depth + 1)).append(')');
    }
    return text.toString();
  }
}

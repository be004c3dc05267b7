package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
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
  record Term(String spelling, Set<Object> reads) {
    boolean isEntry() {
      return spelling.startsWith(DALOAD + ":");
    }

    boolean isChangedBy(AbstractInsnNode node) {
      Object name = Sources.nameWrittenBy(node);
      return name != null && reads.contains(name);
    }

    boolean changesIn(Stretch loop) {
      return loop.nodes().anyMatch(this::isChangedBy);
    }
  }

  static final Term WHOLE = new Term("", Set.of());

  private static final int DEEPEST = 8;
  private static final Set<String> HINGES = Set.of("min", "max");

  private final Sources sources;
  private final Map<Term, Integer> signs = new LinkedHashMap<>();
  private final List<Double> constants = new ArrayList<>();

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
    if (valueOf(sources.only(user, 1)) != null) sum.addArms(sources.only(user, 0));
    return sum;
  }

  /** The same, with one operand as the term {@link #WHOLE}, and only a constant for the other. */
  static Sum ofWholeGap(AbstractInsnNode user, int operand, Sources sources) {
    int sign = operand == 0 ? 1 : -1;
    var sum = new Sum(sources);
    sum.signs.put(WHOLE, sign);
    Double other = valueOf(sources.definitionOf(sources.only(user, 1 - operand)));
    if (other != null) sum.constants.add(-sign * other);
    return sum;
  }

  Map<Term, Integer> signs() {
    return signs;
  }

  double constant() {
    return constants.stream().mapToDouble(each -> each).sum();
  }

  boolean isOpposite(Sum other) {
    return constant() == -other.constant()
        && signs.keySet().equals(other.signs.keySet())
        && signs.keySet().stream().allMatch(each -> signs.get(each) == -other.signs.get(each));
  }

  /** What its constants have beyond whole numbers, of those that have no more than a tolerance. */
  double margin(double tolerance) {
    return constants.stream()
        .mapToDouble(each -> each - Math.rint(each))
        .filter(each -> Math.abs(each) <= tolerance)
        .sum();
  }

  /** Null for any other instruction. */
  static Double valueOf(AbstractInsnNode node) {
    if (node instanceof LdcInsnNode load && load.cst instanceof Number number) {
      return number.doubleValue();
    }
    int opcode = node != null ? node.getOpcode() : NOP;
    if (opcode != DCONST_0 && opcode != DCONST_1) return null;
    return (double) (opcode - DCONST_0);
  }

  private void add(AbstractInsnNode number, int sign, int depth) {
    if (number == null) return;
    AbstractInsnNode maker = sources.definitionOf(number);
    Double value = valueOf(maker);
    if (value != null) {
      constants.add(sign * value);
    } else if (depth == DEEPEST
        || isMadeFromItself(number, maker)
        || !addOperands(maker, sign, depth + 1)) {
      var reads = new HashSet<Object>();
      signs.putIfAbsent(new Term(spell(number, reads, 0), reads), sign);
    }
  }

  /** As after {@code time += step}. It is then a variable, and no name for a formula. */
  private boolean isMadeFromItself(AbstractInsnNode number, AbstractInsnNode maker) {
    if (number == maker || !(number instanceof VarInsnNode local)) return false;
    var reads = new HashSet<Object>();
    spell(maker, reads, 0);
    return reads.contains(local.var);
  }

  /** Those of a local that a branch has chosen, as in {@code part = isFull ? h : x - z}. */
  private void addArms(AbstractInsnNode number) {
    if (!(number instanceof VarInsnNode)) return;
    List<AbstractInsnNode> arms =
        sources.of(number).get(0).stream()
            .flatMap(store -> sources.of(store).get(0).stream())
            .toList();
    if (arms.size() > 1 && arms.stream().noneMatch(arm -> isMadeFromItself(number, arm))) {
      // A full cell's width is no level.
      addEither(arms.stream().filter(arm -> of(arm, sources).signs.size() > 1).toList(), 1, 1);
    }
  }

  /** The constants of one arm say nothing of the other. */
  private void addEither(List<AbstractInsnNode> arms, int sign, int depth) {
    int before = constants.size();
    arms.forEach(arm -> add(arm, sign, depth));
    constants.subList(before, constants.size()).clear();
  }

  private boolean addOperands(AbstractInsnNode step, int sign, int depth) {
    if (SpecialCases.isMath(step, HINGES)) {
      addEither(Arrays.asList(sources.only(step, 0), sources.only(step, 1)), sign, depth);
      return true;
    }
    switch (step.getOpcode()) {
      case DADD, DSUB -> {
        add(sources.only(step, 0), sign, depth);
        add(sources.only(step, 1), step.getOpcode() == DSUB ? -sign : sign, depth);
      }
      case DNEG -> add(sources.only(step, 0), -sign, depth);
      case DDIV, DREM -> add(sources.only(step, 0), sign, depth);
      case DMUL -> {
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
        // A relative margin, as in `end * (1 - 1e-12)`.
        if (scale != null && Math.abs(scale - 1) < 1e-8) constants.add(sign * (scale - 1));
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

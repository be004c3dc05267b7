package revenant.transform.prepare;

import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.analysis.Interpreter;
import org.objectweb.asm.tree.analysis.SourceInterpreter;
import org.objectweb.asm.tree.analysis.Value;

/**
 * Runs bytecode on made-up numbers. Whatever it cannot know, such as a field or another method's
 * result, is an <i>unknown</i>, and gets an arbitrary value that its spelling decides.
 */
final class Rehearsal extends Interpreter<Rehearsal.Term> implements Opcodes {
  /** {@code unknowns} are the spellings of those that it is computed from. */
  record Term(int size, double value, long spelling, Set<Long> unknowns) implements Value {
    @Override
    public int getSize() {
      return size;
    }
  }

  // It knows the sizes of results.
  private static final SourceInterpreter SIZES = new SourceInterpreter();

  private final Map<Long, Double> given;
  private final Map<Long, Term> stored = new HashMap<>();

  /** {@code given} has the values of some terms, by their spellings. */
  Rehearsal(Map<Long, Double> given) {
    super(ASM9);
    this.given = given;
  }

  /** What has been stored, passed on or returned, by its place. */
  Map<Long, Term> stored() {
    return stored;
  }

  Term unknown(int size, long spelling) {
    return term(size, arbitrary(spelling), spelling, Set.of(spelling));
  }

  static long spell(Object... parts) {
    return new SplittableRandom(Arrays.hashCode(parts)).nextLong();
  }

  private static double arbitrary(long seed) {
    return new SplittableRandom(seed).nextDouble(0.55, 1.45);
  }

  private Term term(int size, double value, long spelling, Set<Long> unknowns) {
    return new Term(size, given.getOrDefault(spelling, value), spelling, unknowns);
  }

  @Override
  public Term newValue(Type type) {
    return unknown(1, 0);
  }

  @Override
  public Term newOperation(AbstractInsnNode node) {
    int opcode = node.getOpcode();
    int size = SIZES.newOperation(node).size;
    Number constant = null;
    if (opcode >= ICONST_M1 && opcode <= ICONST_5) constant = opcode - ICONST_0;
    if (opcode == DCONST_0 || opcode == DCONST_1) constant = opcode - DCONST_0;
    if (node instanceof IntInsnNode small) constant = small.operand;
    if (node instanceof LdcInsnNode ldc && ldc.cst instanceof Number large) constant = large;
    if (constant == null) return load(size, spell(Sources.nameOf(node)));
    return new Term(size, constant.doubleValue(), spell(constant.doubleValue()), Set.of());
  }

  @Override
  public Term copyOperation(AbstractInsnNode node, Term term) {
    return term;
  }

  @Override
  public Term unaryOperation(AbstractInsnNode node, Term a) {
    int size = SIZES.unaryOperation(node, null).size;
    return switch (node.getOpcode()) {
      case DNEG, INEG -> computed(node, size, -a.value, List.of(a));
      case I2D -> new Term(size, a.value, a.spelling, Set.of());
      case IINC -> computed(node, 1, a.value + ((IincInsnNode) node).incr, List.of(a));
      case GETFIELD -> load(size, spell(Sources.nameOf(node), a.spelling));
      case PUTSTATIC -> store(spell(Sources.nameOf(node)), a);
      default -> opaque(node, size, List.of(a));
    };
  }

  @Override
  public Term binaryOperation(AbstractInsnNode node, Term a, Term b) {
    int size = SIZES.binaryOperation(node, null, null).size;
    List<Term> both = List.of(a, b);
    return switch (node.getOpcode()) {
      case DADD, IADD -> computed(node, size, a.value + b.value, both);
      case DSUB, ISUB -> computed(node, size, a.value - b.value, both);
      case DMUL, IMUL -> computed(node, size, a.value * b.value, both);
      case DDIV -> computed(node, size, a.value / b.value, both);
      case DCMPL, DCMPG -> computed(node, 1, Math.signum(a.value - b.value), both);
      case DALOAD -> load(size, spell(a.spelling, b.spelling));
      case PUTFIELD -> store(spell(Sources.nameOf(node), a.spelling), b);
      default -> opaque(node, size, both);
    };
  }

  @Override
  public Term ternaryOperation(AbstractInsnNode node, Term array, Term index, Term term) {
    return store(spell(array.spelling, index.spelling), term);
  }

  @Override
  public Term naryOperation(AbstractInsnNode node, List<? extends Term> operands) {
    int size = SIZES.naryOperation(node, null).size;
    if (node instanceof MethodInsnNode call && call.owner.endsWith("Math")) {
      Class<?>[] types = new Class<?>[operands.size()];
      Arrays.fill(types, double.class);
      try {
        Object[] values = operands.stream().map(Term::value).toArray();
        var value = (Number) Math.class.getMethod(call.name, types).invoke(null, values);
        return computed(node, size, value.doubleValue(), operands);
      } catch (ReflectiveOperationException notInMath) {
        return opaque(node, size, operands);
      }
    }
    for (int k = 0; k < operands.size(); ++k) {
      store(spell(Sources.nameOf(node), k), operands.get(k));
    }
    return opaque(node, size, operands);
  }

  @Override
  public void returnOperation(AbstractInsnNode node, Term term, Term expected) {
    store(spell(node.getOpcode()), term);
  }

  @Override
  public Term merge(Term a, Term b) {
    throw new UnsupportedOperationException("a rehearsal follows one path");
  }

  Term load(int size, long place) {
    return Objects.requireNonNullElseGet(stored.get(place), () -> unknown(size, place));
  }

  private Term store(long place, Term term) {
    stored.put(place, term);
    return term;
  }

  private static long spellingOf(AbstractInsnNode node, List<? extends Term> operands) {
    return spell(
        node.getOpcode(), Sources.nameOf(node), operands.stream().map(Term::spelling).toList());
  }

  private Term computed(
      AbstractInsnNode node, int size, double value, List<? extends Term> operands) {
    var unknowns = new HashSet<Long>();
    operands.forEach(each -> unknowns.addAll(each.unknowns()));
    return term(size, value, spellingOf(node, operands), unknowns);
  }

  /** Its value jumps with its operands', so that nothing is concluded from it. */
  private Term opaque(AbstractInsnNode node, int size, List<? extends Term> operands) {
    long spelling = spellingOf(node, operands);
    long seed = spell(spelling, operands.stream().map(Term::value).toList());
    return term(size, arbitrary(seed), spelling, Set.of(spelling));
  }
}

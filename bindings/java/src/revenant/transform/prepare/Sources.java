package revenant.transform.prepare;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import org.objectweb.asm.tree.analysis.Analyzer;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.Frame;
import org.objectweb.asm.tree.analysis.SourceInterpreter;
import org.objectweb.asm.tree.analysis.SourceValue;
import revenant.transform.analyse.Effects;

/** For each instruction of a method, those that may have made its operands. */
final class Sources extends SourceInterpreter {
  private final Map<AbstractInsnNode, List<Set<AbstractInsnNode>>> operands = new HashMap<>();
  private Frame<SourceValue>[] frames;

  private Sources() {
    super(ASM9);
  }

  static Sources in(String className, MethodNode method) {
    var sources = new Sources();
    try {
      sources.frames = new Analyzer<>(sources).analyze(className, method);
    } catch (AnalyzerException malformed) {
      throw new IllegalArgumentException(malformed);
    }
    return sources;
  }

  Frame<SourceValue> frameAt(int index) {
    return frames[index];
  }

  /** The operand of a local's load is made by its stores. */
  List<Set<AbstractInsnNode>> of(AbstractInsnNode user) {
    return operands.getOrDefault(user, List.of());
  }

  /** Null unless there is just one. */
  AbstractInsnNode only(AbstractInsnNode user, int operand) {
    Set<AbstractInsnNode> makers = of(user).get(operand);
    return makers.size() == 1 ? makers.iterator().next() : null;
  }

  /** As {@code a[i][k]} is twice, whatever is stored between. */
  boolean areSpelledAlike(AbstractInsnNode a, AbstractInsnNode b) {
    if (a == null || b == null || a.getOpcode() != b.getOpcode()) return false;
    if (!Objects.equals(nameOf(a), nameOf(b)) || of(a).size() != of(b).size()) return false;
    return a instanceof VarInsnNode
        || IntStream.range(0, of(a).size()).allMatch(k -> areSpelledAlike(only(a, k), only(b, k)));
  }

  @Override
  public SourceValue copyOperation(AbstractInsnNode user, SourceValue value) {
    if (!(user instanceof VarInsnNode)) return value;
    note(user, List.of(value));
    return super.copyOperation(user, value);
  }

  @Override
  public SourceValue unaryOperation(AbstractInsnNode user, SourceValue value) {
    note(user, List.of(value));
    return super.unaryOperation(user, value);
  }

  @Override
  public SourceValue binaryOperation(AbstractInsnNode user, SourceValue a, SourceValue b) {
    note(user, List.of(a, b));
    return super.binaryOperation(user, a, b);
  }

  @Override
  public SourceValue ternaryOperation(
      AbstractInsnNode user, SourceValue a, SourceValue b, SourceValue c) {
    note(user, List.of(a, b, c));
    return super.ternaryOperation(user, a, b, c);
  }

  @Override
  public SourceValue naryOperation(AbstractInsnNode user, List<? extends SourceValue> values) {
    note(user, values);
    return super.naryOperation(user, values);
  }

  private void note(AbstractInsnNode user, List<? extends SourceValue> values) {
    operands.put(user, values.stream().map(value -> value.insns).toList());
  }

  static Object nameOf(AbstractInsnNode node) {
    if (node instanceof VarInsnNode local) return local.var;
    if (node instanceof FieldInsnNode field) return field.owner + "." + field.name;
    if (node instanceof MethodInsnNode call) return Effects.keyOf(call);
    if (node instanceof IntInsnNode constant) return constant.operand;
    return node instanceof LdcInsnNode constant ? constant.cst : null;
  }
}

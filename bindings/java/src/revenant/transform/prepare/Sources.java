package revenant.transform.prepare;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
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
  private final Map<AbstractInsnNode, List<Set<AbstractInsnNode>>> operands = new LinkedHashMap<>();
  private Frame<SourceValue>[] frames;
  // Few methods need them.
  private Map<AbstractInsnNode, List<AbstractInsnNode>> users;
  private final int parameterWords;

  private Sources(MethodNode method) {
    super(ASM9);
    int receiver = (method.access & ACC_STATIC) != 0 ? 0 : 1;
    parameterWords = (Type.getArgumentsAndReturnSizes(method.desc) >> 2) - 1 + receiver;
  }

  static Sources in(String className, MethodNode method) {
    var sources = new Sources(method);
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

  List<AbstractInsnNode> usersOf(AbstractInsnNode maker) {
    if (users == null) {
      users = new HashMap<>();
      operands.forEach(
          (user, makers) ->
              makers.stream()
                  .flatMap(Set::stream)
                  .forEach(each -> users.computeIfAbsent(each, x -> new ArrayList<>()).add(user)));
    }
    return users.getOrDefault(maker, List.of());
  }

  /** Null unless there is just one. */
  AbstractInsnNode only(AbstractInsnNode user, int operand) {
    Set<AbstractInsnNode> makers = of(user).get(operand);
    return makers.size() == 1 ? makers.iterator().next() : null;
  }

  /** What a local was set to, if that is one instruction's; and otherwise the maker itself. */
  AbstractInsnNode definitionOf(AbstractInsnNode maker) {
    if (!(maker instanceof VarInsnNode) || of(maker).isEmpty()) return maker;
    AbstractInsnNode set = only(maker, 0);
    boolean isKnown = set instanceof VarInsnNode && !of(set).isEmpty() && only(set, 0) != null;
    // A parameter's first value has no maker, so one that is set again may seem to be set once.
    return isKnown && ((VarInsnNode) set).var >= parameterWords ? only(set, 0) : maker;
  }

  /** The maker, and all that its value is computed from, as far as they are {@code followed}. */
  Set<AbstractInsnNode> sliceOf(AbstractInsnNode maker, Predicate<AbstractInsnNode> followed) {
    var slice = new LinkedHashSet<AbstractInsnNode>();
    var waiting = new ArrayDeque<>(List.of(maker));
    while (!waiting.isEmpty()) {
      AbstractInsnNode node = waiting.pop();
      if (followed.test(node) && slice.add(node)) of(node).forEach(waiting::addAll);
    }
    return slice;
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

  /** The owner does not count: an interface or a superclass may name the method. */
  static boolean mayCall(AbstractInsnNode node, MethodNode method) {
    return node instanceof MethodInsnNode call
        && call.name.equals(method.name)
        && call.desc.equals(method.desc);
  }

  /** The local or the field that it sets, as {@link #nameOf} gives it. Otherwise null. */
  static Object nameWrittenBy(AbstractInsnNode node) {
    if (node instanceof IincInsnNode count) return count.var;
    int opcode = node.getOpcode();
    boolean sets =
        (opcode >= ISTORE && opcode <= ASTORE) || opcode == PUTFIELD || opcode == PUTSTATIC;
    return sets ? nameOf(node) : null;
  }

  static Object nameOf(AbstractInsnNode node) {
    if (node instanceof VarInsnNode local) return local.var;
    if (node instanceof FieldInsnNode field) return field.owner + "." + field.name;
    if (node instanceof MethodInsnNode call) return Effects.keyOf(call);
    if (node instanceof IntInsnNode constant) return constant.operand;
    return node instanceof LdcInsnNode constant ? constant.cst : null;
  }
}

package revenant.transform.prepare;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Convergence;
import revenant.detail.Convergence.Form;

/**
 * Finds the comparisons that end a loop once a size is below a bound. The run tells which bounds
 * are tolerances: see {@code revenant.detail.Convergence}.
 */
final class Iterations implements Opcodes {
  /** The loop's ends are indices of instructions. {@code size} says which operand that is. */
  record End(AbstractInsnNode comparison, int size, int first, int last) {}

  record Exit(Stretch loop, boolean isByJump) {}

  /** A place in the code, with the constant on top of the stack and a flag whose value is known. */
  private record Way(AbstractInsnNode node, Integer top, int flag, int value) {}

  // Not of numbers alone; nor of a count, since a quadrature that it refines may be exact at once.
  private static final Pattern OF_STATE = Pattern.compile("(?![(](D+[)]|(.*[;DF])?[IJ])).*D");

  private final InsnList code;
  private final Sources sources;
  private final End end;

  Iterations(InsnList code, Sources sources, End end) {
    this.code = code;
    this.sources = sources;
    this.end = end;
  }

  /** Null unless the comparison is of an order, and ends a loop. */
  static End endAt(AbstractInsnNode comparison, InsnList code) {
    int jump = comparison.getNext().getOpcode();
    Exit exit = jump == IFEQ || jump == IFNE ? null : exitAt(comparison, code);
    if (exit == null) return null;
    int size = (jump == IFLT || jump == IFLE) == exit.isByJump ? 0 : 1;
    return new End(comparison, size, exit.loop.first(), exit.loop.last());
  }

  /** Null unless one side of the jump after it leaves a loop and the other does not. */
  static Exit exitAt(AbstractInsnNode condition, InsnList code) {
    var jump = (JumpInsnNode) condition.getNext();
    List<Stretch> loops = Stretch.loopsAround(condition, code);
    if (loops.isEmpty()) return null;
    Stretch loop = loops.get(0);
    var ways = new Iterations(code, null, new End(condition, 0, loop.first(), loop.last()));
    boolean isByJump = ways.leavesFrom(jump.label);
    return isByJump != ways.leavesFrom(jump.getNext()) ? new Exit(loop, isByJump) : null;
  }

  /** False for a search, a count of time, and a last step that gives the result its slope. */
  static boolean converges(End end, InsnList code, Sources sources) {
    var loop = new Iterations(code, sources, end);
    AbstractInsnNode size = sources.only(end.comparison, end.size);
    AbstractInsnNode bound = sources.only(end.comparison, 1 - end.size);
    if (size == null || loop.isFixed(size) || (isLarge(bound) && loop.restatedForm() == null)) {
      return false;
    }
    return (end.size == 0 ? !loop.isData(bound) : loop.isFixed(bound))
        && !loop.isData(size)
        && loop.body().anyMatch(Iterations::changesState)
        && !new LastSteps(end, code, sources).isEnough(size, 0);
  }

  /** Whether it stands before the loop, has the same bound, and keeps it from beginning. */
  static boolean guards(AbstractInsnNode comparison, End end, InsnList code, Sources sources) {
    var jump = (JumpInsnNode) comparison.getNext();
    if (end.size != 0 || code.indexOf(comparison) > end.first || sources.of(comparison).isEmpty()) {
      return false;
    }
    var toLoop = new Iterations(code, sources, new End(end.comparison, 0, 0, end.last));
    boolean jumpsIfLess = jump.getOpcode() == IFLT || jump.getOpcode() == IFLE;
    return sources.areSpelledAlike(sources.only(comparison, 1), sources.only(end.comparison, 1))
        && toLoop.leavesFrom(jumpsIfLess ? jump.label : jump.getNext())
        && !toLoop.leavesFrom(jumpsIfLess ? jump.getNext() : jump.label);
  }

  /** {@code NUMBER} stands for a norm too. */
  static Form formOf(ZeroTest test, End end, InsnList code, Sources sources) {
    var loop = new Iterations(code, sources, end);
    Form restated = loop.restatedForm();
    return restated != null ? restated : loop.testsEnergy(test) ? Form.ENERGY : Form.NUMBER;
  }

  /** Null unless it tests a logarithm, or a quotient against 1. */
  private Form restatedForm() {
    AbstractInsnNode size = sources.only(end.comparison, end.size);
    AbstractInsnNode bound = sources.only(end.comparison, 1 - end.size);
    if (size == null || bound == null) return null;
    size = sources.definitionOf(size);
    if (SpecialCases.isMath(size, Set.of("log10"))) return Form.DECIMAL_LOGARITHM;
    if (SpecialCases.isMath(size, Set.of("log"))) return Form.LOGARITHM;
    return size.getOpcode() == DDIV && bound.getOpcode() == DCONST_1 ? Form.IN_TOLERANCES : null;
  }

  /** The change in something that a call or a loop makes anew from the state. */
  private boolean testsEnergy(ZeroTest test) {
    AbstractInsnNode change = test.absolute() != null ? sources.only(test.absolute(), 0) : null;
    if (change != null) change = sources.definitionOf(change);
    if (change == null || change.getOpcode() != DSUB) return false;
    List<AbstractInsnNode> terms =
        Stream.of(sources.only(change, 0), sources.only(change, 1))
            .filter(Objects::nonNull)
            .toList();
    return terms.stream().anyMatch(this::readsState) && terms.stream().noneMatch(this::isResult);
  }

  private boolean readsState(AbstractInsnNode value) {
    return sources
        .sliceOf(value, node -> contains(node) && node.getOpcode() != ILOAD)
        .stream()
        .anyMatch(
            node ->
                node instanceof MethodInsnNode call
                    ? OF_STATE.matcher(call.desc).matches()
                    : isElement(node) && !sources.definitionOf(value).equals(node));
  }

  /** It is returned, and no method is given an array to change. */
  private boolean isResult(AbstractInsnNode term) {
    return body().noneMatch(Iterations::mayChangeArray)
        && Stream.of(code.toArray())
            .filter(exit -> exit.getOpcode() == DRETURN)
            .anyMatch(exit -> sources.areSpelledAlike(exit.getPrevious(), term));
  }

  private static boolean mayChangeArray(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.desc.contains("[")
        && call.desc.endsWith("V");
  }

  static boolean isLarge(AbstractInsnNode bound) {
    return bound == null
        || Set.of(DCONST_0, DCONST_1).contains(bound.getOpcode())
        || (bound instanceof LdcInsnNode constant
            && ((Number) constant.cst).doubleValue() > Convergence.LARGEST_TOLERANCE);
  }

  private static boolean changesState(AbstractInsnNode node) {
    return Set.of(DSTORE, DASTORE, PUTFIELD, PUTSTATIC).contains(node.getOpcode())
        || (node instanceof MethodInsnNode call && !call.owner.endsWith("Math"));
  }

  Stream<AbstractInsnNode> body() {
    return IntStream.rangeClosed(end.first, end.last).mapToObj(code::get);
  }

  private boolean contains(AbstractInsnNode node) {
    return node != null && code.indexOf(node) >= end.first && code.indexOf(node) <= end.last;
  }

  boolean isFixed(AbstractInsnNode value) {
    if (value instanceof VarInsnNode) return storesInLoop(value).findAny().isEmpty();
    return Sum.valueOf(value) != null;
  }

  /** An array's element, as in a sort or a look-up. */
  private boolean isData(AbstractInsnNode value) {
    if (!(value instanceof VarInsnNode)) return isElement(value);
    return valuesInLoop(value).anyMatch(Iterations::isElement);
  }

  static boolean isElement(AbstractInsnNode value) {
    return value.getOpcode() == DALOAD;
  }

  Stream<AbstractInsnNode> storesInLoop(AbstractInsnNode load) {
    return sources.of(load).stream().flatMap(Set::stream).filter(this::contains);
  }

  Stream<AbstractInsnNode> valuesInLoop(AbstractInsnNode load) {
    return storesInLoop(load).map(set -> sources.only(set, 0)).filter(Objects::nonNull);
  }

  /** True if no way from there comes to the test again, and not all of them throw. */
  private boolean leavesFrom(AbstractInsnNode start) {
    var waiting = new ArrayDeque<>(List.of(new Way(start, null, -1, 0)));
    var seen = new HashSet<Way>();
    boolean leaves = false;
    while (!waiting.isEmpty()) {
      Way way = waiting.pop();
      if (way.node == end.comparison) return false;
      if (!seen.add(way) || way.node == null || way.node.getOpcode() == ATHROW) continue;
      int opcode = way.node.getOpcode();
      if (!contains(way.node) || (opcode >= IRETURN && opcode <= RETURN)) {
        leaves = true;
      } else {
        waiting.addAll(waysOn(way));
      }
    }
    return leaves;
  }

  private static List<Way> waysOn(Way way) {
    int opcode = way.node.getOpcode();
    AbstractInsnNode next = way.node.getNext();
    if (way.node instanceof JumpInsnNode jump) {
      if (opcode == GOTO) return List.of(new Way(jump.label, way.top, way.flag, way.value));
      var sides = Stream.of(jump.label, next);
      if (way.top != null && (opcode == IFEQ || opcode == IFNE)) {
        sides = Stream.of((way.top == 0) == (opcode == IFEQ) ? jump.label : next);
      }
      return sides.map(side -> new Way(side, null, way.flag, way.value)).toList();
    }
    int local = way.node instanceof VarInsnNode access ? access.var : -2;
    if (opcode == ISTORE && way.top != null && (way.flag < 0 || way.flag == local)) {
      return List.of(new Way(next, null, local, way.top));
    }
    Integer top = null;
    if (opcode < 0) top = way.top;
    if (opcode == ICONST_0 || opcode == ICONST_1) top = opcode - ICONST_0;
    if (opcode == ILOAD && local == way.flag) top = way.value;
    return List.of(
        new Way(next, top, opcode == ISTORE && local == way.flag ? -1 : way.flag, way.value));
  }
}

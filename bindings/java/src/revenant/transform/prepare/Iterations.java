package revenant.transform.prepare;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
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

/**
 * Finds the comparisons that end a loop once a size is below a bound. The run tells which bounds
 * are tolerances: see {@code revenant.detail.Convergence}.
 */
final class Iterations implements Opcodes {
  /** The loop's ends are indices of instructions. {@code size} says which operand that is. */
  record End(AbstractInsnNode comparison, int size, int first, int last) {}

  /** A place in the code, with the constant on top of the stack and a flag whose value is known. */
  private record Way(AbstractInsnNode node, Integer top, int flag, int value) {}

  private static final Set<String> ADDERS = Set.of("add", "subtract", "plus", "minus");

  private final InsnList code;
  private final Sources sources;
  private final End end;

  private Iterations(InsnList code, Sources sources, End end) {
    this.code = code;
    this.sources = sources;
    this.end = end;
  }

  /** Null unless one side of the jump leaves a loop and the other does not. */
  static End endAt(AbstractInsnNode comparison, InsnList code) {
    var jump = (JumpInsnNode) comparison.getNext();
    if (jump.getOpcode() == IFEQ || jump.getOpcode() == IFNE) return null;
    int first = -1;
    int last = -1;
    for (AbstractInsnNode node = jump; node != null; node = node.getNext()) {
      int target = node instanceof JumpInsnNode back ? code.indexOf(back.label) : -1;
      if (target < 0 || target < first || target > code.indexOf(comparison)) continue;
      first = target;
      last = code.indexOf(node);
    }
    if (first < 0) return null;
    var loop = new Iterations(code, null, new End(comparison, 0, first, last));
    boolean jumpLeaves = loop.leavesFrom(jump.label);
    if (jumpLeaves == loop.leavesFrom(jump.getNext())) return null;
    boolean jumpsIfLess = jump.getOpcode() == IFLT || jump.getOpcode() == IFLE;
    return new End(comparison, jumpsIfLess == jumpLeaves ? 0 : 1, first, last);
  }

  /** False for a search, a count of time, and a step that the result has already been given. */
  static boolean converges(End end, InsnList code, Sources sources) {
    var loop = new Iterations(code, sources, end);
    AbstractInsnNode size = sources.only(end.comparison, end.size);
    AbstractInsnNode bound = sources.only(end.comparison, 1 - end.size);
    if (size == null || loop.isFixed(size) || isLarge(bound)) return false;
    return (end.size == 0 ? !loop.isData(bound) : loop.isFixed(bound))
        && !loop.isData(size)
        && loop.body().anyMatch(Iterations::changesState)
        && !loop.hasAdded(size, 0);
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

  static boolean isLarge(AbstractInsnNode bound) {
    return bound == null
        || (bound.getOpcode() >= FCONST_0 && bound.getOpcode() <= DCONST_1)
        || (bound instanceof LdcInsnNode constant
            && ((Number) constant.cst).doubleValue() > Convergence.LARGEST_TOLERANCE);
  }

  private static boolean changesState(AbstractInsnNode node) {
    return Set.of(DSTORE, FSTORE, DASTORE, FASTORE, PUTFIELD, PUTSTATIC).contains(node.getOpcode())
        || (node instanceof MethodInsnNode call && !call.owner.endsWith("Math"));
  }

  private Stream<AbstractInsnNode> body() {
    return IntStream.rangeClosed(end.first, end.last).mapToObj(code::get);
  }

  private boolean contains(AbstractInsnNode node) {
    return node != null && code.indexOf(node) >= end.first && code.indexOf(node) <= end.last;
  }

  private boolean isFixed(AbstractInsnNode value) {
    if (value instanceof VarInsnNode) return storesInLoop(value).findAny().isEmpty();
    return value instanceof LdcInsnNode
        || (value.getOpcode() >= FCONST_0 && value.getOpcode() <= DCONST_1);
  }

  /** An array's element, as in a sort or a look-up. */
  private boolean isData(AbstractInsnNode value) {
    if (!(value instanceof VarInsnNode)) return isElement(value);
    return valuesInLoop(value).anyMatch(Iterations::isElement);
  }

  private static boolean isElement(AbstractInsnNode value) {
    return value.getOpcode() == DALOAD || value.getOpcode() == FALOAD;
  }

  private Stream<AbstractInsnNode> storesInLoop(AbstractInsnNode load) {
    return sources.of(load).stream().flatMap(Set::stream).filter(this::contains);
  }

  private Stream<AbstractInsnNode> valuesInLoop(AbstractInsnNode load) {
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

  /** Newton's last step and a series' last term have a slope, and the result has been given it. */
  private boolean hasAdded(AbstractInsnNode size, int depth) {
    if (size == null || depth > 8 || sources.of(size).isEmpty()) return false;
    int opcode = size.getOpcode();
    if (size instanceof VarInsnNode && (opcode == ALOAD || opcode == DLOAD || opcode == FLOAD)) {
      if (opcode == ALOAD) return isAddedAfter(code.get(end.first), size);
      return storesInLoop(size)
          .anyMatch(set -> isAddedAfter(set, size) || hasAdded(sources.only(set, 0), depth + 1));
    }
    if (opcode == DSUB || opcode == FSUB) {
      AbstractInsnNode a = sources.only(size, 0);
      AbstractInsnNode b = sources.only(size, 1);
      return isStepFrom(a, b) || isStepFrom(b, a);
    }
    boolean scales = opcode == DMUL || opcode == FMUL;
    return (scales || opcode == DDIV || opcode == FDIV || size instanceof MethodInsnNode)
        && (hasAdded(sources.only(size, 0), depth + 1)
            || (scales && hasAdded(sources.only(size, 1), depth + 1)));
  }

  /** As in {@code next = x - f / slope}, with x tested against next or against its old self. */
  private boolean isStepFrom(AbstractInsnNode later, AbstractInsnNode earlier) {
    if (!(later instanceof VarInsnNode) || !(earlier instanceof VarInsnNode)) return false;
    boolean isCopy = valuesInLoop(earlier).anyMatch(each -> sources.areSpelledAlike(each, later));
    AbstractInsnNode base = isCopy ? later : earlier;
    return valuesInLoop(later)
        .anyMatch(sum -> isSum(sum) && isEither(sources.only(sum, 0), base, earlier));
  }

  private boolean isEither(AbstractInsnNode value, AbstractInsnNode a, AbstractInsnNode b) {
    return sources.areSpelledAlike(value, a) || sources.areSpelledAlike(value, b);
  }

  private static boolean isSum(AbstractInsnNode node) {
    return Set.of(DADD, DSUB, FADD, FSUB).contains(node.getOpcode())
        || (node instanceof MethodInsnNode call && ADDERS.contains(call.name));
  }

  /** Whether the local, or its elements, are added to something between there and the test. */
  private boolean isAddedAfter(AbstractInsnNode start, AbstractInsnNode local) {
    int from = code.indexOf(start);
    int test = code.indexOf(end.comparison);
    int to = from < test ? test : end.last;
    return IntStream.range(from, to)
        .mapToObj(code::get)
        .filter(sum -> isSum(sum) && sources.of(sum).size() == 2)
        .anyMatch(sum -> isTerm(sources.only(sum, 1), local));
  }

  private boolean isTerm(AbstractInsnNode term, AbstractInsnNode local) {
    if (term == null) return false;
    // A residual over a slope that varies is Newton's step.
    boolean isStep = Set.of(DDIV, FDIV).contains(term.getOpcode()) && sources.only(term, 1) != null
        && !isFixed(sources.only(term, 1));
    return sources.areSpelledAlike(isStep || isElement(term) ? sources.only(term, 0) : term, local);
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/** Finds the shortcuts of the form {@code if (a != 0) y += a * x}, which drop the slope of a. */
final class SkippedTerms implements Opcodes {
  /** What one side does with the number. To divide by it may be to guard a singularity. */
  private enum Role {
    NONE,
    TERM,
    OTHER
  }

  private static final Set<Integer> CONSTANTS = Set.of(DCONST_0, DCONST_1);
  private static final Set<Integer> KEEP_DEGREE = Set.of(DNEG, DDIV, DLOAD, DSTORE);

  private static final Set<String> KEEPERS = Set.of("valueOf", "put");

  private final InsnList code;
  private final Sources sources;
  private final AbstractInsnNode number;
  private final Map<AbstractInsnNode, Integer> degrees = new HashMap<>();

  private SkippedTerms(InsnList code, Sources sources, AbstractInsnNode number) {
    this.code = code;
    this.sources = sources;
    this.number = number;
  }

  static boolean areIn(InsnList code, Sources sources, ZeroTest test) {
    boolean hasConstant = CONSTANTS.contains(test.comparison().getPrevious().getOpcode());
    if (test.isExact() ? !hasConstant : test.absolute() == null) return false;
    if (setsFlag(test)) return true;
    AbstractInsnNode user = test.isExact() ? test.comparison() : test.absolute();
    return new SkippedTerms(code, sources, sources.only(user, 0)).skipsTerm(test);
  }

  /** For the second test of three ways, whose first side a tie skips. */
  static boolean areInThirdCase(InsnList code, Sources sources, ZeroTest test) {
    var terms = new SkippedTerms(code, sources, sources.only(test.comparison(), 0));
    var side =
        new Stretch(code, code.indexOf(test.jump()) + 1, code.indexOf(test.jump().label) - 1);
    return terms.roleIn(side) != Role.NONE
        || side.nodes()
            .anyMatch(last -> terms.endsSide(last, side) && terms.degreeOf(last) == 1);
  }

  /** As in {@code isPresent[k] = a[k] != 0}. A flag for the zeros is more likely a boundary's. */
  private static boolean setsFlag(ZeroTest test) {
    List<Integer> opcodes =
        Stream.<AbstractInsnNode>iterate(test.jump(), Objects::nonNull, AbstractInsnNode::getNext)
            .map(AbstractInsnNode::getOpcode)
            .filter(opcode -> opcode >= 0)
            .limit(5)
            .toList();
    int constant = test.comparison().getPrevious().getOpcode();
    return constant == DCONST_0
        && Stream.of(BASTORE, PUTFIELD)
            .anyMatch(store -> opcodes.equals(List.of(IFEQ, ICONST_1, GOTO, ICONST_0, store)));
  }

  private boolean skipsTerm(ZeroTest test) {
    List<Stretch> sides = Stretch.sidesOf(test, code);
    if (sides.isEmpty()) return false;
    if (!test.jumpsIfEqual() && trimsZeros(sides.get(0))) return true;
    return (roleIn(sides.get(1)) == Role.TERM || recordsIndex(sides.get(1)))
        && roleIn(sides.get(0)) == Role.NONE;
  }

  /** As in {@code while (c[n] == 0) --n}, whose whole body this side is. */
  private boolean trimsZeros(Stretch side) {
    List<Integer> opcodes =
        side.nodes().map(AbstractInsnNode::getOpcode).filter(opcode -> opcode >= 0).toList();
    return opcodes.equals(List.of(IINC, GOTO))
        && code.get(side.last()) instanceof JumpInsnNode back
        && code.indexOf(back.label) < side.first();
  }

  /** Noting where the numbers are not zero makes a pattern, and later code skips the rest. */
  private boolean recordsIndex(Stretch side) {
    for (int at = side.first() + 1; at <= side.last() && side.last() + 1 < code.size(); ++at) {
      AbstractInsnNode user = code.get(at);
      boolean keeps =
          user.getOpcode() == ISTORE
              || user.getOpcode() == IASTORE
              || (user instanceof MethodInsnNode call && call.name.equals("valueOf"));
      if (keeps
          && user.getPrevious().getOpcode() == ILOAD
          && sources.of(user.getPrevious()).stream()
              .flatMap(Set::stream)
              .anyMatch(maker -> maker.getOpcode() == IINC && code.indexOf(maker) > side.last())) {
        return true;
      }
    }
    return false;
  }

  private Role roleIn(Stretch side) {
    var roles = new ArrayList<>(List.of(Role.NONE));
    for (int at = side.first(); at <= side.last(); ++at) {
      AbstractInsnNode user = code.get(at);
      List<Set<AbstractInsnNode>> operands = sources.of(user);
      for (int k = 0; k < operands.size(); ++k) {
        int degree = degreeOf(operands.get(k));
        if (degree > 0) roles.add(roleOf(user, k, degree));
      }
      // The side's own value, as in `a != 0 ? a * x : 0`, is used after the two have joined.
      boolean isProduct = user.getOpcode() == DMUL;
      if (isProduct && degreeOf(user) == 1 && endsSide(user, side)) roles.add(Role.TERM);
    }
    return Collections.max(roles);
  }

  private boolean endsSide(AbstractInsnNode node, Stretch side) {
    return node.getNext().getOpcode() == GOTO || code.indexOf(node) == side.last();
  }

  private Role roleOf(AbstractInsnNode user, int operand, int degree) {
    int opcode = user.getOpcode();
    if (opcode == DDIV && operand == 1) return Role.OTHER;
    if (user instanceof MethodInsnNode call && !KEEPERS.contains(call.name)) return Role.OTHER;
    // Returning the number itself, or else some default, is a jump.
    boolean isChosen =
        Stretch.leaves(user) && sources.areSpelledAlike(sources.only(user, operand), number);
    boolean isPassedOn = KEEP_DEGREE.contains(opcode) || opcode == DMUL;
    return degree > 1 || isPassedOn || isChosen || ZeroTest.compares(user) ? Role.NONE : Role.TERM;
  }

  private int degreeOf(Set<AbstractInsnNode> makers) {
    return makers.stream().mapToInt(this::degreeOf).max().orElse(0);
  }

  /** The power of the number that its result is a multiple of, up to 2. */
  private int degreeOf(AbstractInsnNode maker) {
    if (sources.areSpelledAlike(maker, number)) return 1;
    Integer known = degrees.putIfAbsent(maker, 0);
    if (known != null) return known;
    List<Set<AbstractInsnNode>> operands = sources.of(maker);
    int degree = 0;
    if (maker.getOpcode() == DMUL) {
      degree = Math.min(2, degreeOf(operands.get(0)) + degreeOf(operands.get(1)));
    } else if (KEEP_DEGREE.contains(maker.getOpcode())) {
      degree = degreeOf(operands.get(0));
    }
    degrees.put(maker, degree);
    return degree;
  }
}

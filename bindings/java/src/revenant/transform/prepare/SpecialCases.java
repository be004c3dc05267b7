package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * A <i>special case</i> takes the place of a general method at isolated points, as a table of
 * factorials does the gamma function's at whole numbers. The method is too large to be rehearsed,
 * as a patch's formula is, and the special case seldom has its slope.
 */
final class SpecialCases implements Opcodes {
  static final Set<String> ROUNDINGS = Set.of("floor", "ceil", "rint", "round");

  private final InsnList code;
  private final Sources sources;

  SpecialCases(InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
  }

  /** Whether it tests for a whole number, or skips a loop or a call that alone uses its numbers. */
  boolean areIn(ZeroTest test) {
    if (!test.isExact() && test.absolute() == null) return false;
    List<Stretch> sides = Stretch.sidesOf(test, code);
    if (sides.isEmpty()) return false;
    Stretch special = sides.get(0);
    Stretch general = sides.get(1);
    if (special.nodes().anyMatch(SpecialCases::rejects)) return false;
    AbstractInsnNode whole = wholeNumberOf(test);
    if (whole != null) return isUsedIn(general, whole);
    return general.nodes().anyMatch(node -> Searches.isCall(node) || goesBackIn(general, node))
        && numbersOf(test).stream().anyMatch(number -> isUsedIn(general, number))
        && !isClearedBy(special, test);
  }

  /** Whether it finds many numbers equal by their largest and least, which may be the same one. */
  boolean isOfSpread(ZeroTest test) {
    AbstractInsnNode a = sources.only(test.comparison(), 0);
    AbstractInsnNode b = sources.only(test.comparison(), 1);
    if (a == null || b == null || Outcomes.failsAt(test.equalSide())) return false;
    AbstractInsnNode gap = sources.definitionOf(a);
    if (gap.getOpcode() == DSUB) return areEnds(sources.only(gap, 0), sources.only(gap, 1));
    return test.isExact() && (areEnds(a, b) || areEnds(b, a));
  }

  private boolean areEnds(AbstractInsnNode largest, AbstractInsnNode least) {
    List<AbstractInsnNode> low = weighedFor(least, "min");
    return weighedFor(largest, "max").stream()
        .anyMatch(x -> low.stream().anyMatch(y -> sources.areSpelledAlike(x, y)));
  }

  private List<AbstractInsnNode> weighedFor(AbstractInsnNode end, String call) {
    if (end == null) return List.of();
    return sources.sliceOf(end, x -> x instanceof VarInsnNode || isMath(x, Set.of(call))).stream()
        .filter(MethodInsnNode.class::isInstance)
        .flatMap(each -> sources.of(each).stream().flatMap(Set::stream))
        .filter(each -> Sum.valueOf(each) == null)
        .toList();
  }

  /** Those that it compares, but for constants. */
  List<AbstractInsnNode> numbersOf(ZeroTest test) {
    AbstractInsnNode user = test.isExact() ? test.comparison() : test.absolute();
    return IntStream.range(0, sources.of(user).size())
        .mapToObj(k -> sources.only(user, k))
        .filter(number -> number != null && !sources.of(number).isEmpty())
        .toList();
  }

  /** An equal side that uses the number may well give it its slope. */
  boolean isClearedBy(Stretch special, ZeroTest test) {
    List<AbstractInsnNode> numbers = numbersOf(test);
    return special.nodes().anyMatch(SpecialCases::rejects)
        || (numbers.size() == 1 && isUsedIn(special, numbers.get(0)));
  }

  static boolean orders(AbstractInsnNode node) {
    return ZeroTest.compares(node)
        || (node instanceof MethodInsnNode call && call.name.equals("compare"));
  }

  /** Such a side checks the domain. */
  private static boolean rejects(AbstractInsnNode node) {
    return node.getOpcode() == ATHROW
        || (node instanceof LdcInsnNode constant
            && constant.cst instanceof Double number
            && !Double.isFinite(number));
  }

  static boolean goesBackIn(Stretch side, AbstractInsnNode node) {
    return node instanceof JumpInsnNode jump
        && side.contains(jump.label)
        && side.code().indexOf(jump.label) < side.code().indexOf(jump);
  }

  boolean isUsedIn(Stretch side, AbstractInsnNode number) {
    return side.nodes()
        .filter(user -> !orders(user))
        .flatMap(user -> sources.of(user).stream().flatMap(Set::stream))
        .anyMatch(operand -> sources.areSpelledAlike(operand, number));
  }

  private AbstractInsnNode wholeNumberOf(ZeroTest test) {
    AbstractInsnNode pair = test.comparison();
    AbstractInsnNode tested = sources.only(test.isExact() ? pair : test.absolute(), 0);
    if (tested == null) return null;
    tested = sources.definitionOf(tested);
    if (tested.getOpcode() == DREM && tested.getPrevious().getOpcode() == DCONST_1) {
      return sources.only(tested, 0);
    }
    if (tested.getOpcode() == DSUB) pair = tested;
    for (int k = 0; k < 2; ++k) {
      if (isRounded(sources.only(pair, k), sources.only(pair, 1 - k), false)) {
        return sources.only(pair, 1 - k);
      }
    }
    return null;
  }

  private boolean isRounded(AbstractInsnNode whole, AbstractInsnNode number, boolean hasRounded) {
    if (whole == null) return false;
    if (sources.areSpelledAlike(whole, number)) return hasRounded;
    AbstractInsnNode maker = sources.definitionOf(whole);
    boolean rounds =
        Set.of(D2I, D2L, I2D, L2D, L2I).contains(maker.getOpcode()) || isMath(maker, ROUNDINGS);
    return rounds && isRounded(sources.only(maker, 0), number, true);
  }

  static boolean isMath(AbstractInsnNode node, Set<String> names) {
    return node instanceof MethodInsnNode call
        && call.owner.endsWith("Math")
        && names.contains(call.name);
  }
}

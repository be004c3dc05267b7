package revenant.transform.prepare;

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
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;
import revenant.transform.Coverage;

/**
 * A <i>special case</i> takes the place of a general method at isolated points, as a table of
 * factorials does the gamma function's at whole numbers. The method is too large to be rehearsed,
 * as a patch's formula is, and the special case seldom has its slope.
 */
final class SpecialCases implements Opcodes {
  private static final Set<String> ROUNDINGS = Set.of("floor", "ceil", "rint", "round");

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
    AbstractInsnNode user = test.isExact() ? test.comparison() : test.absolute();
    List<AbstractInsnNode> numbers =
        IntStream.range(0, sources.of(user).size())
            .mapToObj(k -> sources.only(user, k))
            .filter(number -> number != null && !sources.of(number).isEmpty())
            .toList();
    // One that uses the number may well give it its slope.
    return general.nodes().anyMatch(node -> Searches.isCall(node) || goesBackIn(general, node))
        && numbers.stream().anyMatch(number -> isUsedIn(general, number))
        && !(numbers.size() == 1 && isUsedIn(special, numbers.get(0)));
  }

  /** Such a side checks the domain. */
  private static boolean rejects(AbstractInsnNode node) {
    return node.getOpcode() == ATHROW
        || (node instanceof LdcInsnNode constant
            && constant.cst instanceof Double number
            && !Double.isFinite(number));
  }

  private static boolean goesBackIn(Stretch side, AbstractInsnNode node) {
    return node instanceof JumpInsnNode jump
        && side.contains(jump.label)
        && side.code().indexOf(jump.label) < side.code().indexOf(jump);
  }

  private boolean isUsedIn(Stretch side, AbstractInsnNode number) {
    return side.nodes()
        .filter(user -> !ZeroTest.compares(user))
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

  private static boolean isMath(AbstractInsnNode node, Set<String> names) {
    return node instanceof MethodInsnNode call
        && call.owner.endsWith("Math")
        && names.contains(call.name);
  }

  /** A quick look, which spares most methods an analysis. */
  static boolean mayInterpolate(AbstractInsnNode node) {
    return isMath(node, Set.of("ceil")) || isSearch(node);
  }

  private static boolean isSearch(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && (call.owner + "." + call.name + call.desc).equals("java/util/Arrays.binarySearch([DD)I");
  }

  /** At a knot, {@code floor(x)} and {@code ceil(x)} are one point, and a search finds just one. */
  boolean findsKnot(AbstractInsnNode node) {
    if (isSearch(node)) return returnsIfFound(node);
    return mayInterpolate(node)
        && Stream.of(code.toArray())
            .filter(each -> isMath(each, Set.of("floor")) && !sources.of(each).isEmpty())
            .map(floor -> sources.only(floor, 0))
            .filter(Objects::nonNull)
            .anyMatch(number -> sources.areSpelledAlike(number, sources.only(node, 0)));
  }

  /** As in {@code if (index >= 0) return table[index]}, with no use for the key. */
  private boolean returnsIfFound(AbstractInsnNode search) {
    if (search.getNext().getOpcode() != ISTORE) return false;
    List<AbstractInsnNode> test = Predicates.firstStepsFrom(search.getNext().getNext());
    if (test.size() < 2 || test.get(1).getOpcode() != IFLT) return false;
    AbstractInsnNode last = ((JumpInsnNode) test.get(1)).label.getPrevious();
    var found = new Stretch(code, code.indexOf(test.get(1)), code.indexOf(last));
    return Stretch.leaves(last) && !isUsedIn(found, sources.only(search, 1));
  }

  /** It uses the locals of a {@link Mark}, from {@code scratch} on. */
  static void markKnot(AbstractInsnNode call, String place, MethodNode method, int scratch) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    code.visitInsn(DUP2);
    code.visitVarInsn(DSTORE, scratch);
    if (isSearch(call)) {
      code.visitInsn(POP2);
      code.visitInsn(DUP);
      code.visitVarInsn(ASTORE, scratch + 2);
      code.visitVarInsn(DLOAD, scratch);
      method.instructions.insertBefore(call, steps.instructions);
      code.visitInsn(DUP);
      code.visitVarInsn(ALOAD, scratch + 2);
      code.visitVarInsn(DLOAD, scratch);
      code.visitLdcInsn(place);
      String descriptor = "(I[DDLjava/lang/String;)V";
      code.invokestatic(Coverage.STAND_INS + "StandIns", "reportFound", descriptor, false);
      method.instructions.insert(call, steps.instructions);
      return;
    }
    code.visitVarInsn(DLOAD, scratch);
    code.visitVarInsn(DLOAD, scratch);
    code.invoke(Models.class, "compareFraction");
    code.visitInsn(ICONST_0);
    Mark.callShortcut(steps, ShortcutKind.INTERVAL, true, place);
    method.instructions.insertBefore(call, steps.instructions);
  }
}

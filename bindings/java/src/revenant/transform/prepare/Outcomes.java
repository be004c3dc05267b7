package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import revenant.detail.ShortcutKind;

/**
 * A test for equality of no known form is a special case wherever its <i>outcome</i> may reach a
 * number in a way that a rehearsal cannot see: by a call, a loop, a flag or a reference. One that
 * only prints, keeps a tally or breaks a tie is none. It counts where its whole condition holds.
 */
final class Outcomes implements Opcodes {
  private static final int MOST_STEPS = 64;
  private static final Pattern MESSAGES =
      Pattern.compile(
          "java/io/Print.*|java/lang/(String.*|Double|Float|Integer|Long)|.*Logger|.*Exception");

  private record Condition(List<ZeroTest> tests, String place) {}

  private final Tallies tallies;
  private final InsnList code;
  private final Sources sources;
  private final SpecialCases specialCases;
  // By where they hold.
  private final Map<AbstractInsnNode, Condition> conditions = new LinkedHashMap<>();

  Outcomes(Tallies tallies, InsnList code, Sources sources) {
    this.tallies = tallies;
    this.code = code;
    this.sources = sources;
    specialCases = new SpecialCases(code, sources);
  }

  void add(ZeroTest test, String place) {
    if (!ZeroTest.mayBe(test.comparison()) || !(test.isExact() || test.absolute() != null)) return;
    conditions
        .computeIfAbsent(whereAllHolds(test), end -> new Condition(new ArrayList<>(), place))
        .tests()
        .add(test);
  }

  Stream<Gathering> gatherings() {
    return conditions.entrySet().stream()
        .filter(each -> each.getValue().tests().stream().anyMatch(this::decidesWork))
        .map(
            each ->
                new Gathering(
                    each.getValue().tests(),
                    ShortcutKind.SPECIAL_CASE,
                    List.of(each.getKey()),
                    each.getValue().place(),
                    0));
  }

  /** Past the later tests that fail in the same way as this one. */
  static AbstractInsnNode whereAllHolds(ZeroTest test) {
    AbstractInsnNode end = test.equalSide();
    AbstractInsnNode node = end;
    for (int steps = 0; steps < MOST_STEPS && !endsCondition(node); ++steps) {
      if (!(node instanceof JumpInsnNode jump)) {
        node = node.getNext();
        continue;
      }
      boolean failsByJump = areSameWay(jump.label, test.unequalSide());
      if (!failsByJump && !areSameWay(jump.getNext(), test.unequalSide())) break;
      end = node = failsByJump ? jump.getNext() : jump.label;
    }
    // Code that stood before a frame would be passed over by the jump.
    AbstractInsnNode frame = end;
    while (frame.getOpcode() < 0 && !(frame instanceof FrameNode)) frame = frame.getNext();
    return end instanceof LabelNode && frame instanceof FrameNode ? frame.getNext() : end;
  }

  static boolean endsCondition(AbstractInsnNode node) {
    return Stretch.leaves(node) || node.getOpcode() == ATHROW || stores(node);
  }

  private static boolean stores(AbstractInsnNode node) {
    int opcode = node.getOpcode();
    return (opcode >= ISTORE && opcode <= SASTORE) || opcode == PUTFIELD || opcode == PUTSTATIC;
  }

  private static boolean areSameWay(AbstractInsnNode a, AbstractInsnNode b) {
    Boolean answer = Predicates.answerAt(a);
    return Predicates.firstStepsFrom(a).get(0) == Predicates.firstStepsFrom(b).get(0)
        || (answer != null && answer.equals(Predicates.answerAt(b)));
  }

  private boolean decidesWork(ZeroTest test) {
    List<Stretch> sides = Stretch.sidesOf(test, code);
    if (sides.isEmpty() || specialCases.isClearedBy(sides.get(0), test)) return false;
    if (breaksTie(test) || isOfSentinel(test) || failsAt(test.unequalSide())) return false;
    if (dropsStale(test, sides)) return false;
    return sides.stream().anyMatch(side -> side.nodes().anyMatch(node -> isWork(node, side)))
        || addsUnseenTerm(test, sides)
        || givesKeptValue(test);
  }

  private boolean givesKeptValue(ZeroTest test) {
    var kept = new KeptValues(code, sources);
    return kept.isGivenAt(whereAllHolds(test))
        && specialCases.numbersOf(test).stream().anyMatch(x -> kept.isComputedWithAfter(test, x));
  }

  /** No change of the inputs moves a number away from one that stands for infinity. */
  private static boolean isOfSentinel(ZeroTest test) {
    return test.comparison().getPrevious() instanceof LdcInsnNode constant
        && Math.abs(((Number) constant.cst).doubleValue()) >= 0x1p64;
  }

  /** As a check of symmetry does, where there is no general method. */
  static boolean failsAt(AbstractInsnNode node) {
    while (node.getOpcode() != ATHROW && !(node instanceof JumpInsnNode) && !Stretch.leaves(node)) {
      node = node.getNext();
    }
    return node.getOpcode() == ATHROW;
  }

  /** As where a queue's entry is compared with the best so far, and is used only if it is that. */
  private boolean dropsStale(ZeroTest test, List<Stretch> sides) {
    List<AbstractInsnNode> pair = specialCases.numbersOf(test);
    return pair.size() == 2
        && isEmpty(sides.get(1))
        && pair.stream().anyMatch(number -> specialCases.isUsedIn(sides.get(0), number));
  }

  private static boolean isEmpty(Stretch side) {
    return side.nodes().allMatch(node -> node.getOpcode() < 0 || node.getOpcode() == GOTO);
  }

  private boolean isWork(AbstractInsnNode node, Stretch side) {
    if (sources.frameAt(code.indexOf(node)) == null) return false;
    if (node instanceof MethodInsnNode call) {
      return Searches.isCall(call) && !MESSAGES.matcher(call.owner).matches();
    }
    return switch (node.getOpcode()) {
      case PUTFIELD, PUTSTATIC ->
          !((FieldInsnNode) node).desc.equals("D") && !tallies.isTally((FieldInsnNode) node);
      case ISTORE, ASTORE, IRETURN, ARETURN -> true;
      case BASTORE, CASTORE, SASTORE, IASTORE, LASTORE, AASTORE -> true;
      case IINC -> !Tallies.isTally((IincInsnNode) node, code);
      // The value of `a == 0`, or of a choice between two constants or objects.
      case GOTO -> leavesChoice(node) || SpecialCases.goesBackIn(side, node);
      default -> SpecialCases.goesBackIn(side, node);
    };
  }

  private boolean leavesChoice(AbstractInsnNode jump) {
    int opcode = jump.getPrevious().getOpcode();
    return (opcode >= ACONST_NULL && opcode <= ICONST_5)
        || List.of(BIPUSH, ALOAD, GETSTATIC, INVOKEDYNAMIC).contains(opcode);
  }

  /** As in {@code if (k != 0) y += kOverH * x}, where the factor was made from k elsewhere. */
  private boolean addsUnseenTerm(ZeroTest test, List<Stretch> sides) {
    return isEmpty(sides.get(0))
        && sides.get(1).nodes().anyMatch(Outcomes::stores)
        && specialCases.numbersOf(test).stream()
            .noneMatch(number -> specialCases.isUsedIn(sides.get(1), number));
  }

  /** The method also puts the same two numbers in order. */
  private boolean breaksTie(ZeroTest test) {
    List<AbstractInsnNode> pair = specialCases.numbersOf(test);
    return pair.size() == 2
        && Stream.of(code.toArray())
            .filter(other -> other != test.comparison() && sources.of(other).size() == 2)
            .filter(SpecialCases::orders)
            .anyMatch(
                other ->
                    pair.stream()
                        .allMatch(
                            number ->
                                sources.areSpelledAlike(number, sources.only(other, 0))
                                    || sources.areSpelledAlike(number, sources.only(other, 1))));
  }
}

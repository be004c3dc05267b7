package revenant.transform.prepare;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;
import revenant.transform.prepare.Powers.Power;

/**
 * The <i>direction</i> of a vector is found by dividing by its length, and a guard makes that of
 * zero zero: {@code v / (length + 1e-30)}, or {@code length > 0 ? v / length : 0}. A length has no
 * slope there either. So neither has their product, as in {@code sin(length) * direction}, though
 * it is smooth.
 */
final class Directions implements Opcodes {
  private static final Power RECIPROCAL = new Power(0, 0, 1);
  private static final Power DIRECTION = new Power(0, 1, 1);
  private static final Pattern NORMALISES = Pattern.compile("normali[sz]ed?|unit|atan2");
  private static final Pattern SCALES = Pattern.compile("(?i).*(scal|mul|times).*");

  private final InsnList code;
  private final Formulas formulas;
  private final Powers powers;
  // What a test skips at zero. Empty for a divisor with a floor.
  private final Stretch skipped;
  private final Set<AbstractInsnNode> seen = new HashSet<>();
  // What the test skips gives the direction its length, and the other side may be a series.
  private boolean hasLength;
  private boolean isKept;
  private boolean isFound;
  // Quotients by a floor. Their slopes at zero are huge, and even if those cancel, as for a
  // particle and itself, they leave nothing of the others'.
  private final Set<AbstractInsnNode> steep = new LinkedHashSet<>();

  private Directions(InsnList code, Formulas formulas, Powers powers, Stretch skipped) {
    this.code = code;
    this.formulas = formulas;
    this.skipped = skipped;
    this.powers = powers;
  }

  /** Null unless the step is a floor under a length that makes a direction. */
  static Consumer<MethodNode> reportOfFloor(
      AbstractInsnNode step, InsnList code, Formulas formulas, String place) {
    AbstractInsnNode size = Powers.flooredBy(step, formulas);
    if (size == null) return null;
    AbstractInsnNode floor = Powers.floorOf(step, formulas);
    AbstractInsnNode whole = Powers.withLaterSquares(step, formulas);
    var powers =
        whole != step ? new Powers(whole, floor, formulas) : new Powers(size, null, formulas);
    var directions = new Directions(code, formulas, powers, new Stretch(code, 0, -1));
    directions.follow(whole, powers.of(whole), true);
    Double constant = formulas.valueOf(floor);
    boolean counts =
        (directions.isFound || !directions.steep.isEmpty())
            && (constant == null || constant <= directions.largestTolerance(step));
    return counts ? method -> directions.report(whole, floor, place) : null;
  }

  /** The same for a test of a length. */
  static Consumer<MethodNode> reportOfTest(
      ZeroTest test, InsnList code, Formulas formulas, String place) {
    AbstractInsnNode size = formulas.sources.only(test.comparison(), 0);
    AbstractInsnNode bound = formulas.sources.only(test.comparison(), 1);
    if (bound == null || !Powers.mayBeLength(size, formulas)) return null;
    Double constant = formulas.valueOf(bound);
    if ((constant != null && constant > ZeroTest.largestTolerance(test.comparison()))
        || Outcomes.failsAt(test.equalSide())) {
      return null;
    }
    List<Stretch> sides = Stretch.sidesOf(test, code);
    if (sides.isEmpty()) return null;
    var directions = new Directions(code, formulas, new Powers(size, null, formulas), sides.get(1));
    directions.followTest();
    return directions.isFound || (directions.isKept && !directions.hasLength)
        ? method -> directions.report(test.comparison(), bound, place)
        : null;
  }

  private void followTest() {
    AbstractInsnNode made = formulas.meaningOf(powers.size);
    Set<AbstractInsnNode> makers =
        made.getOpcode() == DLOAD ? formulas.sources.of(made).get(0) : Set.of(made);
    for (AbstractInsnNode each : makers) follow(each, powers.of(powers.size), false);
    isKept |= skipped.nodes().anyMatch(Directions::normalises);
  }

  static boolean normalises(AbstractInsnNode node) {
    return calls(node, NORMALISES);
  }

  private static boolean calls(AbstractInsnNode node, Pattern names) {
    return node instanceof MethodInsnNode call && names.matcher(call.name).matches();
  }

  /** {@code isAtZero} if the run has that number where the vector is zero. */
  private void follow(AbstractInsnNode number, Power power, boolean isAtZero) {
    if (seen.size() > 256 || !seen.add(number)) return;
    for (AbstractInsnNode user : formulas.sources.usersOf(number)) {
      List<Set<AbstractInsnNode>> operands = formulas.sources.of(user);
      int own = operands.get(0).contains(number) ? 0 : operands.size() - 1;
      boolean joins = !isAtZero && operands.get(own).size() > 1 && skipped.contains(number);
      // A patch's trial judges a quotient that has a length.
      if (joins && power.lengths() != 0 && power.divisions() != 0) continue;
      // As in `length == 0 ? 1 : length`.
      Power given =
          joins ? new Power(0, power.components(), power.divisions() - power.lengths()) : power;
      // As in `scale(1 / length)`.
      if (given.equals(RECIPROCAL) && calls(user, SCALES)) given = DIRECTION;
      Power next = powerAt(user, own, given);
      if (next != null) {
        follow(user, next, isAtZero || joins);
      } else if (!ZeroTest.compares(user) && (isAtZero || joins)) {
        isFound |= dropsSlope(given);
        if (isOfPair(given)) steep.add(number);
      } else if (!ZeroTest.compares(user) && skipped.contains(user)) {
        hasLength |= power.lengths() != 0;
        isKept |= dropsSlope(given) && !Set.of(DADD, DSUB).contains(user.getOpcode());
      }
    }
  }

  /** Null where the product ends. */
  private Power powerAt(AbstractInsnNode user, int own, Power power) {
    if (Set.of(DSTORE, DLOAD, DNEG).contains(user.getOpcode())) return power;
    if (SpecialCases.isMath(user, Set.of("sqrt"))) return power.raisedTo(0.5);
    boolean isPole = power.components() == 0 && power.divisions() > 0;
    if (isPole && Set.of(DADD, DSUB).contains(user.getOpcode())) return power;
    Double exponent = Sum.valueOf(user.getPrevious());
    if (SpecialCases.isMath(user, Set.of("pow")) && exponent != null) {
      return power.raisedTo(exponent);
    }
    if (user.getOpcode() != DMUL && user.getOpcode() != DDIV) return null;
    Power other = powers.of(formulas.sources.only(user, 1 - own));
    if (user.getOpcode() == DMUL) return power.times(other);
    // A ratio of two vectors' lengths scales a step, as in conjugate gradients.
    if (own == 1
        && other.isConstant()
        && Powers.mayBeLength(formulas.sources.only(user, 0), formulas)) {
      return null;
    }
    return own == 0 ? power.times(other.raisedTo(-1)) : other.times(power.raisedTo(-1));
  }

  private boolean dropsSlope(Power power) {
    if (power.divisions() <= 0) return false;
    if (power.lengths() != 0 && powers.isSigned) return power.order() >= 0 && power.order() <= 1;
    // One of the other factors may be a copy of a component.
    if (power.lengths() != 0) {
      return power.lengths() + Math.max(power.components(), 1) - power.divisions() <= 1;
    }
    if (powers.isOfVector()) return power.components() == 1 && power.divisions() == 1;
    return power.order() == 1 && power.components() % 2 == 1;
  }

  /** As a force between two particles is, which may be one and the same. */
  private boolean isOfPair(Power power) {
    return skipped.last() < 0
        && !powers.isSigned
        && power.components() == 1
        && power.order() - power.lengths() <= 0
        && (powers.components.isEmpty() || powers.components.stream().anyMatch(this::isGap));
  }

  /** One number's is more likely a limiter's, between neighbours, unless an end is fixed. */
  private boolean isGap(AbstractInsnNode component) {
    if (!formulas.is(component, DSUB)) return false;
    List<Stretch> loops = Stretch.loopsAround(formulas.meaningOf(component), code);
    if (powers.isOfVector() || loops.isEmpty()) return powers.isOfVector();
    Set<Sum.Term> ends = Sum.of(component, formulas.sources).signs().keySet();
    return ends.size() == 2 && ends.stream().filter(x -> x.changesIn(loops.get(0))).count() == 1;
  }

  /** Under a larger floor, the slope of a force is small enough. */
  private double largestTolerance(AbstractInsnNode guard) {
    if (steep.isEmpty()) return ZeroTest.largestTolerance(guard);
    boolean isOfSquare = powers.of(powers.size).order() == 2;
    return isOfSquare && Widening.isWide(guard) ? 1.1e-6 : ZeroTest.WIDEST_TOLERANCE;
  }

  private void report(AbstractInsnNode before, AbstractInsnNode tolerance, String place) {
    var steps = new MethodNode();
    boolean isSeen = !powers.components.isEmpty() && !powers.isSigned;
    steps.visitInsn(DCONST_0);
    for (AbstractInsnNode each : zeros()) {
      // So that their slopes do not cancel.
      steps.visitLdcInsn(Math.E);
      steps.visitInsn(DMUL);
      formulas.load(each, steps);
      steps.visitInsn(DADD);
    }
    compare(before, tolerance, steps);
    boolean hasSlope = isSeen || powers.isSigned;
    ShortcutKind kind = hasSlope ? ShortcutKind.DIRECTION : ShortcutKind.UNSEEN_DIRECTION;
    Mark.callShortcut(steps, kind, Widening.isWide(before), place);
    code.insertBefore(before, steps.instructions);
    for (AbstractInsnNode quotient : isSeen ? steep : Set.<AbstractInsnNode>of()) {
      // It is zero there, and a factor of zero takes only its slope.
      var flat = new MethodNode();
      compare(before, tolerance, flat);
      flat.visitMethodInsn(INVOKESTATIC, "java/lang/Math", "max", "(II)I", false);
      List.of(I2D, DMUL).forEach(flat::visitInsn);
      code.insert(quotient, flat.instructions);
    }
  }

  private List<AbstractInsnNode> zeros() {
    boolean isWhole = powers.components.isEmpty() || powers.isSigned;
    return isWhole ? List.of(powers.size) : powers.components;
  }

  /** Two numbers, of which one is 1 unless the size is zero and its guard tiny. */
  private void compare(AbstractInsnNode guard, AbstractInsnNode tolerance, MethodNode steps) {
    steps.visitInsn(ICONST_0);
    for (AbstractInsnNode each : zeros()) {
      formulas.load(each, steps);
      Mark.compareWithZero(steps);
      steps.visitInsn(IOR);
    }
    formulas.load(tolerance, steps);
    steps.visitLdcInsn(largestTolerance(guard));
    steps.visitInsn(DCMPG);
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;

/**
 * A <i>ratio</i> of two numbers that vanish together needs a guard, as a velocity does in a dry
 * cell: {@code momentum / (depth + 1e-12)}, or {@code depth != 0 ? momentum / depth : 0}. The depth
 * may multiply it again, far away, and that product then has none of the momentum's slope.
 */
final class Ratios implements Opcodes {
  private static final Set<Integer> KEEPS = Set.of(DASTORE, PUTFIELD, PUTSTATIC, DRETURN);

  private final InsnList code;
  private final Formulas formulas;
  private final AbstractInsnNode quotient;
  // The divisor, without its guard or its absolute value.
  private final AbstractInsnNode size;
  private final Set<AbstractInsnNode> seen = new HashSet<>();
  // The quotient's multiples that are stored or returned, passed on, or multiplied by a side.
  private final Set<AbstractInsnNode> kept = new LinkedHashSet<>();
  private final Set<AbstractInsnNode> passed = new LinkedHashSet<>();
  private final Set<AbstractInsnNode> multipliedBack = new LinkedHashSet<>();

  private Ratios(
      InsnList code, Formulas formulas, AbstractInsnNode quotient, AbstractInsnNode size) {
    this.code = code;
    this.formulas = formulas;
    this.quotient = quotient;
    boolean hasOnePart = formulas.is(size, Set.of("abs")) || formulas.isSquare(size);
    this.size = hasOnePart ? formulas.operandsOf(size).get(0) : size;
    follow(quotient, quotient);
  }

  /** One for each way to read the divisor as a size and its floor. Null where that is no ratio. */
  static List<Consumer<MethodNode>> reportsOfFloor(
      AbstractInsnNode quotient, InsnList code, Formulas formulas, String place) {
    List<AbstractInsnNode> sides = formulas.operandsOf(quotient);
    if (sides.isEmpty()) return List.of();
    AbstractInsnNode divisor = sides.get(1);
    var reports = new ArrayList<Consumer<MethodNode>>();
    AbstractInsnNode size = Powers.flooredBy(divisor, formulas);
    if (size != null) {
      AbstractInsnNode floor = Powers.floorOf(divisor, formulas);
      reports.add(new Ratios(code, formulas, quotient, size).reportOf(size, floor, place));
    } else if (formulas.is(divisor, DADD) || formulas.is(divisor, Set.of("max"))) {
      List<AbstractInsnNode> both = formulas.operandsOf(divisor);
      for (int k = 0; k < 2; ++k) {
        size = both.get(k);
        AbstractInsnNode floor = both.get(1 - k);
        if (formulas.isSquare(size) && formulas.isSquare(floor)) {
          floor = formulas.operandsOf(floor).get(0);
        }
        var ratio = new Ratios(code, formulas, quotient, size);
        if (ratio.isSetting(floor) && formulas.valueOf(size) == null && !ratio.saturates(size)) {
          reports.add(ratio.reportOf(size, floor, place));
        }
      }
    }
    return reports;
  }

  /** Only the run knows whether a parameter or a field is tiny. */
  private boolean isSetting(AbstractInsnNode number) {
    int opcode = formulas.meaningOf(number).getOpcode();
    return opcode == GETFIELD || opcode == GETSTATIC || isParameter(number);
  }

  /** As {@code rate * c / (half + c)} does, and Hill's law. Such a setting is no floor. */
  private boolean saturates(AbstractInsnNode floored) {
    AbstractInsnNode numerator = formulas.operandsOf(quotient).get(0);
    long factors =
        formulas.stepsOf(numerator).stream().filter(each -> formulas.areAlike(each, size)).count();
    // A reciprocal's factors are not known.
    return formulas.valueOf(numerator) != null || factors >= (formulas.isSquare(floored) ? 2 : 1);
  }

  private Consumer<MethodNode> reportOf(
      AbstractInsnNode floored, AbstractInsnNode floor, String place) {
    List<AbstractInsnNode> sides = formulas.operandsOf(quotient);
    Double constant = formulas.valueOf(floor);
    double largest = ZeroTest.largestTolerance(quotient);
    if (constant != null && constant > largest) return null;
    var judged = new LinkedHashSet<>(kept);
    judged.addAll(passed);
    judged.addAll(multipliedBack);
    if (formulas.valueOf(sides.get(0)) != null) {
      // A reciprocal makes ratios of its products. Those of a length are directions.
      if (Powers.mayBeLength(floored, formulas)) return null;
      judged.remove(quotient);
    }
    if (judged.isEmpty() || mayBeOfLimiter(size)) return null;
    // As in `h * m / (h * h + tiny)`, which has no slope of its own.
    boolean judgesSize =
        formulas.isSquare(floored) && isFormulaOfSize() && formulas.is(sides.get(0), DMUL);
    return method -> {
      for (AbstractInsnNode multiple : judged) {
        var steps = new MethodNode();
        steps.visitInsn(DUP2);
        // In the numerator's units, or the floor would make a slope of noise look large.
        formulas.load(sides.get(1), steps);
        List.of(DMUL, DUP2).forEach(steps::visitInsn);
        if (judgesSize) {
          List.of(POP2, POP2).forEach(steps::visitInsn);
          formulas.load(size, steps);
          formulas.load(sides.get(0), steps);
        }
        Mark.compareWithZero(steps);
        formulas.load(floored, steps);
        Mark.compareWithZero(steps);
        steps.visitInsn(IOR);
        // By its square, since a setting may be negative.
        formulas.load(floor, steps);
        List.of(DUP2, DMUL).forEach(steps::visitInsn);
        steps.visitLdcInsn(largest * largest);
        steps.visitInsn(DCMPG);
        formulas.load(floored, steps);
        Mark.callRatio(steps, Widening.isWide(quotient), place);
        code.insert(multiple, steps.instructions);
      }
    };
  }

  /** The run does not divide at zero, so it is the divisor's slope that is judged. */
  static Consumer<MethodNode> reportOfTest(
      ZeroTest test, InsnList code, Formulas formulas, String place) {
    AbstractInsnNode size = formulas.sources.only(test.comparison(), 0);
    AbstractInsnNode bound = formulas.sources.only(test.comparison(), 1);
    Double limit = size != null && bound != null ? formulas.valueOf(bound) : null;
    if (limit == null) return null;
    double largest = ZeroTest.largestTolerance(test.comparison());
    boolean isOfZero = test.absolute() != null ? limit <= largest : test.isExact() && limit == 0;
    List<Stretch> sides = isOfZero ? Stretch.sidesOf(test, code) : List.of();
    if (sides.isEmpty() || Outcomes.failsAt(test.equalSide())) return null;
    return sides
        .get(1)
        .nodes()
        .filter(each -> each.getOpcode() == DDIV && formulas.is(each, DDIV))
        .map(each -> new Ratios(code, formulas, each, size))
        .map(ratio -> ratio.reportAt(test, sides.get(1), place))
        .filter(report -> report != null)
        .findFirst()
        .orElse(null);
  }

  private Consumer<MethodNode> reportAt(ZeroTest test, Stretch skipped, String place) {
    List<AbstractInsnNode> sides = formulas.operandsOf(quotient);
    AbstractInsnNode numerator = formulas.meaningOf(sides.get(0));
    boolean isMade = !skipped.contains(numerator) && numerator.getOpcode() != DLOAD;
    boolean isRead = Set.of(DLOAD, DALOAD, GETFIELD).contains(numerator.getOpcode());
    if (!formulas.areAlike(sides.get(1), size)
        || formulas.valueOf(numerator) != null
        || (kept.isEmpty() && passed.isEmpty() && multipliedBack.isEmpty())
        || !(isMade || isRead)
        || isFormulaOfSize()
        || mayBeOfLimiter(size)) {
      return null;
    }
    return method -> {
      var steps = new MethodNode();
      formulas.load(size, steps);
      steps.visitInsn(DUP2);
      Mark.compareWithZero(steps);
      // One that is not zero makes a pole, and no ratio.
      if (isMade) formulas.load(numerator, steps);
      else steps.visitInsn(DCONST_0);
      Mark.compareWithZero(steps);
      Mark.callShortcut(steps, ShortcutKind.RATIO, test.isWide(), place);
      code.insertBefore(test.comparison(), steps.instructions);
    };
  }

  private AbstractInsnNode otherOperand(AbstractInsnNode step, AbstractInsnNode one) {
    return formulas.sources.only(step, formulas.sources.of(step).get(0).contains(one) ? 1 : 0);
  }

  /** {@code multiple} is the last step before that number that is zero with the quotient. */
  private void follow(AbstractInsnNode number, AbstractInsnNode multiple) {
    if (seen.size() > 64 || !seen.add(number)) return;
    for (AbstractInsnNode user : formulas.sources.usersOf(number)) {
      int opcode = user.getOpcode();
      boolean isScaled =
          opcode == DMUL || (opcode == DDIV && formulas.sources.of(user).get(0).contains(number));
      if (KEEPS.contains(opcode)) {
        kept.add(multiple);
      } else if (user instanceof MethodInsnNode call && !call.owner.endsWith("Math")) {
        passed.add(multiple);
      } else if (multipliesBack(user, number)) {
        // Twice would leave no slope to lose.
        if (formulas.sources.usersOf(user).stream().noneMatch(next -> multipliesBack(next, user))) {
          multipliedBack.add(multiple);
        }
      } else if (isScaled) {
        follow(user, formulas.meaningOf(number) == multiple ? user : multiple);
      } else if (Set.of(DSTORE, DLOAD, DNEG).contains(opcode) || shifts(user)) {
        follow(user, multiple);
      }
    }
  }

  private boolean multipliesBack(AbstractInsnNode step, AbstractInsnNode number) {
    AbstractInsnNode other = step.getOpcode() == DMUL ? otherOperand(step, number) : null;
    // A flux `m * (m / h)` has a slope too, where one input moves both.
    return other != null
        && (formulas.areAlike(other, size)
            || formulas.areAlike(other, formulas.operandsOf(quotient).get(0)));
  }

  private boolean shifts(AbstractInsnNode step) {
    return (step.getOpcode() == DADD || step.getOpcode() == DSUB)
        && formulas.operandsOf(step).stream().anyMatch(each -> formulas.valueOf(each) != null);
  }

  /** A patch's trial or a direction judges such a one. */
  private boolean isFormulaOfSize() {
    return formulas.stepsOf(formulas.operandsOf(quotient).get(0)).stream()
        .anyMatch(each -> formulas.areAlike(each, size));
  }

  /** A ratio of the gaps between neighbours has no derivative where they vanish. */
  private boolean mayBeOfLimiter(AbstractInsnNode divisor) {
    List<AbstractInsnNode> parts = new Powers(divisor, null, formulas).components;
    if (parts.size() > 1 && Powers.mayBeLength(divisor, formulas)) {
      return parts.stream().allMatch(each -> isParameter(each) || isOfNeighbours(each));
    }
    if (!isParameter(divisor)) return isOfNeighbours(divisor);
    return kept.isEmpty() && multipliedBack.isEmpty();
  }

  private boolean isParameter(AbstractInsnNode number) {
    AbstractInsnNode made = formulas.meaningOf(number);
    return made.getOpcode() == DLOAD && formulas.sources.of(made).get(0).isEmpty();
  }

  private boolean isOfNeighbours(AbstractInsnNode gap) {
    AbstractInsnNode made = formulas.meaningOf(gap);
    if (made.getOpcode() == DALOAD) {
      return Stream.of(code.toArray()).anyMatch(store -> storesGapBeside(store, made));
    }
    return formulas.isGap(gap)
        && formulas.operandsOf(gap).stream()
            .allMatch(end -> isParameter(end) || formulas.meaningOf(end).getOpcode() == DALOAD);
  }

  private boolean storesGapBeside(AbstractInsnNode store, AbstractInsnNode entry) {
    Sources sources = formulas.sources;
    if (store.getOpcode() != DASTORE || sources.of(store).isEmpty()) return false;
    AbstractInsnNode stored = sources.only(store, 2);
    return stored != null
        && formulas.isGap(stored)
        && sources.areSpelledAlike(sources.only(store, 0), sources.only(entry, 0));
  }
}

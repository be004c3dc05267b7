package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** How fast a product vanishes with a vector, as far as its form shows. */
final class Powers implements Opcodes {
  /** Factors of the vector's length, of its components, and of the reciprocal of its length. */
  record Power(double lengths, double components, double divisions) {
    static final Power CONSTANT = new Power(0, 0, 0);

    Power times(Power other) {
      return new Power(
          lengths + other.lengths, components + other.components, divisions + other.divisions);
    }

    Power raisedTo(double exponent) {
      return exponent < 0
          ? new Power(0, 0, -exponent * order())
          : new Power(exponent * lengths, exponent * components, exponent * divisions);
    }

    double order() {
      return lengths + components - divisions;
    }

    boolean isConstant() {
      return lengths == 0 && components == 0 && divisions == 0;
    }
  }

  private static final Pattern LENGTHS = Pattern.compile("(?i)(get)?(len|mag|modulus|speed).*");
  private static final Set<Integer> SUMS_UP = Set.of(DLOAD, DSTORE, DADD);

  /** Empty if a loop or a call makes the length. */
  final List<AbstractInsnNode> components = new ArrayList<>();
  /** The length, or its square. */
  final AbstractInsnNode size;

  /** As in {@code total + 1e-30}. The terms of a sum then count as its components. */
  final boolean isSigned;

  private final Formulas formulas;
  private final AbstractInsnNode square;
  private final AbstractInsnNode floor;

  /** {@code floor} is null unless the size has it among its terms. */
  Powers(AbstractInsnNode guarded, AbstractInsnNode floor, Formulas formulas) {
    this.formulas = formulas;
    this.floor = floor;
    size = baseOf(guarded, formulas);
    isSigned = floor == null && !mayBeLength(size, formulas);
    boolean isRoot = formulas.is(size, Set.of("sqrt"));
    boolean isSquare = !isSigned && (isSum() || formulas.isSquare(size));
    square = isRoot ? formulas.operandsOf(size).get(0) : isSquare ? size : null;
    if (!addComponents(isRoot ? square : size)) components.clear();
  }

  /** The length that it is a power of, as {@code r * r * r} is; or else the number itself. */
  private static AbstractInsnNode baseOf(AbstractInsnNode number, Formulas formulas) {
    List<AbstractInsnNode> factors =
        formulas.is(number, Set.of("pow"))
            ? formulas.operandsOf(number).subList(0, 1)
            : formulas.factorsOf(number);
    boolean isPower =
        !factors.isEmpty() && factors.stream().allMatch(each -> mayBeLength(each, formulas));
    return isPower ? factors.get(0) : number;
  }

  private boolean isSum() {
    return formulas.sources.sliceOf(size, each -> SUMS_UP.contains(each.getOpcode())).stream()
        .anyMatch(each -> each.getOpcode() == DADD);
  }

  /** Absolute values that are summed are more likely a limiter's. */
  boolean isOfVector() {
    if (isSigned) return isSum();
    return components.size() != 1 && (square == null || degreeOf(square) == 2);
  }

  static boolean mayBeLength(AbstractInsnNode size, Formulas formulas) {
    if (size == null) return false;
    if (formulas.meaningOf(size) instanceof MethodInsnNode call
        && LENGTHS.matcher(call.name).matches()) {
      return true;
    }
    if (ZeroTest.mayBeNorm(size, formulas.sources)) return true;
    // A loop may have summed the squares.
    return formulas.meaningOf(size).getOpcode() == DLOAD
        && formulas.sources.sliceOf(size, each -> SUMS_UP.contains(each.getOpcode())).stream()
            .filter(each -> each.getOpcode() == DADD)
            .map(each -> formulas.sources.only(each, 1))
            .anyMatch(term -> term != null && formulas.isSquare(term));
  }

  private boolean addComponents(AbstractInsnNode norm) {
    List<AbstractInsnNode> operands = formulas.operandsOf(norm);
    if (formulas.is(norm, DADD)) return operands.stream().allMatch(this::addComponents);
    if (isSigned) return norm != size && components.add(norm);
    if (norm == floor) return true;
    if (formulas.isSquare(norm)) return components.add(operands.get(0));
    return formulas.is(norm, Set.of("abs", "hypot")) && components.addAll(operands);
  }

  /** What {@code size + tiny} or {@code max(size, tiny)} has for its size; otherwise null. */
  static AbstractInsnNode flooredBy(AbstractInsnNode step, Formulas formulas) {
    if (!formulas.is(step, DADD) && !formulas.is(step, Set.of("max"))) return null;
    List<AbstractInsnNode> both = formulas.operandsOf(step);
    for (int k = 0; k < 2; ++k) {
      Double floor = formulas.valueOf(both.get(1 - k));
      boolean isFloored =
          floor != null
              ? floor > 0 && floor <= ZeroTest.WIDEST_TOLERANCE
              : Set.of(DLOAD, GETFIELD, GETSTATIC)
                      .contains(formulas.meaningOf(both.get(1 - k)).getOpcode())
                  && mayBeLength(baseOf(both.get(k), formulas), formulas);
      if (isFloored) return both.get(k);
    }
    return null;
  }

  /** Its other operand. */
  static AbstractInsnNode floorOf(AbstractInsnNode step, Formulas formulas) {
    AbstractInsnNode size = flooredBy(step, formulas);
    List<AbstractInsnNode> both = formulas.operandsOf(step);
    return size == null ? null : both.get(1 - both.indexOf(size));
  }

  /** The whole of a sum that goes on with squares, as {@code tiny + x * x + y * y} does. */
  static AbstractInsnNode withLaterSquares(AbstractInsnNode sum, Formulas formulas) {
    for (AbstractInsnNode user : formulas.sources.usersOf(sum)) {
      if (formulas.is(user, DADD) && formulas.isSquare(formulas.operandsOf(user).get(1))) {
        return withLaterSquares(user, formulas);
      }
    }
    return sum;
  }

  Power of(AbstractInsnNode number) {
    return of(number, 0);
  }

  private Power of(AbstractInsnNode number, int depth) {
    if (number == null || depth == Formulas.DEEPEST) return Power.CONSTANT;
    if (isComponent(number)) return new Power(0, 1, 0);
    if (square != null && formulas.areAlike(number, square)) {
      return floor != null ? new Power(0, 0, -2) : new Power(degreeOf(square), 0, 0);
    }
    if (formulas.areAlike(number, size)) return new Power(1, 0, 0);
    List<Power> given = formulas.operandsOf(number).stream().map(x -> of(x, depth + 1)).toList();
    if (given.isEmpty()) return Power.CONSTANT;
    AbstractInsnNode floored = flooredBy(number, formulas);
    if (floored != null) return new Power(0, 0, -of(floored, depth + 1).order());
    if (formulas.is(number, DMUL)) return given.get(0).times(given.get(1));
    if (formulas.is(number, DDIV)) return given.get(0).times(ofDivisor(number, given.get(1)));
    if (formulas.is(number, Set.of("sqrt"))) return given.get(0).raisedTo(0.5);
    Double exponent = formulas.valueOf(formulas.operandsOf(number).get(given.size() - 1));
    if (formulas.is(number, Set.of("pow")) && exponent != null) {
      return given.get(0).raisedTo(exponent);
    }
    if (formulas.is(number, DNEG)
        || formulas.is(number, Set.of("abs"))
        || formulas.is(number, Formulas.LINEAR_AT_ZERO)) {
      return given.get(0);
    }
    if (isBelowThreshold(number)) return new Power(Formulas.DEEPEST, 0, 0);
    // As in Lennard-Jones's force, before the direction multiplies it.
    Power steepest = Collections.max(given, Comparator.comparingDouble(Power::divisions));
    if (steepest.divisions > 0) {
      return given.stream().allMatch(each -> each.components == 0) ? steepest : Power.CONSTANT;
    }
    // The slowest term counts. Beside a constant one, only a function of the length may vanish.
    boolean hasConstant =
        given.stream().anyMatch(Power::isConstant)
            || formulas.meaningOf(number) instanceof MethodInsnNode;
    return given.stream()
        .filter(each -> each.order() > 0 && (!hasConstant || (each.components == 0 && !isSigned)))
        .min(Comparator.comparingDouble(Power::order))
        .orElse(Power.CONSTANT)
        .raisedTo(formulas.is(number, Set.of("cos", "cosh")) ? 2 : 1);
  }

  private double degreeOf(AbstractInsnNode sum) {
    return formulas.is(sum, DADD)
        ? degreeOf(formulas.operandsOf(sum).get(0))
        : formulas.is(sum, Set.of("abs")) ? 1 : 2;
  }

  /** A function of the length need not vanish, as {@code 1 + length} does not. */
  private Power ofDivisor(AbstractInsnNode quotient, Power power) {
    boolean vanishes =
        power.lengths == 0
            || formulas.factorsOf(formulas.operandsOf(quotient).get(1)).stream()
                .noneMatch(each -> !formulas.areAlike(each, size) && formulas.is(each, DADD));
    return vanishes ? power.raisedTo(-1) : Power.CONSTANT;
  }

  /** As {@code max(length - 0.1, 0)} is. */
  private boolean isBelowThreshold(AbstractInsnNode number) {
    return formulas.is(number, Set.of("max"))
        && formulas.operandsOf(number).stream()
            .filter(each -> formulas.is(each, DSUB))
            .map(each -> formulas.valueOf(formulas.operandsOf(each).get(1)))
            .anyMatch(threshold -> threshold != null && threshold > 0);
  }

  /** As {@code v[k]} is beside {@code v[0]}. */
  private boolean isAnyEntryBeside(AbstractInsnNode number, AbstractInsnNode component) {
    AbstractInsnNode any = formulas.meaningOf(number);
    AbstractInsnNode known = formulas.meaningOf(component);
    Sources sources = formulas.sources;
    return any.getOpcode() == DALOAD
        && known.getOpcode() == DALOAD
        && sources.only(any, 1) instanceof VarInsnNode
        && sources.only(known, 1) instanceof InsnNode index
        && index.getOpcode() == ICONST_0
        && sources.areSpelledAlike(sources.only(any, 0), sources.only(known, 0));
  }

  private boolean isComponent(AbstractInsnNode number) {
    if (!components.isEmpty() || !isOfVector()) {
      return components.stream()
          .anyMatch(each -> formulas.areAlike(each, number) || isAnyEntryBeside(number, each));
    }
    AbstractInsnNode made = formulas.meaningOf(number);
    String name = String.valueOf(Sources.nameOf(made));
    return made.getOpcode() == DALOAD || name.matches("(?i).*[.](get)?[xyzw]([(][)]D)?");
  }
}

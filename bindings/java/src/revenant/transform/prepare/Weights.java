package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Sides;

/**
 * A <i>weight</i> is a cell's fraction, 1 less that, or a product of such, by which entries of a
 * table are mixed. It is never negative, so on a knot, where it is 0, it is about to grow. It is
 * known by that use, wherever its cell was found.
 */
final class Weights implements Opcodes {
  private static final int DEEPEST = 8;

  private final InsnList code;
  private final Sources sources;
  private final List<AbstractInsnNode> steps;
  private final List<AbstractInsnNode> arrayStores;
  // Each is the instructions that one fraction passes through.
  private final List<Set<AbstractInsnNode>> fractions = new ArrayList<>();

  Weights(InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
    steps = Stream.of(code.toArray()).filter(node -> !sources.of(node).isEmpty()).toList();
    arrayStores = steps.stream().filter(node -> node.getOpcode() == DASTORE).toList();
    for (AbstractInsnNode step : steps) {
      if (isComplement(step)) add(sources.only(step, 1));
      if (step.getOpcode() == DADD) add(fractionOfDifference(step));
    }
  }

  /** For an edge that takes a weight of 0 as negative, or a fraction of 1 as larger. */
  Optional<Pin> pinOf(Edge edge) {
    if (fractions.isEmpty() || edge.side() == 0 || edge.rounds()) return Optional.empty();
    AbstractInsnNode node = edge.node();
    for (int k = 0; k < 2; ++k) {
      Double bound = Sum.valueOf(sources.definitionOf(sources.only(node, 1 - k)));
      if (bound == null) continue;
      boolean isOfZero = bound < 0.5;
      Edge whole = edge.ofWhole(k, sources);
      if (Math.abs(bound - (isOfZero ? 0 : 1)) <= ZeroTest.largestTolerance(node)
          && whole.sideOf(Sum.WHOLE) == (isOfZero ? -1 : 1)
          && (isOfZero ? mayBeZero(node, k) : mayBeOne(node, k))) {
        return Optional.of(Pin.against(isOfZero ? Sides.ABOVE : Sides.BELOW, whole));
      }
    }
    return Optional.empty();
  }

  private boolean mayBeZero(AbstractInsnNode user, int operand) {
    return fractions.stream()
        .anyMatch(each -> anyIsWeight(user, operand, each::contains, 0) && mixes(each));
  }

  private boolean mayBeOne(AbstractInsnNode user, int operand) {
    Set<AbstractInsnNode> own = courseOf(sources.only(user, operand), sources);
    return fractions.stream()
        .anyMatch(each -> own.stream().anyMatch(each::contains) && mixes(each));
  }

  private void add(AbstractInsnNode fraction) {
    if (fraction == null || fractions.stream().anyMatch(each -> each.contains(fraction))) return;
    Set<AbstractInsnNode> course = courseOf(fraction, sources);
    // A field, an element or a parameter may be read again.
    for (AbstractInsnNode origin : course.stream().filter(this::isOrigin).toList()) {
      steps.stream().filter(step -> sources.areSpelledAlike(step, origin)).forEach(course::add);
    }
    fractions.add(course);
  }

  private static boolean passesOn(AbstractInsnNode node) {
    return node instanceof VarInsnNode || Kinks.isHinge(node) || Edge.isClamp(node);
  }

  private boolean isOrigin(AbstractInsnNode node) {
    return !passesOn(node) || (node.getOpcode() == DLOAD && sources.of(node).get(0).isEmpty());
  }

  /** From where it is made, through locals and clamps. */
  static Set<AbstractInsnNode> courseOf(AbstractInsnNode number, Sources sources) {
    var course = new HashSet<AbstractInsnNode>();
    if (number == null) return course;
    course.add(number);
    for (AbstractInsnNode step : sources.sliceOf(number, Weights::passesOn)) {
      sources.of(step).forEach(course::addAll);
    }
    course.removeIf(node -> Sum.valueOf(node) != null);
    return course;
  }

  private boolean isComplement(AbstractInsnNode step) {
    return step.getOpcode() == DSUB && Double.valueOf(1).equals(Sum.valueOf(sources.only(step, 0)));
  }

  private AbstractInsnNode operand(AbstractInsnNode step, int k, int opcode) {
    AbstractInsnNode maker = sources.definitionOf(sources.only(step, k));
    return maker != null && maker.getOpcode() == opcode ? maker : null;
  }

  /** As in {@code table[k] + fraction * (table[k + 1] - table[k])}. Otherwise null. */
  private AbstractInsnNode fractionOfDifference(AbstractInsnNode sum) {
    for (int term = 0; term < 2; ++term) {
      AbstractInsnNode first = operand(sum, term, DALOAD);
      AbstractInsnNode product = operand(sum, 1 - term, DMUL);
      for (int k = 0; first != null && product != null && k < 2; ++k) {
        AbstractInsnNode difference = operand(product, k, DSUB);
        if (difference != null && sources.areSpelledAlike(operand(difference, 1, DALOAD), first)) {
          return sources.only(product, 1 - k);
        }
      }
    }
    return null;
  }

  private boolean anyIsWeight(
      AbstractInsnNode user, int operand, Predicate<AbstractInsnNode> isFraction, int depth) {
    return depth < DEEPEST
        && sources.of(user).get(operand).stream()
            .anyMatch(maker -> isWeight(maker, isFraction, depth + 1));
  }

  private boolean isWeight(
      AbstractInsnNode number, Predicate<AbstractInsnNode> isFraction, int depth) {
    if (isFraction.test(number)) return true;
    if (number instanceof VarInsnNode) return anyIsWeight(number, 0, isFraction, depth);
    if (isComplement(number)) {
      return courseOf(sources.only(number, 1), sources).stream().anyMatch(isFraction);
    }
    if (number.getOpcode() == DALOAD) {
      return arrayStores.stream()
          .filter(store -> haveOneArray(store, number))
          .anyMatch(store -> anyIsWeight(store, 2, isFraction, depth));
    }
    if (number.getOpcode() != DMUL) return false;
    // The other factor is that of another direction, which need not be on a knot.
    Predicate<AbstractInsnNode> isAny =
        node -> fractions.stream().anyMatch(each -> each.contains(node));
    return Stream.of(0, 1)
        .filter(k -> anyIsWeight(number, k, isFraction, depth))
        .anyMatch(k -> anyIsWeight(number, 1 - k, isAny, depth));
  }

  private boolean haveOneArray(AbstractInsnNode first, AbstractInsnNode second) {
    AbstractInsnNode one = sources.definitionOf(sources.only(first, 0));
    AbstractInsnNode other = sources.definitionOf(sources.only(second, 0));
    if (one == null || one.getOpcode() == NEWARRAY) return one != null && one == other;
    return sources.areSpelledAlike(one, other);
  }

  /** Whether its weights multiply entries of a cell that was found, or are added to them. */
  private boolean mixes(Set<AbstractInsnNode> fraction) {
    var entries = new ArrayList<AbstractInsnNode>();
    for (AbstractInsnNode step : steps) {
      if (step.getOpcode() != DMUL && step.getOpcode() != DADD) continue;
      for (int k = 0; k < 2; ++k) {
        if (!anyIsWeight(step, k, fraction::contains, 0)) continue;
        AbstractInsnNode weight = sources.definitionOf(sources.only(step, k));
        // One that stands for several weights in turn needs no second entry.
        boolean isAny =
            weight == null
                || (!isComplement(weight)
                    && Collections.disjoint(courseOf(weight, sources), fraction));
        for (AbstractInsnNode entry : entriesIn(step, 1 - k)) {
          if (!isOfFoundCell(entry, fraction)) continue;
          if (isAny || entries.stream().anyMatch(other -> haveOneArray(other, entry))) return true;
          entries.add(entry);
        }
      }
    }
    return false;
  }

  /** Alone, or in a difference. */
  private List<AbstractInsnNode> entriesIn(AbstractInsnNode user, int k) {
    AbstractInsnNode difference = operand(user, k, DSUB);
    return (difference != null
            ? Stream.of(operand(difference, 0, DALOAD), operand(difference, 1, DALOAD))
            : Stream.of(operand(user, k, DALOAD)))
        .filter(Objects::nonNull)
        .toList();
  }

  /** Otherwise its index is fixed, or a loop makes the fraction for one cell after another. */
  private boolean isOfFoundCell(AbstractInsnNode entry, Set<AbstractInsnNode> fraction) {
    AbstractInsnNode index = sources.only(entry, 1);
    if (index == null) return false;
    Set<AbstractInsnNode> slice =
        sources.sliceOf(
            index,
            node ->
                node instanceof VarInsnNode
                    || node instanceof IincInsnNode
                    || Set.of(IADD, ISUB, IMUL).contains(node.getOpcode()));
    List<AbstractInsnNode> origins = fraction.stream().filter(this::isOrigin).toList();
    return !slice.isEmpty()
        && slice.stream()
            .filter(IincInsnNode.class::isInstance)
            .flatMap(count -> Stretch.loopsAround(count, code).stream().limit(1))
            .noneMatch(loop -> origins.stream().anyMatch(loop::contains));
  }
}

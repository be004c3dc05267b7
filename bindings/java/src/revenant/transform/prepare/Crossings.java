package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import revenant.detail.Sides;

/**
 * A <i>crossing</i> is where a level set passes between two nodes, at the fraction {@code a / (a -
 * b)}. One that lies on a node must belong to just one of the node's cells. {@code a * b < 0} gives
 * it to neither, and so does {@code a < 0 && b > 0}. A <i>ramp</i>, {@code 0.5 - distance} held
 * from 0 to 1, is the same for a face.
 */
final class Crossings implements Opcodes {
  /** An edge, as one of that operand. The constant is the other, or else NaN. */
  private record Bound(Edge edge, int operand, AbstractInsnNode number, double constant) {
    int side() {
      return operand == 0 ? edge.side() : -edge.side();
    }
  }

  private final InsnList code;
  private final Sources sources;
  private final List<Bound> bounds = new ArrayList<>();
  private final Set<Bound> doubtful = new LinkedHashSet<>();

  private Crossings(InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
  }

  /** They refuse any tie of the edges that may leave a crossing to both cells, or to neither. */
  static List<Pin> pinsOf(List<Edge> edges, InsnList code, Sources sources) {
    var crossings = new Crossings(code, sources);
    edges.forEach(crossings::add);
    for (AbstractInsnNode node : code) {
      if (!crossings.bounds.isEmpty() && !sources.of(node).isEmpty()) crossings.visit(node);
    }
    return crossings.doubtful.stream()
        .map(each -> each.edge.ofWhole(each.operand, sources))
        .map(edge -> Pin.against(Sides.ABOVE | Sides.BELOW, edge))
        .toList();
  }

  private void add(Edge edge) {
    if (edge.rounds()) return;
    int last = sources.of(edge.node()).size() - 1;
    for (int k = 0; k < 2; ++k) {
      AbstractInsnNode number = sources.only(edge.node(), edge.side() == 0 ? last - 2 : k);
      Double constant = Sum.valueOf(sources.only(edge.node(), edge.side() == 0 ? last : 1 - k));
      if (number == null || Sum.valueOf(number) != null) continue;
      bounds.add(new Bound(edge, k, number, constant != null ? constant : Double.NaN));
      return;
    }
  }

  private void visit(AbstractInsnNode step) {
    if (step.getOpcode() == DDIV) {
      visitQuotient(step);
    } else if (isRamp(step) && !Stretch.loopsAround(step, code).isEmpty()) {
      addIfDisagreeing(clampsOf(step));
      if (mayBeMiddleCase(step)) addIfDisagreeing(endsOf(step));
    }
  }

  private void visitQuotient(AbstractInsnNode quotient) {
    List<AbstractInsnNode> nodes = nodesOf(sources.only(quotient, 1));
    if (nodes.isEmpty()) return;
    boolean isOfSizes = operands(sources.only(quotient, 1), DADD).size() == 2;
    List<Bound> tests =
        bounds.stream()
            .filter(each -> each.constant == 0 && Kinks.isOrdering(each.edge.node()))
            .toList();
    List<Bound> ofProduct = tests.stream().filter(each -> isProduct(each.number, nodes)).toList();
    List<Bound> ofNodes = tests.stream().filter(each -> isNode(each.number, nodes)).toList();
    // The first cell that has it may end a search.
    if (isOfSizes || !endsSearch(quotient, Stream.concat(ofProduct.stream(), ofNodes.stream()))) {
      ofProduct.stream().filter(each -> isOnNegativeSide(quotient, each)).forEach(doubtful::add);
      if (isOfNode(quotient, nodes)) addIfDisagreeing(ofNodes);
    }
    if (!isOfNode(quotient, nodes)) return;
    if (ofProduct.isEmpty() && ofNodes.isEmpty()) {
      if (!Stretch.loopsAround(quotient, code).isEmpty()) {
        addIfDisagreeing(clampsOf(quotient));
      }
      return;
    }
    // One that has been found lies from 0 to 1, and must keep its slope at both.
    clampsOf(quotient).stream()
        .filter(each -> each.side() != (each.constant == 0 ? 1 : -1))
        .forEach(doubtful::add);
  }

  private void addIfDisagreeing(List<Bound> group) {
    if (Math.abs(group.stream().mapToInt(Bound::side).sum()) < group.size()) doubtful.addAll(group);
  }

  /** Empty unless it has that opcode. */
  private List<AbstractInsnNode> operands(AbstractInsnNode number, int opcode) {
    AbstractInsnNode step = sources.definitionOf(number);
    if (step == null || step.getOpcode() != opcode) return List.of();
    return sources.of(step).stream()
        .filter(makers -> makers.size() == 1)
        .map(makers -> makers.iterator().next())
        .toList();
  }

  /** Null unless it is an absolute value. */
  private AbstractInsnNode signed(AbstractInsnNode size) {
    AbstractInsnNode step = sources.definitionOf(size);
    return step != null && SpecialCases.isMath(step, Set.of("abs")) ? sources.only(step, 0) : null;
  }

  /** Those of {@code a - b} or {@code abs(a) + abs(b)}. A constant may keep it from zero. */
  private List<AbstractInsnNode> nodesOf(AbstractInsnNode divisor) {
    List<AbstractInsnNode> terms = operands(divisor, DADD);
    if (terms.size() == 2) {
      if (Sum.valueOf(terms.get(1)) != null) return nodesOf(terms.get(0));
      return terms.stream().allMatch(each -> signed(each) != null)
          ? terms.stream().map(this::signed).toList()
          : List.of();
    }
    if (signed(divisor) != null) return nodesOf(signed(divisor));
    List<AbstractInsnNode> nodes = operands(divisor, DSUB);
    return nodes.size() == 2 ? nodes : List.of();
  }

  private boolean areAlike(AbstractInsnNode a, AbstractInsnNode b) {
    return sources.areSpelledAlike(sources.definitionOf(a), sources.definitionOf(b));
  }

  /** Or the larger or the smaller of the two. */
  private boolean isNode(AbstractInsnNode number, List<AbstractInsnNode> nodes) {
    AbstractInsnNode step = sources.definitionOf(number);
    return step != null && Kinks.isHinge(step)
        ? Stream.of(0, 1).allMatch(k -> isNode(sources.only(step, k), nodes))
        : nodes.stream().anyMatch(node -> areAlike(number, node));
  }

  /** Both may have a level taken from them. */
  private boolean isProduct(AbstractInsnNode number, List<AbstractInsnNode> nodes) {
    List<AbstractInsnNode> factors = operands(number, DMUL);
    return factors.size() == 2
        && !areAlike(factors.get(0), factors.get(1))
        && factors.stream()
            .allMatch(
                factor ->
                    isNode(factor, nodes)
                        || operands(factor, DSUB).stream().anyMatch(term -> isNode(term, nodes)));
  }

  /** Otherwise it is any difference quotient, or one of a pair that blend two fluxes. */
  private boolean isOfNode(AbstractInsnNode quotient, List<AbstractInsnNode> nodes) {
    return hasFactor(sources.only(quotient, 0), nodes)
        && Stream.of(code.toArray())
            .filter(each -> each != quotient && each.getOpcode() == DDIV)
            .filter(each -> !sources.of(each).isEmpty())
            .filter(x -> ZeroTest.isStraight(x, quotient) || ZeroTest.isStraight(quotient, x))
            .noneMatch(each -> areAlike(sources.only(each, 1), sources.only(quotient, 1)));
  }

  private boolean hasFactor(AbstractInsnNode number, List<AbstractInsnNode> nodes) {
    return isNode(number, nodes)
        || (signed(number) != null && hasFactor(signed(number), nodes))
        || Stream.of(DMUL, DNEG)
            .flatMap(opcode -> operands(number, opcode).stream())
            .anyMatch(factor -> hasFactor(factor, nodes));
  }

  private boolean endsSearch(AbstractInsnNode quotient, Stream<Bound> tests) {
    return tests.anyMatch(
        test -> {
          List<Stretch> loops = Stretch.loopsAround(test.edge.node(), code);
          return !loops.isEmpty()
              && (!loops.get(0).contains(quotient)
                  || Iterations.exitAt(test.edge.node(), code) != null);
        });
  }

  /** A limiter divides only where the signs are the same. */
  private boolean isOnNegativeSide(AbstractInsnNode quotient, Bound test) {
    List<Stretch> sides = Stretch.sidesOf(ZeroTest.at(test.edge.node(), sources), code);
    return !sides.isEmpty()
        && code.indexOf(quotient) > code.indexOf(test.edge.node())
        && !sides.get(1 - test.operand).contains(quotient);
  }

  private boolean hasTerm(AbstractInsnNode number, double constant) {
    return Stream.of(DADD, DSUB)
        .flatMap(opcode -> operands(number, opcode).stream())
        .anyMatch(term -> Double.valueOf(constant).equals(Sum.valueOf(term)));
  }

  /** Also {@code 0.5 * (1 + distance / width)}. */
  private boolean isRamp(AbstractInsnNode step) {
    if (step.getOpcode() != DMUL) return step.getOpcode() != DLOAD && hasTerm(step, 0.5);
    List<AbstractInsnNode> factors = operands(step, DMUL);
    return factors.stream().anyMatch(each -> Double.valueOf(0.5).equals(Sum.valueOf(each)))
        && factors.stream().anyMatch(each -> hasTerm(each, 1));
  }

  private List<Bound> clampsOf(AbstractInsnNode number) {
    return bounds.stream()
        .filter(each -> each.constant == 0 || each.constant == 1)
        .filter(each -> Weights.courseOf(each.number, sources).contains(number))
        .toList();
  }

  /** Not if it is rounded, or if a sine may make it smooth. */
  private boolean mayBeMiddleCase(AbstractInsnNode ramp) {
    AbstractInsnNode next = ramp.getNext();
    return next.getOpcode() != D2I
        && !SpecialCases.isMath(next, Set.of("floor"))
        && Stream.of(code.toArray()).noneMatch(each -> SpecialCases.isMath(each, Set.of("sin")));
  }

  /** Empty unless there are just two, on opposite sides of zero. */
  private List<Bound> endsOf(AbstractInsnNode ramp) {
    Set<Sum.Term> distance = Sum.of(ramp, sources).signs().keySet();
    List<Bound> ends =
        bounds.stream()
            .filter(each -> each.constant != 0 && each.side() != 0)
            .filter(each -> Sum.of(each.number, sources).signs().keySet().equals(distance))
            .toList();
    List<Sum> limits =
        ends.stream()
            .map(each -> Sum.of(sources.only(each.edge.node(), 1 - each.operand), sources))
            .toList();
    return ends.size() == 2 && limits.get(0).isOpposite(limits.get(1)) ? ends : List.of();
  }
}

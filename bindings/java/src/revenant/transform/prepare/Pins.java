package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import revenant.detail.Sides;
import revenant.transform.prepare.Sum.Term;

/**
 * An ordering, a {@code min} or {@code max}, and a rounding each send a tie to one side. A number
 * that two ties send to both is <i>pinned</i>: no neighbour takes the same path, so that path's
 * slope means nothing. This finds the pairs that may do so, and {@link Pin} watches them.
 */
final class Pins implements Opcodes {
  // A method may have thousands, and a pair's lie close together.
  private static final int MOST_TRIED = 24;

  private final InsnList code;
  private final Sources sources;
  private final List<Edge> edges = new ArrayList<>();
  private final Map<Edge, Stretch> loops = new HashMap<>();
  private final Map<Term, Pin> pins = new LinkedHashMap<>();

  Pins(InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
  }

  /** Before any code is inserted. */
  List<Pin> found() {
    edges.stream().filter(loops::containsKey).forEach(this::addIfCounted);
    var found = new ArrayList<>(pins.values());
    if (edges.isEmpty()) return found;
    var weights = new Weights(code, sources);
    edges.forEach(edge -> weights.pinOf(edge).ifPresent(found::add));
    found.addAll(Crossings.pinsOf(edges, code, sources));
    return found;
  }

  /** In the method's order. */
  void visit(AbstractInsnNode node, String place) {
    Edge edge = Edge.at(node, place, code, sources);
    if (edge == null) return;
    Stretch.loopsAround(node, code).stream().findFirst().ifPresent(loop -> loops.put(edge, loop));
    if (!loops.containsKey(edge)) addIfCut(edge);
    if (Edge.isClamp(node)) addIfPair(edge, edge);
    for (Edge earlier : edges.subList(Math.max(0, edges.size() - MOST_TRIED), edges.size())) {
      if (!edge.rounds()) addIfPair(earlier, edge);
    }
    edges.add(edge);
  }

  private void addIfPair(Edge first, Edge second) {
    List<Term> shared =
        second.gap().signs().keySet().stream().filter(first.gap().signs()::containsKey).toList();
    boolean hasLevel = shared.stream().anyMatch(each -> facesEdge(each, first));
    for (Term number : shared) {
      // A cell's width would seem to be sent the other way.
      if (hasLevel && isLevel(number, first) && !facesEdge(number, first)) continue;
      double width = widthOfBand(first, second, number);
      boolean opposes = first.sideOf(number) * second.sideOf(number) <= 0;
      boolean mayOppose = opposes || mayRoundApart(first, second);
      if (width > 0 || (mayOppose && mayTieTogether(first, second, number))) {
        pinOf(number).add(first, second, width);
        return;
      }
    }
  }

  private Pin pinOf(Term number) {
    return pins.computeIfAbsent(number, each -> new Pin(each, storesOf(each)));
  }

  /** As in {@code min(h, end - time)}, where another method's loop stops at the end. */
  private void addIfCut(Edge edge) {
    if (edge.gap().signs().size() != 3 || edge.side() == 0 || edge.rounds()) return;
    for (AbstractInsnNode rest : code) {
      if (rest.getOpcode() != DSUB || sources.of(rest).isEmpty()) continue;
      List<Term> terms = List.copyOf(Sum.of(rest, sources).signs().keySet());
      AbstractInsnNode time = sources.only(rest, 1);
      if (terms.size() == 2
          && edge.gap().signs().keySet().containsAll(terms)
          && time != null
          && (time.getOpcode() == GETFIELD || time.getOpcode() == GETSTATIC)
          && (edge.node().getNext().getOpcode() == DRETURN
              || nodes().anyMatch(x -> adds(x, time)))) {
        pinOf(terms.get(0)).addAgainst(Sides.BELOW, edge);
        return;
      }
    }
  }

  /**
   * After {@code count = ceil(end / h)}, no pass is left for what lies beyond a tie. After a floor
   * one is, so a kink must leave the slope to it, unless a branch gives the side.
   */
  private void addIfCounted(Edge edge) {
    if (edge.side() == 0 || edge.rounds()) return;
    Stretch loop = loops.get(edge);
    for (AbstractInsnNode count : roundingsThatEnd(loop)) {
      boolean goesUp = SpecialCases.isMath(count, Set.of("ceil"));
      for (Term end : Sum.of(sources.only(count, 0), sources).signs().keySet()) {
        if (!edge.gap().signs().containsKey(end) || !isLevel(end, edge)) continue;
        if (goesUp || !isTestedIn(loop, end)) {
          pinOf(end).addAgainst(goesUp ? Sides.BELOW : Sides.ABOVE, edge);
        }
      }
    }
  }

  private boolean isTestedIn(Stretch loop, Term number) {
    return edges.stream()
        .filter(each -> Kinks.isOrdering(each.node()) && loop.contains(each.node()))
        .anyMatch(each -> each.gap().signs().containsKey(number));
  }

  private List<AbstractInsnNode> roundingsThatEnd(Stretch loop) {
    return loop.nodes()
        .filter(node -> node.getOpcode() >= IF_ICMPEQ && node.getOpcode() <= IF_ICMPLE)
        .filter(test -> Iterations.exitAt(test.getPrevious(), code) != null)
        .flatMap(test -> sources.sliceOf(test, Pins::mayBeOfCount).stream())
        .filter(node -> node.getOpcode() == D2I && !loop.contains(node))
        .map(this::roundingOf)
        .toList();
  }

  private AbstractInsnNode roundingOf(AbstractInsnNode conversion) {
    AbstractInsnNode whole = sources.definitionOf(sources.only(conversion, 0));
    boolean rounds = whole != null && SpecialCases.isMath(whole, Set.of("ceil", "floor"));
    return rounds ? whole : conversion;
  }

  private static boolean mayBeOfCount(AbstractInsnNode node) {
    return node.getOpcode() != IALOAD && node.getOpcode() != ARRAYLENGTH;
  }

  /** Edges that are computed miss a level by rounding, so ties that should agree may not. */
  private boolean mayRoundApart(Edge first, Edge second) {
    Stretch loop = loops.get(first);
    return loop != null
        && loop.equals(loops.get(second))
        && !first.rounds()
        && first.gap().signs().keySet().stream().anyMatch(x -> !x.isEntry() && x.changesIn(loop))
        && !compareOnePair(first, second);
  }

  /** In {@code z + h < x}, x is and h is not. */
  private boolean facesEdge(Term number, Edge edge) {
    Map<Term, Integer> signs = edge.gap().signs();
    return isLevel(number, edge)
        && signs.keySet().stream()
            .anyMatch(x -> signs.get(x) == -signs.get(number) && x.changesIn(loops.get(edge)));
  }

  private boolean adds(AbstractInsnNode store, AbstractInsnNode field) {
    return Sources.nameOf(field).equals(Sources.nameWrittenBy(store))
        && store.getPrevious().getOpcode() == DADD;
  }

  private Stream<AbstractInsnNode> nodes() {
    return Stream.of(code.toArray()).filter(node -> !sources.of(node).isEmpty());
  }

  /** A sort's pivot is only compared. */
  private boolean isComputedWith(Term number) {
    return nodes()
        .filter(node -> node.getOpcode() >= IADD && node.getOpcode() <= DNEG || Edge.isClamp(node))
        .flatMap(node -> sources.of(node).stream().flatMap(Set::stream))
        .flatMap(operand -> Weights.courseOf(operand, sources).stream())
        .filter(operand -> Sources.nameWrittenBy(operand) == null)
        .anyMatch(operand -> Sum.of(operand, sources).signs().containsKey(number));
  }

  /** As in {@code x > c - eps && x < c + eps}. Zero if they are no such pair. */
  private double widthOfBand(Edge first, Edge second, Term number) {
    if (!areOrderingsOfSameTerms(first, second)) return 0;
    // An iteration may end anywhere in its band.
    if (Iterations.endAt(second.node(), code) != null && !endsSweep(second)) return 0;
    int agreement = first.gap().signs().get(number) * second.gap().signs().get(number);
    Map<Term, Integer> signs = second.gap().signs();
    long flipped =
        signs.keySet().stream()
            .filter(each -> agreement * first.gap().signs().get(each) != signs.get(each))
            .count();
    double widest = 2 * ZeroTest.largestTolerance(second.node());
    double width = Math.abs(agreement * first.gap().constant() - second.gap().constant());
    // The tolerance is then a variable.
    if (flipped > 0) return width == 0 ? widest : 0;
    return width <= widest ? width : 0;
  }

  private boolean endsSweep(Edge edge) {
    return edge.gap().signs().keySet().stream().anyMatch(term -> isLevel(term, edge));
  }

  private static boolean areOrderingsOfSameTerms(Edge first, Edge second) {
    return Kinks.isOrdering(first.node())
        && Kinks.isOrdering(second.node())
        && first.gap().signs().keySet().equals(second.gap().signs().keySet());
  }

  private boolean mayTieTogether(Edge first, Edge second, Term number) {
    if (first.rounds()) {
      return sources.sliceOf(second.node(), each -> true).contains(first.node());
    }
    // Kinks of the same two numbers are made to agree, and a third case is judged by its sides.
    if (compareOnePair(first, second)) {
      return areOrderingsOfSameTerms(first, second) && !(isStrict(first) && isStrict(second));
    }
    Stretch loop = loops.get(first);
    if (loop == null) return false;
    if (isLevel(number, first)) return isComputedWith(number);
    // As in `while (left >= h) left -= h; if (left > 0)`.
    return (isRest(first) || isRest(second))
        && loop.nodes().anyMatch(each -> drawsOn(each, number));
  }

  private boolean compareOnePair(Edge first, Edge second) {
    Pair one = first.side() != 0 ? Pair.ofOperands(first.node(), sources) : null;
    Pair other = second.side() != 0 ? Pair.ofOperands(second.node(), sources) : null;
    return one != null && other != null && one.agreesWith(other, sources) != 0;
  }

  private static boolean isStrict(Edge edge) {
    return Set.of(IFLE, IFGE).contains(edge.node().getNext().getOpcode());
  }

  private static boolean isRest(Edge edge) {
    return Kinks.isOrdering(edge.node())
        && edge.gap().signs().size() == 1
        && edge.gap().constant() == edge.margin();
  }

  /** The edge's loop compares it with one number after another. */
  private boolean isLevel(Term number, Edge edge) {
    Stretch loop = loops.get(edge);
    return loop != null
        && !number.changesIn(loop)
        && comparedTerms(edge).anyMatch(each -> each.changesIn(loop));
  }

  private Stream<Term> comparedTerms(Edge edge) {
    Stream<Term> own = edge.gap().signs().keySet().stream();
    if (!Edge.isClamp(edge.node())) return own;
    AbstractInsnNode upper = sources.only(edge.node(), sources.of(edge.node()).size() - 1);
    return Stream.concat(own, Sum.of(upper, sources).signs().keySet().stream());
  }

  private boolean drawsOn(AbstractInsnNode store, Term number) {
    if (!number.isChangedBy(store) || sources.of(store).isEmpty()) return false;
    AbstractInsnNode rest = sources.only(store, sources.of(store).size() - 1);
    return rest != null
        && rest.getOpcode() == DSUB
        && Sum.of(rest, sources).signs().getOrDefault(number, 0) > 0;
  }

  /** Those that make it another number. */
  private List<AbstractInsnNode> storesOf(Term number) {
    return nodes().filter(node -> number.isChangedBy(node) && !drawsOn(node, number)).toList();
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import revenant.transform.prepare.Sum.Term;

/**
 * An ordering, a {@code min} or {@code max}, and a rounding each send a tie to one side. A number
 * that two ties send to both is <i>pinned</i>: no neighbour takes the same path, so that path's
 * slope means nothing. This finds the pairs that may do so, and {@link Pin} watches them.
 */
final class Pins implements Opcodes {
  /**
   * {@code side} is 1 if a gap of zero counts as positive, and -1 if as negative. It is 0 for a
   * method that clamps the number or finds its cell, since that may do either.
   */
  record Edge(AbstractInsnNode node, Sum gap, int side, String place) {
    boolean rounds() {
      return isRounding(node) || findsCell(node);
    }

    /** A tolerance, with the sign that it has in the gap. Zero if it has none. */
    double margin() {
      if (side == 0) return 0;
      double margin = rounds() ? 0 : gap.constant() - Math.rint(gap.constant());
      return Math.abs(margin) <= ZeroTest.largestTolerance(node) ? margin : 0;
    }

    int sideOf(Term number) {
      return gap.signs().get(number) * (margin() != 0 ? (int) Math.signum(margin()) : side);
    }
  }

  private static final Pattern CLAMPS = Pattern.compile("(clamp|clip|constrain)[(]DDD[)]D");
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

  List<Pin> found() {
    return List.copyOf(pins.values());
  }

  private static boolean isRounding(AbstractInsnNode node) {
    return Set.of(D2I, D2L, DREM).contains(node.getOpcode())
        || SpecialCases.isMath(node, Set.of("floor"));
  }

  private static boolean findsCell(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.desc.endsWith(")I")
        && Collections.frequency(argumentsOf(call), Type.DOUBLE_TYPE) == 1;
  }

  private static List<Type> argumentsOf(MethodInsnNode call) {
    return List.of(Type.getArgumentTypes(call.desc));
  }

  static boolean isClamp(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call && CLAMPS.matcher(call.name + call.desc).matches();
  }

  /** In the method's order. */
  void visit(AbstractInsnNode node, String place) {
    Edge edge = edgeAt(node, place);
    if (edge == null) return;
    Stretch.loopsAround(node, code).stream().findFirst().ifPresent(loop -> loops.put(edge, loop));
    if (!loops.containsKey(edge)) addIfCut(edge);
    if (isClamp(node)) addIfPair(edge, edge);
    for (Edge earlier : edges.subList(Math.max(0, edges.size() - MOST_TRIED), edges.size())) {
      if (!edge.rounds()) addIfPair(earlier, edge);
    }
    edges.add(edge);
  }

  private Edge edgeAt(AbstractInsnNode node, String place) {
    if (isRounding(node)) return new Edge(node, Sum.of(sources.only(node, 0), sources), 1, place);
    if (findsCell(node) || isClamp(node)) {
      List<Type> arguments = argumentsOf((MethodInsnNode) node);
      int number = sources.of(node).size() - arguments.size() + arguments.indexOf(Type.DOUBLE_TYPE);
      return new Edge(node, Sum.of(sources.only(node, number), sources), 0, place);
    }
    if (Kinks.isHingeOfDoubles(node)) {
      // Its square is flat on both sides.
      if (Tents.isRaised(node, code, sources)) return null;
      int side = SpecialCases.isMath(node, Set.of("max")) ? 1 : -1;
      return new Edge(node, Sum.ofGap(node, sources), side, place);
    }
    if (!Kinks.isOrdering(node)) return null;
    ZeroTest test = ZeroTest.at(node, sources);
    // A check of the domain has only one side.
    if (Outcomes.failsAt(test.equalSide()) || Outcomes.failsAt(test.unequalSide())) return null;
    int side = Set.of(IFLT, IFGE).contains(test.jump().getOpcode()) ? 1 : -1;
    return new Edge(node, Sum.ofGap(node, sources), side, place);
  }

  private void addIfPair(Edge first, Edge second) {
    for (Term number : second.gap.signs().keySet()) {
      if (!first.gap.signs().containsKey(number)) continue;
      double width = widthOfBand(first, second, number);
      boolean opposes = first.sideOf(number) * second.sideOf(number) <= 0;
      if (width > 0 || (opposes && mayTieTogether(first, second, number))) {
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
    if (edge.gap.signs().size() != 3 || edge.side == 0 || edge.rounds()) return;
    for (AbstractInsnNode rest : code) {
      if (rest.getOpcode() != DSUB || sources.of(rest).isEmpty()) continue;
      List<Term> terms = List.copyOf(Sum.of(rest, sources).signs().keySet());
      AbstractInsnNode time = sources.only(rest, 1);
      if (terms.size() == 2
          && edge.gap.signs().keySet().containsAll(terms)
          && time != null
          && (time.getOpcode() == GETFIELD || time.getOpcode() == GETSTATIC)
          && (edge.node.getNext().getOpcode() == DRETURN || nodes().anyMatch(x -> adds(x, time)))) {
        pinOf(terms.get(0)).addCut(edge);
        return;
      }
    }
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
        .filter(node -> node.getOpcode() >= IADD && node.getOpcode() <= DNEG || isClamp(node))
        .flatMap(node -> sources.of(node).stream().flatMap(Set::stream))
        .anyMatch(operand -> Sum.of(operand, sources).signs().containsKey(number));
  }

  /** As in {@code x > c - eps && x < c + eps}. Zero if they are no such pair. */
  private double widthOfBand(Edge first, Edge second, Term number) {
    if (!areOrderingsOfSameTerms(first, second)) return 0;
    // An iteration may end anywhere in its band.
    if (Iterations.endAt(second.node, code) != null && !endsSweep(second)) return 0;
    int agreement = first.gap.signs().get(number) * second.gap.signs().get(number);
    Map<Term, Integer> signs = second.gap.signs();
    long flipped =
        signs.keySet().stream()
            .filter(each -> agreement * first.gap.signs().get(each) != signs.get(each))
            .count();
    double widest = 2 * ZeroTest.largestTolerance(second.node);
    double width = Math.abs(agreement * first.gap.constant() - second.gap.constant());
    // The tolerance is then a variable.
    if (flipped > 0) return width == 0 ? widest : 0;
    return width <= widest ? width : 0;
  }

  private boolean endsSweep(Edge edge) {
    return edge.gap.signs().keySet().stream().anyMatch(term -> isLevel(term, edge));
  }

  private static boolean areOrderingsOfSameTerms(Edge first, Edge second) {
    return Kinks.isOrdering(first.node)
        && Kinks.isOrdering(second.node)
        && first.gap.signs().keySet().equals(second.gap.signs().keySet());
  }

  private boolean mayTieTogether(Edge first, Edge second, Term number) {
    if (first.rounds()) {
      return sources.sliceOf(second.node, each -> true).contains(first.node);
    }
    // Kinks of the same two numbers are made to agree, and a third case is judged by its sides.
    Pair one = first.side != 0 ? Pair.ofOperands(first.node, sources) : null;
    Pair other = second.side != 0 ? Pair.ofOperands(second.node, sources) : null;
    if (one != null && other != null && one.agreesWith(other, sources) != 0) {
      return areOrderingsOfSameTerms(first, second) && !(isStrict(first) && isStrict(second));
    }
    Stretch loop = loops.get(first);
    if (loop == null) return false;
    if (isLevel(number, first)) return isComputedWith(number);
    // As in `while (left >= h) left -= h; if (left > 0)`.
    return (isRest(first) || isRest(second))
        && loop.nodes().anyMatch(each -> drawsOn(each, number));
  }

  private static boolean isStrict(Edge edge) {
    return Set.of(IFLE, IFGE).contains(edge.node.getNext().getOpcode());
  }

  private static boolean isRest(Edge edge) {
    return Kinks.isOrdering(edge.node)
        && edge.gap.signs().size() == 1
        && edge.gap.constant() == edge.margin();
  }

  /** The edge's loop compares it with one number after another. */
  private boolean isLevel(Term number, Edge edge) {
    Stretch loop = loops.get(edge);
    return loop != null
        && !changesIn(loop, number)
        && edge.gap.signs().keySet().stream().anyMatch(each -> changesIn(loop, each));
  }

  private static boolean changesIn(Stretch loop, Term term) {
    return loop.nodes().anyMatch(node -> changes(node, term));
  }

  private static boolean changes(AbstractInsnNode node, Term term) {
    Object name = Sources.nameWrittenBy(node);
    return name != null && term.reads().contains(name);
  }

  private boolean drawsOn(AbstractInsnNode store, Term number) {
    if (!changes(store, number) || sources.of(store).isEmpty()) return false;
    AbstractInsnNode rest = sources.only(store, sources.of(store).size() - 1);
    return rest != null
        && rest.getOpcode() == DSUB
        && Sum.of(rest, sources).signs().getOrDefault(number, 0) > 0;
  }

  /** Those that make it another number. */
  private List<AbstractInsnNode> storesOf(Term number) {
    return nodes().filter(node -> changes(node, number) && !drawsOn(node, number)).toList();
  }
}

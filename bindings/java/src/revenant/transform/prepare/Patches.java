package revenant.transform.prepare;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.Frame;
import org.objectweb.asm.tree.analysis.SourceValue;
import revenant.detail.ShortcutKind;
import revenant.transform.prepare.Rehearsal.Term;

/**
 * A <i>patch</i> is a test for equality that gives a formula its limit, as in {@code x == 0 ? 1 :
 * expm1(x) / x}. It is a shortcut if it does not give the slope too. A rehearsal of both sides
 * finds out: they then agree at the point, and part linearly around it.
 */
final class Patches implements Opcodes {
  private static final int MOST_STEPS = 300;
  private static final int MOST_UNKNOWNS = 8;
  // Rounding leaves a formula that cancels twice some digits at this distance.
  private static final double DISTANCE = 1.3e-4;

  /** One that gives a limit is no dead zone, however wide its tolerance is. */
  record Verdict(ShortcutKind kind, boolean givesLimit) {}

  /** A run up to a return or a jump backwards. */
  private record Outcome(Rehearsal rehearsal, Frame<Term> frame, Term a, Term b) {}

  private record Sides(Term general, Term special) {}

  private final InsnList code;
  private final Sources sources;
  private final ZeroTest test;
  private final AbstractInsnNode start;

  private Patches(InsnList code, Sources sources, ZeroTest test) {
    this.code = code;
    this.sources = sources;
    this.test = test;
    AbstractInsnNode first = test.comparison();
    while (first.getType() != AbstractInsnNode.FRAME && goesOn(first.getPrevious())) {
      first = first.getPrevious();
    }
    start = first;
  }

  private static boolean goesOn(AbstractInsnNode node) {
    if (node == null) return false;
    return node.getOpcode() != ATHROW && (node.getOpcode() < GOTO || node.getOpcode() > RETURN);
  }

  static Optional<Verdict> verdictOn(InsnList code, Sources sources, ZeroTest test) {
    try {
      return Optional.ofNullable(new Patches(code, sources, test).verdict());
    } catch (AnalyzerException malformed) {
      throw new IllegalArgumentException(malformed);
    }
  }

  private Verdict verdict() throws AnalyzerException {
    Outcome dry = run(Map.of(), false);
    if (dry.a == null) return null;
    double other = test.isExact() ? dry.b.value() : 0;
    boolean hasSign = test.isExact() || test.absolute() != null;
    Map<Long, Double> zero = Map.of(dry.a.spelling(), other);
    if (hasSign && partsAt(zero, dry.a.spelling())) return verdictAt(zero, ShortcutKind.PATCH);
    // The formula may use what the number is made of, as the terms of a difference or of a norm.
    var unknowns = new HashSet<>(dry.a.unknowns());
    if (test.isExact()) unknowns.addAll(dry.b.unknowns());
    for (double common : new double[] {0, 0.73}) {
      if (unknowns.size() > MOST_UNKNOWNS) break;
      var point = new HashMap<Long, Double>();
      unknowns.forEach(each -> point.put(each, common));
      if (gapAt(point) != 0) continue;
      for (long unknown : unknowns) {
        boolean isNorm =
            gapAt(shift(point, unknown, DISTANCE)) * gapAt(shift(point, unknown, -DISTANCE)) > 0;
        if ((isNorm || hasSign) && partsAt(point, unknown)) {
          return verdictAt(point, isNorm ? ShortcutKind.NORM : ShortcutKind.PATCH);
        }
      }
    }
    boolean seemsToJump = hasSign && mayOnlySeemToJump(zero, dry);
    return seemsToJump ? new Verdict(ShortcutKind.SPECIAL_CASE, false) : null;
  }

  private Verdict verdictAt(Map<Long, Double> point, ShortcutKind kind) throws AnalyzerException {
    return new Verdict(kind, differencesAt(point).containsValue(Double.NaN));
  }

  private static Map<Long, Double> shift(Map<Long, Double> point, long moved, double distance) {
    var near = new HashMap<>(point);
    near.merge(moved, distance, Double::sum);
    return near;
  }

  private double gapAt(Map<Long, Double> point) throws AnalyzerException {
    Outcome there = run(point, true);
    return there.a.value() - (test.isExact() ? there.b.value() : 0);
  }

  private boolean partsAt(Map<Long, Double> point, long moved) throws AnalyzerException {
    Map<Long, Double> right = differencesAt(shift(point, moved, DISTANCE));
    Map<Long, Double> left = differencesAt(shift(point, moved, -DISTANCE));
    Map<Long, Double> far = differencesAt(shift(point, moved, 2 * DISTANCE));
    return right.keySet().stream()
        .anyMatch(
            place ->
                Math.abs(right.get(place)) > 1e-7
                    && isNear(-left.getOrDefault(place, 0.0), right.get(place))
                    && isNear(far.getOrDefault(place, 0.0) / 2, right.get(place)));
  }

  private static boolean isNear(double a, double b) {
    return Math.abs(a - b) <= 0.05 * Math.abs(b);
  }

  /**
   * The numbers that were made up may be all that parts the sides, as in {@code x == end ? last :
   * first + slope * x}. A choice between the number itself and a default is trusted.
   */
  private boolean mayOnlySeemToJump(Map<Long, Double> point, Outcome dry) throws AnalyzerException {
    long moved = dry.a.spelling();
    Map<Long, Double> right = differencesAt(shift(point, moved, DISTANCE));
    Map<Long, Double> left = differencesAt(shift(point, moved, -DISTANCE));
    Map<Long, Double> far = differencesAt(shift(point, moved, 2 * DISTANCE));
    for (var result : resultsAt(point).entrySet()) {
      Sides sides = result.getValue();
      double near = right.getOrDefault(result.getKey(), Double.NaN);
      double rise = far.getOrDefault(result.getKey(), Double.NaN) - near;
      boolean isMadeUp =
          Stream.of(dry.b, sides.general, sides.special)
              .anyMatch(each -> !dry.a.unknowns().containsAll(each.unknowns()));
      if (isMadeUp
          && sides.general.spelling() != moved
          && Collections.disjoint(sides.special.unknowns(), dry.a.unknowns())
          && Math.abs(rise) > 1e-7
          && isNear((near - left.getOrDefault(result.getKey(), Double.NaN)) / 2, rise)) {
        return true;
      }
    }
    return false;
  }

  private Map<Long, Double> differencesAt(Map<Long, Double> point) throws AnalyzerException {
    var differences = new HashMap<Long, Double>();
    resultsAt(point)
        .forEach((place, x) -> differences.put(place, x.general.value() - x.special.value()));
    return differences;
  }

  /** For each place that the general side has set. */
  private Map<Long, Sides> resultsAt(Map<Long, Double> point) throws AnalyzerException {
    Outcome general = run(point, false);
    Outcome special = run(point, true);
    var results = new HashMap<Long, Sides>();
    general
        .rehearsal
        .stored()
        .forEach((at, term) -> results.put(at, new Sides(term, special.rehearsal.load(1, at))));
    for (int k = 0; k < general.frame.getLocals(); ++k) {
      results.put((long) k, new Sides(general.frame.getLocal(k), special.frame.getLocal(k)));
    }
    return results;
  }

  private Outcome run(Map<Long, Double> point, boolean isEqual) throws AnalyzerException {
    var rehearsal = new Rehearsal(point);
    Frame<Term> frame = frameAtStart(rehearsal);
    Term a = null;
    Term b = null;
    AbstractInsnNode node = start;
    for (int steps = 0; node != null && steps < MOST_STEPS; ++steps) {
      int opcode = node.getOpcode();
      if (node == test.absolute()) a = top(frame, 0);
      if (node == test.comparison()) {
        if (test.absolute() == null) a = top(frame, 1);
        b = top(frame, 0);
      }
      boolean jumps =
          node == test.jump()
              ? isEqual == test.jumpsIfEqual()
              : b != null && node instanceof JumpInsnNode && holds(opcode, frame);
      if (opcode >= 0) frame.execute(node, rehearsal);
      if (!goesOn(node) && opcode != GOTO) break;
      AbstractInsnNode next = jumps ? ((JumpInsnNode) node).label : node.getNext();
      if (jumps && code.indexOf(next) < code.indexOf(node)) break;
      node = next;
    }
    return new Outcome(rehearsal, frame, b != null ? a : null, b);
  }

  private Frame<Term> frameAtStart(Rehearsal rehearsal) {
    Frame<SourceValue> sizes = sources.frameAt(code.indexOf(start));
    var frame = new Frame<Term>(sizes.getLocals(), sizes.getMaxStackSize());
    for (int k = 0; k < sizes.getLocals(); ++k) {
      frame.setLocal(k, rehearsal.unknown(sizes.getLocal(k).size, Rehearsal.spell("local", k)));
    }
    for (int k = 0; k < sizes.getStackSize(); ++k) {
      frame.push(rehearsal.unknown(sizes.getStack(k).size, Rehearsal.spell("stack", k)));
    }
    return frame;
  }

  private static Term top(Frame<Term> frame, int below) {
    return frame.getStack(frame.getStackSize() - 1 - below);
  }

  /** No reference is null or equal to another. */
  private static boolean holds(int opcode, Frame<Term> frame) {
    if (opcode > IF_ICMPLE) return opcode == GOTO || opcode == IF_ACMPNE || opcode == IFNONNULL;
    double gap =
        opcode < IF_ICMPEQ ? top(frame, 0).value() : top(frame, 1).value() - top(frame, 0).value();
    return switch (IFEQ + (opcode - IFEQ) % 6) {
      case IFEQ -> gap == 0;
      case IFNE -> gap != 0;
      case IFLT -> gap < 0;
      case IFGE -> gap >= 0;
      case IFGT -> gap > 0;
      default -> gap <= 0;
    };
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Ties;

/**
 * A smooth function is often made of kinks, as x is {@code max(x, 0) + min(x, 0)}. At a tie, each
 * kink's own choice of a side would give a sum that is the slope of neither side. So within a
 * method, those of one pair of numbers are made to agree. A <i>side</i> is 1 where a pair's first
 * number is the larger, -1 where its second is, and 0 for the mean of the two.
 */
final class Kinks implements Opcodes {
  /** It takes its first operand, or holds, on {@code firstSide}; and {@code side} at a tie. */
  private record Member(AbstractInsnNode node, int firstSide, int side) {}

  /** All that turns on the order of one pair. Tests choose more than a slope. */
  private record Tie(Pair pair, List<Member> kinks, List<Member> tests, List<Member> signs) {}

  private static final Set<String> NAMES = Set.of("abs", "min", "max", "copySign", "signum");
  private static final Set<String> OWNERS =
      Set.of("java/lang/Math", "java/lang/StrictMath", "org/apache/commons/math3/util/FastMath");
  // A method has few of one kind near each other, and may have thousands in all.
  private static final int MOST_TRIED = 256;

  private final MethodNode method;
  private final Sources sources;
  private final List<Tie> ties = new ArrayList<>();

  Kinks(MethodNode method, Sources sources) {
    this.method = method;
    this.sources = sources;
    for (AbstractInsnNode node : method.instructions) {
      if (sources.of(node).isEmpty()) continue;
      if (isKink(node)) {
        addCall((MethodInsnNode) node);
      } else if (isOrdering(node)) {
        addTest(node, node.getNext().getOpcode());
      }
    }
  }

  /** A quick look, which spares most methods an analysis. */
  static boolean areIn(MethodNode method) {
    return Stream.of(method.instructions.toArray()).anyMatch(Kinks::isKink);
  }

  static boolean isKink(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && NAMES.contains(call.name)
        && OWNERS.contains(call.owner)
        && (call.desc.endsWith("D") || call.desc.endsWith("F"));
  }

  static boolean isHinge(AbstractInsnNode node) {
    return isKink(node) && ((MethodInsnNode) node).name.matches("min|max");
  }

  static boolean isOrdering(AbstractInsnNode node) {
    return ZeroTest.compares(node)
        && node.getNext() instanceof JumpInsnNode jump
        && jump.getOpcode() >= IFLT
        && jump.getOpcode() <= IFLE;
  }

  private Tie tieOf(Pair pair) {
    for (int k = ties.size() - 1; k >= Math.max(0, ties.size() - MOST_TRIED); --k) {
      if (ties.get(k).pair.agreesWith(pair, sources) != 0) return ties.get(k);
    }
    var plain = new Pair(pair.first(), pair.second(), 1);
    ties.add(new Tie(plain, new ArrayList<>(), new ArrayList<>(), new ArrayList<>()));
    return ties.get(ties.size() - 1);
  }

  private void addTest(AbstractInsnNode comparison, int jump) {
    Pair pair = Pair.ofOperands(comparison, sources);
    if (pair == null) return;
    Tie tie = tieOf(pair);
    int above = tie.pair.agreesWith(pair, sources);
    // What is not jumped over comes first.
    int first = jump == IFLT || jump == IFLE ? above : -above;
    tie.tests.add(new Member(comparison, first, jump == IFLE || jump == IFGE ? -first : first));
  }

  private void addCall(MethodInsnNode call) {
    boolean isHinge = isHinge(call);
    Pair pair =
        isHinge
            ? Pair.ofOperands(call, sources)
            : Pair.of(sources.only(call, call.name.equals("copySign") ? 1 : 0), sources);
    if (pair == null) return;
    Tie tie = tieOf(pair);
    int first = tie.pair.agreesWith(pair, sources) * (call.name.equals("min") ? -1 : 1);
    boolean isSign = !isHinge && !call.name.equals("abs");
    // One that is only compared has no slope that counts.
    AbstractInsnNode afterBound = call.getNext().getNext();
    if (isHinge || isSign || afterBound == null || !isOrdering(afterBound)) {
      (isSign ? tie.signs : tie.kinks).add(new Member(call, first, isHinge ? first : 0));
    }
  }

  /** The second test of each {@code if (x > 0) ... else if (x < 0) ...}. */
  Set<AbstractInsnNode> threeWayTests() {
    var found = new HashSet<AbstractInsnNode>();
    for (Tie tie : ties) {
      List<Member> strict = tie.tests.stream().filter(test -> test.side != test.firstSide).toList();
      for (Member test : strict) {
        if (test.side != strict.get(0).side) found.add(test.node);
      }
    }
    return found;
  }

  /** Those that its kinks at zero take of themselves. */
  Set<Integer> sidesAtZero() {
    return ties.stream()
        .filter(Kinks::isFreeAtZero)
        .flatMap(tie -> tie.kinks.stream())
        .map(Member::side)
        .collect(Collectors.toSet());
  }

  /** Last, since it replaces instructions that others look for. */
  void reconcile(ClassNode type) {
    // One number may come by two ways, as the flux through a face does for each of its cells.
    Set<Integer> sides = sidesAtZero();
    boolean clashAtZero =
        sides.containsAll(Set.of(1, -1))
            || (sides.contains(1) && new RelatedKinks(type).clashWith(method, 1))
            || (sides.contains(-1) && new RelatedKinks(type).clashWith(method, -1));
    Set<AbstractInsnNode> ranked = followRanks();
    for (Tie tie : ties) {
      if (tie.kinks.isEmpty() || ranked.contains(tie.kinks.get(0).node)) continue;
      if (!tie.tests.isEmpty() || !tie.signs.isEmpty()) {
        follow(tie, !tie.tests.isEmpty() && agree(tie.tests) ? tie.tests.get(0).side : 1);
      } else if (!agree(tie.kinks) || (clashAtZero && isFreeAtZero(tie))) {
        tie.kinks.forEach(kink -> takeSide(kink, 0));
      }
    }
    method.maxStack += 2;
  }

  private Set<AbstractInsnNode> followRanks() {
    var free = new LinkedHashSet<AbstractInsnNode>();
    var clashing = new ArrayList<AbstractInsnNode>();
    for (Tie tie : ties) {
      List<AbstractInsnNode> calls = tie.kinks.stream().map(Member::node).toList();
      if (!tie.tests.isEmpty() || !tie.signs.isEmpty()) continue;
      if (!calls.stream().allMatch(Kinks::isHinge)) continue;
      free.addAll(calls);
      if (calls.stream().map(Rankings::isLeast).distinct().count() > 1) clashing.add(calls.get(0));
    }
    if (clashing.isEmpty()) return Set.of();
    Set<AbstractInsnNode> ranked = new Rankings(method, sources, free).follow(clashing);
    ranked.forEach(call -> redirect((MethodInsnNode) call));
    return ranked;
  }

  private static boolean isFreeAtZero(Tie tie) {
    return tie.pair.second() == null && tie.tests.isEmpty() && tie.signs.isEmpty();
  }

  private static boolean agree(List<Member> members) {
    return members.stream().allMatch(each -> each.side == members.get(0).side);
  }

  private void follow(Tie tie, int side) {
    var signers = new ArrayList<AbstractInsnNode>();
    for (Member sign : tie.signs) {
      var call = (MethodInsnNode) sign.node;
      if (call.name.equals("signum")) {
        followSignum(call, side * sign.firstSide);
      } else if (tie.tests.isEmpty()) {
        signers.add(sources.only(call, 1));
        call.owner = Type.getInternalName(Ties.class);
      }
    }
    for (Member kink : tie.kinks) {
      AbstractInsnNode operand = sources.only(kink.node, 0);
      if (kink.side == 0 && signers.stream().anyMatch(x -> sources.areSpelledAlike(x, operand))) {
        redirect((MethodInsnNode) kink.node, Double.NaN);
      } else {
        takeSide(kink, side);
      }
    }
  }

  /** It is 0 at the tie, so a product with it would drop the slope of the other factor. */
  private void followSignum(MethodInsnNode signum, int slope) {
    for (AbstractInsnNode node : method.instructions.toArray()) {
      if (node.getOpcode() != DMUL || sources.of(node).isEmpty()) continue;
      if (sources.definitionOf(sources.only(node, 0)) == signum
          || sources.definitionOf(sources.only(node, 1)) == signum) {
        var product = new MethodInsnNode(INVOKESTATIC, "", "times", "(DD)D");
        // The step itself stays, since a Widening may round after it.
        method.instructions.insertBefore(node, product);
        method.instructions.insertBefore(node, new InsnNode(DCONST_1));
        redirect(product, slope);
      }
    }
  }

  private void takeSide(Member kink, int side) {
    if (kink.side == side) return;
    double lean = side * kink.firstSide;
    redirect((MethodInsnNode) kink.node, kink.side == 0 ? lean : (1 + lean) / 2);
  }

  private void redirect(MethodInsnNode call, double atTie) {
    method.instructions.insertBefore(call, new LdcInsnNode(atTie));
    redirect(call);
  }

  /** What it does at a tie is on the stack. */
  private static void redirect(MethodInsnNode call) {
    call.owner = Type.getInternalName(Ties.class);
    call.desc = call.desc.replace(")", "D)");
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * A <i>search</i> moves a point by comparing numbers, as Nelder and Mead's does, or one that halves
 * its step. Its result has none of the slope of what it has found. This finds the comparisons that
 * may steer one, and the run tells which do: see {@code revenant.detail.Closing}.
 */
final class Searches implements Opcodes {
  /** {@code start} is where its loop begins, or null if that is a caller's. */
  record Search(AbstractInsnNode start, boolean bothVary) {}

  private static final Set<Integer> STORES = Set.of(DASTORE, PUTFIELD, PUTSTATIC);
  private static final Set<Integer> READS = Set.of(DALOAD, AALOAD, GETFIELD, GETSTATIC);
  private static final Set<String> ITEM_GETTERS =
      Set.of("next", "poll", "pop", "remove", "pollFirst", "pollLast", "removeFirst", "removeLast");

  private final InsnList code;
  private final Sources sources;
  private final AbstractInsnNode comparison;
  // Both sides of its jump.
  private final Stretch decided;

  private Searches(AbstractInsnNode comparison, InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
    this.comparison = comparison;
    decided = Stretch.decidedBy((JumpInsnNode) comparison.getNext(), code);
  }

  /** Null unless the comparison may steer a search. {@code endsLoop} is of the innermost one. */
  static Search steeredBy(
      AbstractInsnNode comparison, boolean endsLoop, InsnList code, Sources sources) {
    if (sources.only(comparison, 0) == null || sources.only(comparison, 1) == null) return null;
    return new Searches(comparison, code, sources).find(endsLoop);
  }

  private Search find(boolean endsLoop) {
    Search found = storesMidpoint() ? new Search(null, false) : null;
    List<Stretch> loops = Stretch.loopsAround(comparison, code);
    for (Stretch loop : loops) {
      boolean isOwn = loop == loops.get(0);
      if ((isOwn ? !endsLoop && !scansData(loop) : hasStep(loop))
          && (feedsBack(loop) || keepsBetter(loop))
          && !walks(loop)
          && yieldsNumber(loop)) {
        found = new Search(code.get(loop.first()), operands().allMatch(x -> varies(x, loop)));
      }
    }
    return found;
  }

  private Stream<AbstractInsnNode> operands() {
    return IntStream.range(0, 2).mapToObj(k -> sources.only(comparison, k));
  }

  private boolean varies(AbstractInsnNode number, Stretch loop) {
    return sources.sliceOf(number, loop::contains).stream()
        .anyMatch(each -> each.getOpcode() == IINC || isStore(each) || reads(each));
  }

  static boolean isStore(AbstractInsnNode node) {
    return node.getOpcode() >= ISTORE && node.getOpcode() <= ASTORE;
  }

  private static boolean reads(AbstractInsnNode node) {
    return READS.contains(node.getOpcode()) || isCall(node);
  }

  static boolean isCall(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call && !call.owner.endsWith("Math");
  }

  /** A running maximum is no feedback, since it does not jump. */
  private boolean feedsBack(Stretch loop) {
    Predicate<AbstractInsnNode> keepsOperand =
        node -> operands().anyMatch(x -> sources.areSpelledAlike(x, sources.only(node, 0)));
    Predicate<AbstractInsnNode> follows =
        node ->
            loop.contains(node)
                && !(decided.contains(node) && isStore(node) && keepsOperand.test(node));
    return sources.sliceOf(comparison, follows).stream()
        .anyMatch(
            node ->
                decided.contains(node)
                    && (node.getOpcode() == DSTORE || isSmallConstant(node)));
  }

  /** As in {@code sign = z > 0 ? 1 : -1}. */
  private static boolean isSmallConstant(AbstractInsnNode node) {
    return node instanceof LdcInsnNode
        || (node.getOpcode() >= ICONST_M1 && node.getOpcode() <= DCONST_1);
  }

  /** Its points may lie in arrays. It then shows by weighing a new value against an old one. */
  private boolean keepsBetter(Stretch loop) {
    return operands().anyMatch(x -> isCall(sources.definitionOf(x)) && varies(x, loop))
        && operands().allMatch(x -> varies(x, loop))
        && decided.nodes().anyMatch(x -> mayWrite(x) || x.getOpcode() == ASTORE);
  }

  private static boolean mayWrite(AbstractInsnNode node) {
    return STORES.contains(node.getOpcode()) || isCall(node);
  }

  /** Whether it reads by the loop's index, or takes items from a collection. */
  private boolean scansData(Stretch loop) {
    Predicate<AbstractInsnNode> isCounter =
        node -> node.getOpcode() == IINC && Stretch.loopsAround(node, code).get(0).equals(loop);
    Predicate<AbstractInsnNode> inPass =
        node -> loop.contains(node) && code.indexOf(node) <= code.indexOf(comparison);
    return sources.sliceOf(comparison, inPass).stream()
        .filter(Searches::reads)
        .anyMatch(
            read ->
                (read instanceof MethodInsnNode call && ITEM_GETTERS.contains(call.name))
                    || sources.of(read).stream()
                        .flatMap(Set::stream)
                        .filter(index -> Set.of(ILOAD, IADD, ISUB).contains(index.getOpcode()))
                        .flatMap(index -> sources.sliceOf(index, loop::contains).stream())
                        .anyMatch(isCounter));
  }

  /** A local that the loop scales by a constant. */
  private boolean hasStep(Stretch loop) {
    return loop.nodes()
        .filter(node -> node.getOpcode() == DSTORE && !sources.of(node).isEmpty())
        .filter(node -> Set.of(DMUL, DDIV).contains(node.getPrevious().getOpcode()))
        .anyMatch(
            store ->
                sources.sliceOf(store, each -> each == store || !isStore(each)).stream()
                    .filter(VarInsnNode.class::isInstance)
                    .allMatch(local -> Sources.nameOf(local).equals(Sources.nameOf(store))));
  }

  /** Down a tree, a point is closed in upon only to find its cell. */
  private boolean walks(Stretch loop) {
    return loop.nodes()
        .filter(node -> node.getOpcode() == ASTORE && !sources.of(node).isEmpty())
        .anyMatch(
            node ->
                sources.of(node).get(0).stream()
                    .filter(link -> link.getOpcode() == GETFIELD || link.getOpcode() == AALOAD)
                    .anyMatch(link -> sources.sliceOf(link, loop::contains).contains(node)));
  }

  /** False if the loop's numbers only decide things, as those do that make a Morton key. */
  private boolean yieldsNumber(Stretch loop) {
    return loop.nodes().anyMatch(x -> mayWrite(x) || x.getOpcode() == DRETURN)
        || Stream.of(code.toArray())
            .filter(x -> x.getOpcode() == DLOAD && !loop.contains(x))
            .flatMap(load -> sources.of(load).stream().flatMap(Set::stream))
            .anyMatch(loop::contains);
  }

  /** A bisection may keep its bounds in fields or arrays. */
  private boolean storesMidpoint() {
    return decided
        .nodes()
        .filter(store -> STORES.contains(store.getOpcode()) && !sources.of(store).isEmpty())
        .anyMatch(
            store ->
                store.getPrevious() instanceof VarInsnNode point
                    && sources.definitionOf(point) != point
                    && sources.sliceOf(comparison, x -> true).contains(sources.only(point, 0))
                    && isMidpointFor(sources.definitionOf(point), store));
  }

  private boolean isMidpointFor(AbstractInsnNode point, AbstractInsnNode store) {
    var bounds = new ArrayList<AbstractInsnNode>();
    var constants = new ArrayList<Object>();
    sources.sliceOf(
        point,
        node -> {
          if (READS.contains(node.getOpcode())) bounds.add(node);
          if (node instanceof LdcInsnNode constant) constants.add(constant.cst);
          return node.getOpcode() >= IADD && node.getOpcode() <= DDIV;
        });
    return (constants.equals(List.of(0.5)) || constants.equals(List.of(2.0)))
        && bounds.size() >= 2
        && bounds.stream().anyMatch(bound -> replaces(store, bound));
  }

  private boolean replaces(AbstractInsnNode store, AbstractInsnNode read) {
    if (store.getOpcode() != DASTORE) {
      return store.getType() == AbstractInsnNode.FIELD_INSN
          && Sources.nameOf(store).equals(Sources.nameOf(read));
    }
    return read.getOpcode() == DALOAD
        && sources.areSpelledAlike(sources.only(read, 0), sources.only(store, 0));
  }
}

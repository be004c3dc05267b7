package revenant.transform.prepare;

import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * Finds the tests by which a program's own integrator or quadrature accepts a step. Where the error
 * is zero, the steps are far too long for the slopes.
 */
final class StepTests implements Opcodes {
  private static final Set<String> KEEP_FACTOR = Set.of("min", "max", "pow", "cbrt");

  private final MethodNode method;
  private final Sources sources;

  StepTests(MethodNode method, Sources sources) {
    this.method = method;
    this.sources = sources;
  }

  /** As in {@code if (error <= 1) ...; h *= 0.9 * pow(error, -0.2)}. */
  boolean scalesStep(ZeroTest test) {
    AbstractInsnNode error = sources.only(test.comparison(), 0);
    AbstractInsnNode bound = sources.only(test.comparison(), 1);
    if (!(error instanceof VarInsnNode) || bound == null || bound.getOpcode() == DCONST_0) {
      return false;
    }
    return stores().anyMatch(store -> scalesBy(store, factor -> isRootOf(factor, error)));
  }

  /** It scales an old value, or has a safety factor and a limit in a method of its own. */
  boolean mayScaleStep(AbstractInsnNode root) {
    return stores().anyMatch(store -> scalesBy(store, root::equals))
        || nodes()
            .filter(each -> each instanceof MethodInsnNode call && call.name.matches("min|max"))
            .map(limit -> sources.sliceOf(limit, StepTests::keepsFactor))
            .anyMatch(slice -> slice.contains(root) && slice.stream().anyMatch(this::hasSafety));
  }

  private boolean hasSafety(AbstractInsnNode product) {
    return (product.getOpcode() == DMUL || product.getOpcode() == DDIV)
        && sources.of(product).stream()
            .flatMap(Set::stream)
            .map(each -> each instanceof LdcInsnNode constant ? constant.cst : null)
            .anyMatch(each -> each instanceof Double factor && factor >= 0.7 && factor < 1);
  }

  private Stream<AbstractInsnNode> stores() {
    return nodes().filter(store -> store.getOpcode() == DSTORE || store.getOpcode() == PUTFIELD);
  }

  private boolean scalesBy(AbstractInsnNode store, Predicate<AbstractInsnNode> isFactor) {
    return factorsOf(store, sources.of(store).size() - 1)
        .filter(product -> product.getOpcode() == DMUL || product.getOpcode() == DDIV)
        .anyMatch(
            product ->
                IntStream.range(0, 2)
                    .anyMatch(
                        k ->
                            factorsOf(product, k).anyMatch(old -> isOldValue(old, store))
                                && factorsOf(product, 1 - k).anyMatch(isFactor)));
  }

  private boolean isRootOf(AbstractInsnNode root, AbstractInsnNode error) {
    return isRootOfOrder(root)
        && sources.of(root).get(0).stream()
            .flatMap(base -> sources.sliceOf(base, each -> each.getOpcode() != DSTORE).stream())
            .anyMatch(each -> sources.areSpelledAlike(each, error));
  }

  private Stream<AbstractInsnNode> factorsOf(AbstractInsnNode user, int operand) {
    return sources.of(user).get(operand).stream()
        .flatMap(maker -> sources.sliceOf(maker, StepTests::keepsFactor).stream());
  }

  private static boolean keepsFactor(AbstractInsnNode node) {
    return Set.of(DMUL, DDIV, DLOAD, DSTORE, GETFIELD).contains(node.getOpcode())
        || (node instanceof MethodInsnNode call && KEEP_FACTOR.contains(call.name));
  }

  private static boolean isOldValue(AbstractInsnNode read, AbstractInsnNode store) {
    return read.getOpcode() == (store.getOpcode() == DSTORE ? DLOAD : GETFIELD)
        && Sources.nameOf(read).equals(Sources.nameOf(store));
  }

  /** A square root is more likely to normalise a vector. */
  static boolean isRootOfOrder(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.desc.endsWith("D)D")
        && (call.name.equals("cbrt")
            || (call.name.equals("pow")
                && !(call.getPrevious() instanceof LdcInsnNode power
                    && 2 * ((Number) power.cst).doubleValue() % 1 == 0)));
  }

  /** Whether it weighs two estimates, of which one takes half of the interval. */
  boolean halvesInterval(ZeroTest test) {
    AbstractInsnNode difference =
        test.absolute() != null ? sources.only(test.absolute(), 0) : null;
    if (difference == null || Iterations.isLarge(sources.only(test.comparison(), 1))) return false;
    difference = sources.definitionOf(difference);
    if (difference.getOpcode() != DSUB) return false;
    // A mesh is refined by differences of what it stores, and a flat part of it is no fault.
    boolean isStored =
        sources.of(difference).stream()
            .flatMap(Set::stream)
            .map(sources::definitionOf)
            .anyMatch(term -> term.getOpcode() == DALOAD || term.getOpcode() == GETFIELD);
    Set<AbstractInsnNode> slice = sources.sliceOf(difference, each -> true);
    boolean repeats =
        !Stretch.loopsAround(test.comparison(), method.instructions).isEmpty()
            || nodes().anyMatch(x -> Sources.mayCall(x, method));
    return !isStored
        && repeats
        && slice.stream().anyMatch(Searches::isCall)
        && slice.stream().anyMatch(this::halves);
  }

  private boolean halves(AbstractInsnNode node) {
    if (node.getOpcode() != DMUL && node.getOpcode() != DDIV) return false;
    double half = node.getOpcode() == DMUL ? 0.5 : 2;
    return sources.of(node).stream()
        .flatMap(Set::stream)
        .anyMatch(each -> each instanceof LdcInsnNode factor && factor.cst.equals(half));
  }

  private Stream<AbstractInsnNode> nodes() {
    return Stream.of(method.instructions.toArray()).filter(node -> !sources.of(node).isEmpty());
  }
}

package revenant.transform.prepare;

import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * An iteration may test the step that it has just added. One of Newton's from a root gives the
 * root's slope, as the first term of a power series gives its sum's. Any other method's gives only
 * a part. They are told apart by their forms.
 */
final class LastSteps implements Opcodes {
  private static final Set<String> ADDERS = Set.of("add", "subtract", "plus", "minus");

  private final InsnList code;
  private final Sources sources;
  private final Iterations.End end;
  private final Iterations loop;

  LastSteps(Iterations.End end, InsnList code, Sources sources) {
    this.code = code;
    this.sources = sources;
    this.end = end;
    loop = new Iterations(code, sources, end);
  }

  boolean isEnough(AbstractInsnNode size, int depth) {
    if (size == null || depth > 8 || sources.of(size).isEmpty()) return false;
    int opcode = size.getOpcode();
    if (opcode == ALOAD) {
      return termsOf(code.get(end.first()), size).findAny().isPresent() && solves();
    }
    if (opcode == DLOAD) {
      return loop.storesInLoop(size)
          .anyMatch(
              set ->
                  termsOf(set, size).anyMatch(term -> isNewtons(term) || isOfPowerSeries(size))
                      || isEnough(sources.only(set, 0), depth + 1));
    }
    if (opcode == DSUB) {
      AbstractInsnNode a = sources.only(size, 0);
      AbstractInsnNode b = sources.only(size, 1);
      return isStepFrom(a, b) || isStepFrom(b, a);
    }
    boolean scales = opcode == DMUL;
    return (scales || isQuotient(size) || size instanceof MethodInsnNode)
        && (isEnough(sources.only(size, 0), depth + 1)
            || (scales && isEnough(sources.only(size, 1), depth + 1)));
  }

  /** As in {@code next = x - f / slope}, with x tested against next or against its old self. */
  private boolean isStepFrom(AbstractInsnNode later, AbstractInsnNode earlier) {
    if (!(later instanceof VarInsnNode) || !(earlier instanceof VarInsnNode)) return false;
    boolean isCopy =
        loop.valuesInLoop(earlier).anyMatch(each -> sources.areSpelledAlike(each, later));
    AbstractInsnNode base = isCopy ? later : earlier;
    return loop.valuesInLoop(later)
        .filter(sum -> isSum(sum) && isEither(sources.only(sum, 0), base, earlier))
        .anyMatch(sum -> isNewtons(sources.only(sum, 1)));
  }

  private boolean isEither(AbstractInsnNode value, AbstractInsnNode a, AbstractInsnNode b) {
    return sources.areSpelledAlike(value, a) || sources.areSpelledAlike(value, b);
  }

  private static boolean isSum(AbstractInsnNode node) {
    return Set.of(DADD, DSUB).contains(node.getOpcode())
        || (node instanceof MethodInsnNode call && ADDERS.contains(call.name));
  }

  private static boolean isQuotient(AbstractInsnNode node) {
    return node.getOpcode() == DDIV;
  }

  /** Those by which the local, or its elements, are added to something from there to the test. */
  private Stream<AbstractInsnNode> termsOf(AbstractInsnNode start, AbstractInsnNode local) {
    int from = code.indexOf(start);
    int test = code.indexOf(end.comparison());
    return IntStream.range(from, from < test ? test : end.last())
        .mapToObj(code::get)
        .filter(sum -> isSum(sum) && sources.of(sum).size() == 2)
        .map(sum -> sources.only(sum, 1))
        .filter(Objects::nonNull)
        .filter(
            term ->
                sources.areSpelledAlike(
                    isQuotient(term) || Iterations.isElement(term) ? sources.only(term, 0) : term,
                    local));
  }

  /** A residual over a slope that varies. A secant's residual is multiplied by its last step. */
  private boolean isNewtons(AbstractInsnNode step) {
    if (step == null) return false;
    if (step instanceof VarInsnNode) return loop.valuesInLoop(step).anyMatch(this::dividesBySlope);
    return dividesBySlope(step);
  }

  private boolean dividesBySlope(AbstractInsnNode step) {
    if (!isQuotient(step) || sources.only(step, 0) == null || sources.only(step, 1) == null) {
      return false;
    }
    AbstractInsnNode residual = sources.only(step, 0);
    boolean isScaled = residual.getOpcode() == DMUL;
    return !isScaled && !loop.isFixed(sources.only(step, 1));
  }

  /** One that starts from a constant vanishes by a factor, which the next term has twice. */
  private boolean isOfPowerSeries(AbstractInsnNode term) {
    return loop.valuesInLoop(term)
        .filter(next -> !isSum(next))
        .flatMap(next -> sources.sliceOf(next, each -> !Searches.isStore(each)).stream())
        .filter(last -> sources.areSpelledAlike(last, term))
        .flatMap(last -> sources.of(last).get(0).stream())
        .filter(set -> code.indexOf(set) < end.first())
        .map(AbstractInsnNode::getPrevious)
        .anyMatch(first -> first instanceof LdcInsnNode || first.getOpcode() == DCONST_1);
  }

  /** A relaxation divides by a diagonal that it only reads, and calls no method for its steps. */
  private boolean solves() {
    return loop.body()
        .filter(node -> !sources.of(node).isEmpty())
        .anyMatch(
            node ->
                (dividesBySlope(node) && !Iterations.isElement(sources.only(node, 1)))
                    || (node instanceof MethodInsnNode call && !call.desc.matches(".*[)][DFIZ]")));
  }
}

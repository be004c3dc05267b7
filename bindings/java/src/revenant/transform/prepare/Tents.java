package revenant.transform.prepare;

import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;

/**
 * A <i>tent</i> is the weight {@code 1 - abs(x - knot)}. At its peak it has no slope, and nor have
 * its neighbours, though their sum has.
 */
final class Tents implements Opcodes {
  private static final Set<Integer> PASS_ON = Set.of(DLOAD, DSTORE, DMUL);

  private Tents() {}

  /** Whether it is that absolute value. */
  static boolean isPeak(AbstractInsnNode node, InsnList code, Sources sources) {
    if (!SpecialCases.isMath(node, Set.of("abs"))) return false;
    AbstractInsnNode offset = withoutDivisor(sources.only(node, 0), sources);
    return offset != null
        && offset.getOpcode() == DSUB
        && Stream.of(code.toArray())
            .filter(each -> each.getOpcode() == DSUB && !sources.of(each).isEmpty())
            .filter(each -> Double.valueOf(1).equals(Sum.valueOf(sources.only(each, 0))))
            .filter(each -> withoutDivisor(sources.only(each, 1), sources) == node)
            .anyMatch(each -> !isRaised(each, code, sources));
  }

  private static AbstractInsnNode withoutDivisor(AbstractInsnNode number, Sources sources) {
    AbstractInsnNode maker = number != null ? sources.definitionOf(number) : null;
    return maker != null && maker.getOpcode() == DDIV
        ? withoutDivisor(sources.only(maker, 0), sources)
        : maker;
  }

  /** As in a smooth kernel, which is flat at its peak. */
  static boolean isRaised(AbstractInsnNode tent, InsnList code, Sources sources) {
    Predicate<AbstractInsnNode> multiplies =
        step -> step == tent || PASS_ON.contains(step.getOpcode()) || Kinks.isHinge(step);
    Predicate<AbstractInsnNode> isMultiple =
        factor -> factor != null && sources.sliceOf(factor, multiplies).contains(tent);
    return Stream.of(code.toArray())
        .filter(each -> each.getOpcode() == DMUL || SpecialCases.isMath(each, Set.of("pow")))
        .filter(each -> !sources.of(each).isEmpty() && isMultiple.test(sources.only(each, 0)))
        .anyMatch(each -> each.getOpcode() != DMUL || isMultiple.test(sources.only(each, 1)));
  }
}

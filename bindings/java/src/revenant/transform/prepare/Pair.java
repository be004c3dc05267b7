package revenant.transform.prepare;

import java.util.function.BiPredicate;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;

/**
 * The makers of two numbers, whose order is what a comparison comes to: {@code -2 * (x - y) < 0} is
 * about x and y. The second is null for zero. The sign is 1 if what is compared is the larger where
 * the first is, and otherwise -1.
 */
record Pair(AbstractInsnNode first, AbstractInsnNode second, int sign) implements Opcodes {
  /** Null if either may have several makers. */
  static Pair ofOperands(AbstractInsnNode user, Sources sources) {
    AbstractInsnNode a = sources.only(user, 0);
    AbstractInsnNode b = sources.only(user, 1);
    if (a == null || b == null) return null;
    if (isZero(b)) return of(a, sources);
    return isZero(a) ? of(b, sources).times(-1) : new Pair(a, b, 1);
  }

  /** For a comparison with zero. */
  static Pair of(AbstractInsnNode number, Sources sources) {
    if (number == null) return null;
    AbstractInsnNode maker = sources.definitionOf(number);
    Pair inner =
        switch (maker.getOpcode()) {
          case DSUB -> ofOperands(maker, sources);
          case DNEG -> scaled(sources.only(maker, 0), -1, sources);
          case DMUL, DDIV -> ofProduct(maker, sources);
          default -> null;
        };
    return inner != null ? inner : new Pair(number, null, 1);
  }

  private static Pair ofProduct(AbstractInsnNode product, Sources sources) {
    for (int k = 0; k < 2; ++k) {
      boolean divides = k == 0 && product.getOpcode() == DDIV;
      if (!divides && sources.only(product, k) instanceof LdcInsnNode factor) {
        int sign = ((Number) factor.cst).doubleValue() < 0 ? -1 : 1;
        return scaled(sources.only(product, 1 - k), sign, sources);
      }
    }
    return null;
  }

  private static Pair scaled(AbstractInsnNode number, int sign, Sources sources) {
    return number == null ? null : of(number, sources).times(sign);
  }

  private static boolean isZero(AbstractInsnNode maker) {
    return maker.getOpcode() == DCONST_0;
  }

  private Pair times(int factor) {
    return new Pair(first, second, sign * factor);
  }

  /** 1 for the same order, -1 for the opposite one, and 0 for other numbers. */
  int agreesWith(Pair other, Sources sources) {
    BiPredicate<AbstractInsnNode, AbstractInsnNode> same =
        (a, b) -> a == b || sources.areSpelledAlike(a, b);
    if (same.test(first, other.first) && same.test(second, other.second)) return sign * other.sign;
    boolean areSwapped = same.test(first, other.second) && same.test(second, other.first);
    return areSwapped ? -sign * other.sign : 0;
  }
}

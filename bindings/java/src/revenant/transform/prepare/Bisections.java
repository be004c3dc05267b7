package revenant.transform.prepare;

import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * A bisection's result is made of its first bounds, and has none of the root's slope. So once its
 * interval is small, the comparison that steers it is a shortcut.
 */
final class Bisections implements Opcodes {
  /** Two locals: a bound, and the point between the bounds that it moves to. */
  record Move(int bound, int point) {}

  private static final Set<Integer> ARITHMETIC = Set.of(DADD, DSUB, DMUL, DDIV);

  private Bisections() {}

  /** Null unless the comparison decides such a move. */
  static Move steeredBy(AbstractInsnNode comparison, InsnList code, Sources sources) {
    var jump = (JumpInsnNode) comparison.getNext();
    for (int at = code.indexOf(jump) + 1; at < code.indexOf(jump.label); ++at) {
      if (!(code.get(at) instanceof VarInsnNode store && store.getOpcode() == DSTORE)) continue;
      if (!(store.getPrevious() instanceof VarInsnNode point)) continue;
      if (point.getOpcode() != DLOAD || sources.of(point).isEmpty()) continue;
      AbstractInsnNode set = sources.only(point, 0);
      var bounds = new HashSet<Integer>();
      if (set != null
          && code.indexOf(set) < code.indexOf(comparison)
          && addBounds(sources.only(set, 0), sources, bounds)
          && bounds.size() == 2
          && !multipliesVariables(sources.only(set, 0), sources)
          && bounds.contains(store.var)
          && looksAt(comparison, point.var, sources, new HashSet<>())) {
        return new Move(store.var, point.var);
      }
    }
    return null;
  }

  /** False unless the value is arithmetic on locals, which are collected if the loop sets them. */
  private static boolean addBounds(AbstractInsnNode maker, Sources sources, Set<Integer> bounds) {
    if (maker == null) return false;
    if (maker instanceof VarInsnNode local) {
      if (isCarried(local, sources)) bounds.add(local.var);
      return true;
    }
    boolean isArithmetic =
        ARITHMETIC.contains(maker.getOpcode())
            || (maker instanceof MethodInsnNode call && call.name.equals("midpoint"));
    for (int k = 0; k < sources.of(maker).size(); ++k) {
      if (!isArithmetic || !addBounds(sources.only(maker, k), sources, bounds)) return false;
    }
    return true;
  }

  /** As {@code y + step * rate} does. A point between two bounds is linear in them. */
  private static boolean multipliesVariables(AbstractInsnNode point, Sources sources) {
    Predicate<Set<AbstractInsnNode>> varies =
        makers ->
            makers.stream()
                .flatMap(maker -> sources.sliceOf(maker, each -> true).stream())
                .anyMatch(each -> each.getOpcode() == DLOAD && isCarried(each, sources));
    return sources.sliceOf(point, each -> ARITHMETIC.contains(each.getOpcode())).stream()
        .anyMatch(each -> each.getOpcode() == DMUL && sources.of(each).stream().allMatch(varies));
  }

  /** From one pass of a loop to the next. A parameter's first value has no maker. */
  private static boolean isCarried(AbstractInsnNode load, Sources sources) {
    return sources.of(load).get(0).stream().anyMatch(set -> comesAfter(set, load));
  }

  private static boolean comesAfter(AbstractInsnNode node, AbstractInsnNode earlier) {
    while (earlier != null && earlier != node) earlier = earlier.getNext();
    return earlier != null;
  }

  private static boolean looksAt(
      AbstractInsnNode user, int local, Sources sources, Set<AbstractInsnNode> seen) {
    if (user instanceof VarInsnNode load && load.var == local) return true;
    return seen.add(user)
        && sources.of(user).stream()
            .filter(makers -> makers.size() == 1)
            .anyMatch(makers -> looksAt(makers.iterator().next(), local, sources, seen));
  }
}

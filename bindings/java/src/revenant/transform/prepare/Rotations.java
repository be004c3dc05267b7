package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;

/**
 * Jacobi's and Wilkinson's rotations turn by the angle of {@code (a - b, coupling)}. Where a value
 * is repeated, both are what rounding has left. The angle's slope is then some 1e16, and what
 * should cancel it does so only to the same rounding.
 */
record Rotations(Formulas formulas) implements Opcodes {
  static boolean mayBeOne(AbstractInsnNode node) {
    return node.getOpcode() == DDIV || SpecialCases.isMath(node, Set.of("atan2", "hypot"));
  }

  /** Null unless it is one. */
  Consumer<MethodNode> reportOf(AbstractInsnNode step, String place) {
    List<AbstractInsnNode> sides = formulas.operandsOf(step);
    // Two differences lead from one point to another.
    List<AbstractInsnNode> gaps =
        sides.stream()
            .map(formulas::factorsOf)
            .filter(factors -> factors.size() == 1 && formulas.isGap(factors.get(0)))
            .map(factors -> factors.get(0))
            .toList();
    if (gaps.size() != 1 || sides.stream().anyMatch(each -> formulas.valueOf(each) != null)) {
      return null;
    }
    boolean isAngle =
        formulas.is(step, Set.of("atan2"))
            || leadsTo(step, step.getOpcode() == DDIV ? this::takesTangent : this::divides, 0);
    if (!isAngle) return null;
    boolean isWide = Widening.isWide(formulas.meaningOf(gaps.get(0)));
    return method -> {
      var code = new MethodNode();
      for (AbstractInsnNode side : sides) {
        for (var each : List.of(side, sides.get(0), sides.get(1))) formulas.load(each, code);
        formulas.load(formulas.operandsOf(gaps.get(0)).get(1), code);
        Mark.loadFlag(code, isWide);
        new Code(code, Code.NO_TASK).invoke(Models.class, "unitOfRotation");
        Mark.callAllowed(code, ShortcutKind.ROTATION, place);
      }
      method.instructions.insertBefore(step, code.instructions);
    };
  }

  /** As in {@code sqrt(1 + t * t)}, {@code hypot(t, 1)} or {@code atan(t)}. */
  private boolean takesTangent(AbstractInsnNode user) {
    boolean hasOne =
        formulas.operandsOf(user).stream()
            .anyMatch(each -> Double.valueOf(1).equals(formulas.valueOf(each)));
    return user instanceof MethodInsnNode call
        ? call.name.equals("atan") || (call.name.equals("hypot") && hasOne)
        : hasOne && formulas.operandsOf(user).stream().anyMatch(formulas::isSquare);
  }

  private boolean divides(AbstractInsnNode user) {
    return user.getOpcode() == DDIV;
  }

  private boolean leadsTo(AbstractInsnNode number, Predicate<AbstractInsnNode> test, int depth) {
    return depth < 6
        && formulas.sources.usersOf(number).stream()
            .anyMatch(
                user ->
                    test.test(user)
                        || (Set.of(DSTORE, DLOAD, DMUL, DNEG).contains(user.getOpcode())
                            && leadsTo(user, test, depth + 1)));
  }
}

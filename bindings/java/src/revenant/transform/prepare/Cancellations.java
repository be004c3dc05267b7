package revenant.transform.prepare;

import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.transform.Code;

/**
 * The quotients that come near 0 / 0, as {@code (exp(x) - 1) / x} and {@code (f(a) - f(b)) / (a -
 * b)} do. Their slopes lose twice the digits that their values do, and {@code
 * revenant.detail.Shaking} judges that.
 */
record Cancellations(Formulas formulas) implements Opcodes {
  /** Null for any other division. */
  Consumer<MethodNode> reportOf(AbstractInsnNode quotient, String place) {
    List<List<AbstractInsnNode>> sides =
        formulas.operandsOf(quotient).stream().map(formulas::factorsOf).toList();
    for (int k = 0; k < sides.size(); ++k) {
      for (AbstractInsnNode factor : sides.get(k)) {
        for (AbstractInsnNode zero : sides.get(1 - k)) {
          Consumer<MethodNode> loads = sizesIfBothVanish(factor, zero);
          if (loads == null) continue;
          boolean isWide = Widening.isWide(quotient) && Widening.isWide(formulas.meaningOf(factor));
          return method ->
              report(factor, loads.andThen(code -> Mark.loadFlag(code, isWide)), place, method);
        }
      }
    }
    return null;
  }

  /** What loads the arguments of {@link Models#errorOfFactor}, but for the outer two. */
  private Consumer<MethodNode> sizesIfBothVanish(AbstractInsnNode factor, AbstractInsnNode zero) {
    boolean isDifference = formulas.is(factor, DSUB);
    boolean isLogarithm = formulas.is(factor, Set.of("log"));
    if (!isDifference && !isLogarithm && !formulas.is(factor, Formulas.LINEAR_AT_ZERO)) return null;
    Consumer<MethodNode> term =
        isDifference
            ? code -> formulas.load(formulas.operandsOf(factor).get(1), code)
            : code -> code.visitInsn(isLogarithm ? DCONST_1 : DCONST_0);
    AbstractInsnNode argument = argumentFrom(factor, zero, 0);
    if (argument != null) {
      boolean vanishes =
          formulas.factorsOf(argument).stream().anyMatch(each -> formulas.areAlike(each, zero));
      return term.andThen(
          code -> {
            if (vanishes) {
              formulas.load(argument, code);
            } else {
              code.visitLdcInsn(Double.NaN);
            }
            code.visitInsn(DCONST_0);
          });
    }
    if (!formulas.is(zero, DSUB)) return null;
    List<AbstractInsnNode> ends =
        formulas.operandsOf(zero).stream()
            .map(end -> findIn(argumentFrom(factor, end, 0), end, 0))
            .toList();
    return ends.contains(null)
        ? null
        : term.andThen(code -> ends.forEach(end -> formulas.load(end, code)));
  }

  private static void report(
      AbstractInsnNode factor, Consumer<MethodNode> sizes, String place, MethodNode method) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    code.visitInsn(DUP2);
    code.invoke(Models.class, "bitsOf");
    // The factor again, from its bits.
    code.visitInsn(DUP2);
    sizes.accept(steps);
    code.invoke(Models.class, "errorOfFactor");
    code.visitLdcInsn(place);
    Mark.callModel(steps, "cancellation", "(DJJLjava/lang/String;)D");
    method.instructions.insert(factor, steps.instructions);
  }

  /** The argument by which a function in the formula is given the source, or null. */
  private AbstractInsnNode argumentFrom(
      AbstractInsnNode number, AbstractInsnNode source, int depth) {
    if (depth == Formulas.DEEPEST
        || formulas.areAlike(number, source)
        || formulas.is(number, Set.of("abs", "min", "max"))) {
      return null;
    }
    boolean isFunction = formulas.meaningOf(number) instanceof MethodInsnNode;
    return formulas.operandsOf(number).stream()
        .map(
            each ->
                isFunction && findIn(each, source, depth) != null
                    ? each
                    : argumentFrom(each, source, depth + 1))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private AbstractInsnNode findIn(AbstractInsnNode number, AbstractInsnNode source, int depth) {
    if (number == null || depth == Formulas.DEEPEST) return null;
    if (formulas.areAlike(number, source)) return number;
    return formulas.operandsOf(number).stream()
        .map(each -> findIn(each, source, depth + 1))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }
}

package revenant.detail;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.objectweb.asm.Type;
import revenant.DerivativeRule;
import revenant.transform.analyse.Effects;

/**
 * A method, as a call names it. Twins hold these as constants.
 *
 * @param signature equal for methods with the same name and descriptor, and never 0
 * @param slots where each parameter is in the method's frame
 * @param isNumber for each parameter
 * @param isScalar whether it is static with primitive parameters, so that a rule sees all it reads
 * @param mayGiveNumbers whether its result or an array argument can carry numbers to its caller
 * @param lastTransparent holds the latest class of receiver that was found to be transformed
 */
public record Callee(
    String owner,
    String method,
    int signature,
    int[] slots,
    boolean[] isNumber,
    boolean isScalar,
    boolean returnsNumber,
    boolean mayGiveNumbers,
    Declaration declaration,
    Class<?>[] lastTransparent) {
  private static final Map<String, Integer> SIGNATURES = new ConcurrentHashMap<>();
  private static final AtomicInteger SIGNATURE_COUNT = new AtomicInteger();

  static Callee of(String owner, String name, String descriptor, boolean isStatic) {
    Type[] parameters = Type.getArgumentTypes(descriptor);
    var slots = new int[parameters.length];
    var isNumber = new boolean[parameters.length];
    boolean isScalar = isStatic;
    for (int k = 0, slot = isStatic ? 0 : 1; k < slots.length; slot += parameters[k++].getSize()) {
      int sort = parameters[k].getSort();
      slots[k] = slot;
      isNumber[k] = sort == Type.DOUBLE || sort == Type.FLOAT;
      isScalar &= sort < Type.ARRAY;
    }
    return new Callee(
        owner,
        name,
        SIGNATURES.computeIfAbsent(
            name + descriptor + isStatic, key -> SIGNATURE_COUNT.incrementAndGet()),
        slots,
        isNumber,
        isScalar,
        descriptor.endsWith(")D") || descriptor.endsWith(")F"),
        mayGiveNumbers(descriptor),
        Declaration.of(owner, name),
        new Class<?>[1]);
  }

  static boolean mayGiveNumbers(String descriptor) {
    Type result = Type.getReturnType(descriptor);
    return Effects.isNumber(result)
        || Effects.passesArrays(descriptor)
        || (result.getSort() >= Type.ARRAY && !result.equals(Type.getType(String.class)));
  }

  String name() {
    return owner + "." + method;
  }

  boolean isPassive() {
    return declaration.isPassive();
  }

  /** Null if it has none. */
  DerivativeRule rule() {
    return isScalar ? declaration.rule() : null;
  }

  boolean isDeclared() {
    return isPassive() || rule() != null;
  }
}

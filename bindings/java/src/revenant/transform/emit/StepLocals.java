package revenant.transform.emit;

import static org.objectweb.asm.Type.DOUBLE_TYPE;
import static org.objectweb.asm.Type.INT_TYPE;
import static org.objectweb.asm.Type.LONG_TYPE;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.objectweb.asm.Type;
import revenant.transform.Code;
import revenant.transform.analyse.Cell;
import revenant.transform.analyse.Expression.Factor;
import revenant.transform.analyse.Expression.Term;
import revenant.transform.analyse.Flow.Assignment;
import revenant.transform.analyse.Value;
import revenant.transform.plan.Step;

/** The locals of one piece of a step's code, and what all the pieces compute from them. */
final class StepLocals {
  /** What a local holds for a lookup. An input's local, and the frame base's, have no role. */
  enum Role {
    HOLDER,
    ENTRY,
    CHUNK,
    ACTIVITY,
    PLANE
  }

  /** The key of the step's flags. */
  static final Object FLAGS = new Object();

  private record Local(int slot, Type type) {}

  final Step step;
  private final Map<Object, Local> locals = new LinkedHashMap<>();
  private int nextSlot;

  StepLocals(Step step, int firstSlot) {
    this.step = step;
    nextSlot = firstSlot;
  }

  /** What a twin gives the step, perhaps after the flags. */
  static StepLocals ofParameters(Step step, boolean withFlags) {
    var locals = new StepLocals(step, 0);
    if (withFlags) locals.declare(FLAGS, INT_TYPE);
    locals.declare(Code.TASK, Code.TASK);
    locals.declare(Cell.Frame.OWN, INT_TYPE);
    for (Cell.Lookup lookup : step.lookups()) {
      if (lookup.holder() != null) locals.declare(key(Role.HOLDER, lookup), Code.OBJECT_TYPE);
      if (lookup instanceof Cell.Elements) locals.declare(key(Role.ENTRY, lookup), Slots.ENTRY);
      if (lookup instanceof Cell.Newborn) {
        locals.declare(key(Role.CHUNK, lookup), Code.CHUNK);
        locals.declare(lookup, LONG_TYPE);
      }
    }
    step.inputs().forEach(input -> locals.declare(input, typeOf(input)));
    return locals;
  }

  /** In the order of their slots. */
  List<Type> types() {
    return locals.values().stream().map(Local::type).toList();
  }

  Set<Object> keys() {
    return locals.keySet();
  }

  /** For an input, or the frame base. */
  static Type typeOf(Object key) {
    return key instanceof Value input && !input.type.equals(INT_TYPE) ? DOUBLE_TYPE : INT_TYPE;
  }

  /** All of the frames share one local of each role. */
  static Object key(Role role, Cell.Lookup lookup) {
    return List.of(role, lookup instanceof Cell.Frame ? Cell.Frame.OWN : lookup);
  }

  int declare(Object key, Type type) {
    if (!locals.containsKey(key)) {
      locals.put(key, new Local(nextSlot, type));
      nextSlot += type.getSize();
    }
    return locals.get(key).slot;
  }

  void store(Object key, Type type, Code code) {
    code.store(declare(key, type), type);
  }

  void load(Object key, Code code) {
    if (locals.containsKey(key)) {
      code.load(locals.get(key).slot, locals.get(key).type);
      return;
    }
    var value = (Value) key;
    if (value.constant instanceof Integer integer) {
      code.iconst(integer);
    } else if (value.constant != null) {
      code.dconst(value.constant.doubleValue());
    } else {
      load(value.sum.left(), code);
      load(value.sum.right(), code);
      code.visitInsn(value.sum.opcode());
    }
  }

  void loadHolder(Cell.Lookup lookup, Code code) {
    if (lookup.holder() == null) {
      code.aconst(null);
    } else {
      load(key(Role.HOLDER, lookup), code);
    }
  }

  /** Its offset in its chunk. */
  void loadOffset(Cell cell, Code code) {
    if (cell.index() != null) {
      load(cell.index(), code);
    } else if (cell.isInFrames()) {
      load(Cell.Frame.OWN, code);
    } else {
      load(cell.lookup(), code);
      code.cast(LONG_TYPE, INT_TYPE);
    }
    code.addInt(step.offsetOf(cell));
  }

  /** The plane and the offset, for a load or a store. */
  void loadPlace(Cell cell, Code code) {
    load(key(Role.PLANE, cell.lookup()), code);
    loadOffset(cell, code);
  }

  void loadFlags(int flags, Code code) {
    load(FLAGS, code);
    code.iconst(flags);
    code.and(INT_TYPE);
  }

  /** For code that runs only if some flag is set. */
  void ifAny(int flags, Code code, Runnable body) {
    if (flags == step.allFlags()) {
      body.run();
    } else if (flags != 0) {
      loadFlags(flags, code);
      code.unlessZero(body);
    }
  }

  /** The body finds the operand's place on the stack, and is given the terms that read it. */
  void forEachActiveOperand(Assignment assignment, Code code, Consumer<List<Term>> body) {
    for (var read : assignment.source().termsByOperand().entrySet()) {
      ifAny(
          step.flagOf(read.getKey()),
          code,
          () -> {
            loadPlace(read.getKey(), code);
            body.accept(read.getValue());
          });
    }
  }

  /** The sum of the partial derivatives of those terms, which are not empty. */
  void loadPartial(List<Term> terms, Code code) {
    for (int k = 0; k < terms.size(); ++k) {
      code.dconst(terms.get(k).negated() ? -1 : 1);
      List<Factor> factors = terms.get(k).factors();
      for (int n = 0; n < factors.size(); ++n) multiply(factors.get(n), n == 0, code);
      if (k > 0) code.add(DOUBLE_TYPE);
    }
  }

  void loadFactor(Factor factor, Code code) {
    // The JIT shares a reciprocal among the terms.
    if (factor.divides()) code.dconst(1);
    load(factor.value(), code);
    if (factor.divides()) code.div(DOUBLE_TYPE);
  }

  private void multiply(Factor factor, boolean isFirst, Code code) {
    Runnable product =
        () -> {
          loadFactor(factor, code);
          code.mul(DOUBLE_TYPE);
        };
    if (isFirst || !factor.divides()) {
      product.run();
    } else {
      code.unlessNumberIsZero(product); // As in 0 * sqrt(0).
    }
  }
}

package revenant.transform.emit;

import static org.objectweb.asm.Type.DOUBLE_TYPE;
import static org.objectweb.asm.Type.INT_TYPE;
import static org.objectweb.asm.commons.InstructionAdapter.OBJECT_TYPE;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import revenant.detail.Calls;
import revenant.detail.ForeignCalls;
import revenant.detail.Hashes;
import revenant.detail.Models;
import revenant.detail.Synchronisation;
import revenant.detail.TextCalls;
import revenant.detail.Watches;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;
import revenant.transform.analyse.Effects.Effect;
import revenant.transform.analyse.Flow;
import revenant.transform.analyse.Value;

/** Emits one call, with its checks and the caller's side of the protocol that {@link Calls} has. */
record CallWriter(
    Code code, Slots slots, BoundaryWriter boundary, AbstractInsnNode instruction, Flow.Call call) {
  static Stream<Value> valuesNeededBy(Flow.Call call) {
    boolean needsAll =
        isScalar(call)
            || call.effects().contains(Effect.MODELLED)
            || call.effects().contains(Effect.PRINTS_NUMBERS);
    return needsAll ? operandsOf(call) : operandsOf(call).filter(CallWriter::isReference);
  }

  /** {@code setArguments} takes the steps that fill the callee's cells, and pushes their flags. */
  void write(Runnable setArguments) {
    checkText();
    checkHashes();
    checkExposure();
    if (has(Effect.MODELLED)) {
      setArguments.run();
      code.pop();
      writeModelled();
    } else if (has(Effect.FOLLOWED)) {
      setArguments.run();
      int flags = slots.temporary(INT_TYPE);
      code.store(flags, INT_TYPE);
      if (has(Effect.PRINTS_NUMBERS)) printNumbers();
      offer();
      writeCall();
      finish(flags);
    } else {
      writeCall();
    }
  }

  private void writeCall() {
    if (has(Effect.PARSES)) {
      Watch.writeParse(call.target(), slots.firstFree(), code);
    } else {
      instruction.accept(code);
    }
    if (has(Effect.DECODES)) code.invoke(Watches.class, "decoded");
  }

  /** It comes before the call, since another thread may parse the text before that returns. */
  private void printNumbers() {
    int slot = 0;
    for (Value operand : operandsOf(call).toList()) {
      if (Effects.isNumber(operand.type)) {
        slots.load(operand, code);
        code.cast(operand.type, DOUBLE_TYPE);
        boundary.loadCalleeCell(slot);
        code.runtime(TextCalls.class, "printNumber");
      }
      slot += operand.type.getSize();
    }
    if (call.receiver() != null) noteWriting();
  }

  private void noteWriting() {
    loadReceiver();
    code.runtime(TextCalls.class, "write");
  }

  private void checkText() {
    if (has(Effect.PARSES)) code.runtime(TextCalls.class, "parse");
    if (has(Effect.LOGS)) code.runtime(TextCalls.class, "log");
    if (has(Effect.WRITES_FILE)) noteWriting();
    if (!has(Effect.PRINTS) && !has(Effect.PRINTS_FIELDS)) return;
    for (Value object : operandsOf(call).filter(CallWriter::isReference).toList()) {
      slots.load(object, code);
      code.runtime(TextCalls.class, has(Effect.PRINTS) ? "print" : "printFields");
    }
  }

  private void checkHashes() {
    if (has(Effect.HASHES_OBJECTS)) code.runtime(Hashes.class, "hashObject");
    if (!has(Effect.HASHES_WITHIN)) return;
    slots.load(call.arguments().get(0), code);
    code.runtime(Hashes.class, "hashWithin");
  }

  private void checkExposure() {
    if (has(Effect.DISPATCHED)) {
      slots.load(call.receiver(), code);
      loadCallee();
      code.runtime(ForeignCalls.class, "dispatch");
      expose(call.arguments().stream());
    } else if (has(Effect.EXPOSING)) {
      code.iconst(ForeignCalls.UNSEEN);
      expose(operandsOf(call));
    }
    if (has(Effect.SYNCHRONISES)) synchronise();
    if (has(Effect.FINDS_STATICS)) {
      loadCallee();
      code.runtime(ForeignCalls.class, "exposeStatics");
    }
    if (has(Effect.HAS_NO_TWIN)) {
      code.tconst(Type.getObjectType(call.target().owner));
      loadCallee();
      code.runtime(ForeignCalls.class, "exposeOwner");
    }
    if (has(Effect.SHARES_WORK)) code.runtime(ForeignCalls.class, "shareWork");
    if (!has(Effect.CALLS_BACK)) return;
    Type[] types = Type.getArgumentTypes(call.target().desc);
    for (int k = 0; k < types.length; ++k) {
      if (!types[k].getDescriptor().matches(Effects.FUNCTION)) continue;
      slots.load(call.arguments().get(k), code);
      loadCallee();
      code.runtime(ForeignCalls.class, "handOver");
    }
  }

  private void synchronise() {
    List<Value> objects = operandsOf(call).filter(CallWriter::isReference).toList();
    if (objects.isEmpty()) return;
    slots.load(objects.get(0), code);
    loadCallee();
    code.runtime(Synchronisation.class, "call");
    expose(objects.stream().skip(1));
  }

  /** Takes the call's sight from the stack. */
  private void expose(Stream<Value> operands) {
    for (Value object : operands.filter(CallWriter::isReference).toList()) {
      code.dup();
      slots.load(object, code);
      code.swap();
      loadCallee();
      code.runtime(ForeignCalls.class, "expose");
    }
    code.pop();
  }

  private void offer() {
    for (int k = 0; isScalar(call) && k < call.arguments().size(); ++k) {
      Value argument = call.arguments().get(k);
      code.iconst(k);
      slots.load(argument, code);
      code.cast(argument.type, DOUBLE_TYPE);
      code.runtime(Calls.class, "pass");
    }
    loadCallee();
    if (has(Effect.EXPOSING)) {
      // A receiver that no twin has: one of the same name might be called with other numbers.
      code.dup();
    } else {
      loadReceiver();
    }
    boundary.loadCalleeCell(0);
    code.runtime(Calls.class, "offer");
  }

  private void finish(int flags) {
    Type[] types = Type.getArgumentTypes(call.target().desc);
    for (int k = 0; k < types.length; ++k) {
      if (!Effects.isArrayOfNumbers(types[k])) continue;
      slots.load(call.arguments().get(k), code);
      loadCallee();
      code.runtime(Calls.class, "passedArray");
    }
    Type result = Type.getReturnType(call.target().desc);
    if (Effects.isNumber(result)) {
      code.dup(result);
      code.cast(result, DOUBLE_TYPE);
    } else {
      code.dconst(0);
    }
    loadCallee();
    loadReceiver();
    code.loadInt(flags);
    boundary.loadCalleeCell(0);
    code.runtime(Calls.class, "finish");
  }

  private void writeModelled() {
    MethodInsnNode target = call.target();
    boolean modelComesFirst = target.name.equals("sort");
    if (!modelComesFirst) instruction.accept(code);
    List<Type> parameters = new ArrayList<>();
    if (Type.getReturnType(target.desc).getSort() >= Type.ARRAY) {
      code.dup();
      parameters.add(OBJECT_TYPE);
    }
    int slot = 0;
    for (Value operand : operandsOf(call).toList()) {
      if (Effects.isNumber(operand.type)) {
        boundary.loadCalleeCell(slot);
      } else {
        slots.load(operand, code);
      }
      Type whole = operand.type.getSort() == Type.LONG ? Type.LONG_TYPE : INT_TYPE;
      parameters.add(isReference(operand) ? OBJECT_TYPE : whole);
      slot += operand.type.getSize();
    }
    code.loadTask();
    parameters.add(Code.TASK);
    String descriptor = Type.getMethodDescriptor(Type.VOID_TYPE, parameters.toArray(Type[]::new));
    code.invokestatic(Type.getInternalName(Models.class), target.name, descriptor, false);
    if (modelComesFirst) instruction.accept(code);
  }

  private void loadCallee() {
    MethodInsnNode target = call.target();
    code.loadCallee(target.owner, target.name, target.desc, isStatic(call));
  }

  private void loadReceiver() {
    if (call.receiver() == null) {
      code.aconst(null);
    } else {
      slots.load(call.receiver(), code);
    }
  }

  private boolean has(Effect effect) {
    return call.effects().contains(effect);
  }

  private static Stream<Value> operandsOf(Flow.Call call) {
    return Stream.concat(Stream.of(call.receiver()), call.arguments().stream())
        .filter(Objects::nonNull);
  }

  private static boolean isStatic(Flow.Call call) {
    return call.target().getOpcode() == Opcodes.INVOKESTATIC;
  }

  /** Whether it could have a rule. */
  private static boolean isScalar(Flow.Call call) {
    return isStatic(call) && call.arguments().stream().noneMatch(CallWriter::isReference);
  }

  private static boolean isReference(Value value) {
    return value.type.equals(OBJECT_TYPE);
  }
}

package revenant.transform.emit;

import java.util.List;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Calls;
import revenant.detail.Frames;
import revenant.detail.Layout.Added;
import revenant.detail.Memory;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;
import revenant.transform.analyse.Flow;
import revenant.transform.prepare.AddedFields;

/** Emits a twin's entry and exits: the callee's side of the protocol that {@link Calls} has. */
record BoundaryWriter(ClassNode type, MethodNode method, Flow flow, Code code, Slots slots) {
  void enter() {
    code.markFirstLineOf(method);
    code.load(Slots.afterParameters(method), Code.TASK);
    code.store(slots.task, Code.TASK);
    slots.initialise(code);
    if (method.name.equals("<clinit>")) {
      code.runtime(Calls.class, "interrupt");
      code.store(slots.interrupted, Code.OBJECT_TYPE);
    }
    if (Effects.passesNumbers(method.desc)) takeOffer();
    if (!method.name.startsWith("<")) runPlainIfDeclared();
    if (mayBeCalledBack()) exchangeParameters();
    code.iconst(flow.frameSize());
    code.runtime(Frames.class, "open");
    code.store(slots.base, Type.INT_TYPE);
    if (flow.placesObject()) placeObject();
  }

  /** Call before each return. */
  void leave() {
    if (method.name.equals("<clinit>")) {
      code.loadObject(slots.interrupted);
      code.runtime(Calls.class, "restore");
    } else if (Effects.passesNumbers(method.desc)) {
      if (mayBeCalledBack() && Effects.isArrayOfNumbers(Type.getReturnType(method.desc))) {
        code.dup();
        exchange();
      }
      code.iconst(Effects.isNumber(Type.getReturnType(method.desc)) ? 1 : 0);
      code.loadInt(slots.direct);
      code.loadInt(slots.base);
      code.runtime(Calls.class, "leave");
    } else {
      code.loadInt(slots.base);
      code.runtime(Frames.class, "setTop");
    }
  }

  /** Call at the start of each handler. */
  void caught() {
    code.dup();
    loadCalleeCell(0);
    code.runtime(Frames.class, "caught");
  }

  /** Call last, so that the method's own handlers come first. */
  void onUnwinding(Label start, List<Object> ownLocals, Runnable action) {
    var handler = new Label();
    code.visitTryCatchBlock(start, handler, handler, null);
    Object[] locals = slots.twinFrame(ownLocals);
    code.mark(handler);
    code.visitFrame(Opcodes.F_NEW, locals.length, locals, 1, new Object[] {"java/lang/Throwable"});
    action.run();
    code.athrow();
  }

  void loadCalleeCell(int slot) {
    code.loadInt(slots.base);
    code.addInt(flow.frameSize() + slot);
  }

  private void takeOffer() {
    loadSelf();
    if (Code.isStatic(method) || method.name.equals("<init>")) {
      code.aconst(null);
    } else {
      code.loadObject(0);
    }
    code.runtime(Calls.class, "enter");
    code.store(slots.direct, Type.INT_TYPE);
  }

  private boolean mayBeCalledBack() {
    int fixed = Opcodes.ACC_STATIC | Opcodes.ACC_PRIVATE;
    return (method.access & fixed) == 0 && !method.name.equals("<init>");
  }

  private void exchangeParameters() {
    int slot = 1;
    for (Type parameter : Type.getArgumentTypes(method.desc)) {
      if (Effects.isArrayOfNumbers(parameter)) {
        code.loadObject(slot);
        exchange();
      }
      slot += parameter.getSize();
    }
  }

  private void exchange() {
    code.loadInt(slots.direct);
    code.runtime(Calls.class, "exchange");
  }

  private void placeObject() {
    code.loadObject(0);
    code.iconst(AddedFields.cellsOf(type, false).size());
    code.runtime(Memory.class, "place");
    code.dup2();
    code.store(slots.newborn + 1, Type.LONG_TYPE);
    code.putfield(type.name, Added.ADDRESS.fieldName(false), "J");
    code.loadObject(0);
    code.runtime(Memory.class, "lastPlaced");
    code.dup();
    code.store(slots.newborn, Code.CHUNK);
    code.putfield(type.name, Added.CHUNK.fieldName(false), Code.CHUNK.getDescriptor());
  }

  private void runPlainIfDeclared() {
    var start = new Label();
    var end = new Label();
    var handler = new Label();
    var body = new Label();
    code.visitTryCatchBlock(start, end, handler, null);
    loadSelf();
    code.runtime(Calls.class, "suspendIfDeclared");
    code.ifeq(body);
    code.mark(start);
    code.loadParameters(method);
    code.invokeOwn(type, method);
    code.mark(end);
    loadSelf();
    code.loadInt(slots.direct);
    code.runtime(Calls.class, "resume");
    code.areturn(Type.getReturnType(method.desc));

    markFrame(handler, "java/lang/Throwable");
    loadSelf();
    code.iconst(0);
    code.runtime(Calls.class, "resume");
    code.athrow();

    markFrame(body);
  }

  private void markFrame(Label label, Object... stack) {
    Object[] locals = slots.twinFrame(List.of(Slots.parameterFrame(type, method)));
    code.mark(label);
    code.visitFrame(Opcodes.F_NEW, locals.length, locals, stack.length, stack);
  }

  private void loadSelf() {
    code.loadCallee(type.name, method.name, method.desc, Code.isStatic(method));
  }
}

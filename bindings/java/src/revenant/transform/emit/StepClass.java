package revenant.transform.emit;

import java.lang.invoke.CallSite;
import java.lang.invoke.ConstantCallSite;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodNode;
import revenant.RevenantException;
import revenant.detail.CallStack;
import revenant.detail.FieldAccess;
import revenant.detail.Links;
import revenant.detail.Memory;
import revenant.detail.ReverseTwin;
import revenant.detail.Task;
import revenant.transform.Code;
import revenant.transform.analyse.Cell;
import revenant.transform.emit.StepLocals.Role;
import revenant.transform.plan.Step;
import revenant.transform.plan.StepText;

/**
 * The class that holds one step's forward, tangent and reverse code. It is written when the step is
 * first taken, so a library pays only for what is differentiated. Out of line, the code keeps twins
 * under the sizes at which HotSpot stops compiling, and it inlines what is hot.
 */
public final class StepClass {
  static final Type SELF = Type.getObjectType("revenant/transform/emit/Step");
  private static final Type PARENT = Type.getType(ReverseTwin.class);
  private static final Type HANDLE = Type.getType(MethodHandle.class);

  final Step step;
  final ReverseTwin.Site site;
  /** Null, unless this class has only the reverse code for a tilted sweep. */
  final String tiltedPlace;

  private final Lookup caller;
  private final MethodHandle[] getters;
  private final List<MethodNode> methods = new ArrayList<>();
  private final List<MethodHandle> constants = new ArrayList<>();

  private StepClass(Lookup caller, Step step, MethodHandle[] getters) {
    this.caller = caller;
    this.step = step;
    this.getters = getters;
    site = ReverseTwin.reserve(step.remembered().size());
    tiltedPlace = null;
  }

  private StepClass(Step step, ReverseTwin.Site site, String tiltedPlace) {
    this.step = step;
    this.site = site;
    this.tiltedPlace = tiltedPlace;
    caller = null;
    getters = null;
  }

  /** Links a step. It has one getter for each lookup of fields, in order. */
  public static CallSite link(
      Lookup caller, String name, MethodType type, String text, MethodHandle... getters)
      throws Throwable {
    try {
      return new ConstantCallSite(new StepClass(caller, StepText.read(text), getters).define(type));
    } catch (RevenantException refusal) {
      // Thrown from here, it would come out as a linkage error, and fail no run.
      return new ConstantCallSite(Links.failing(refusal, type));
    }
  }

  private MethodHandle define(MethodType type) throws Throwable {
    addPart("take", false, this::writeTaking);
    if (!step.isPassive()) {
      addPart("tangent", true, this::writeTangent);
      ReverseWriter.write(this);
    }
    if (step.isBatched()) {
      var batch = new BatchWriter(this);
      addPart("defer", false, batch::writeDeferral);
      batch.writeTaking();
    }
    Lookup inside = load();
    if (step.factors().findAny().isPresent()) offerTilted(step, site);
    return inside.findStatic(inside.lookupClass(), step.isBatched() ? "defer" : "take", type);
  }

  private static void offerTilted(Step step, ReverseTwin.Site site) {
    boolean mayBeSteep = step.factors().anyMatch(factor -> factor.part().mayBeSteep());
    String place = mayBeSteep ? CallStack.place() : "";
    ReverseTwin.registerTilted(() -> new StepClass(step, site, place).loadTilted(), site.number());
  }

  private ReverseTwin loadTilted() {
    ReverseWriter.write(this);
    try {
      Lookup inside = load();
      Class<?> self = inside.lookupClass();
      return (ReverseTwin) inside.findStaticVarHandle(self, "instance", ReverseTwin.class).get();
    } catch (ReflectiveOperationException cause) {
      throw new AssertionError("the class is this package's own", cause);
    }
  }

  private Lookup load() throws IllegalAccessException {
    return MethodHandles.lookup().defineHiddenClassWithClassData(toBytes(), constants, true);
  }

  /** The forward code is in line: each further method would be one more for the JIT to compile. */
  private void writeTaking(StepLocals locals, Code code) {
    new ActivityWriter(this, locals, code).write();
    if (step.isPassive()) return;
    locals.load(StepLocals.FLAGS, code);
    code.unlessZero(
        () -> {
          code.runtime(Task.class, "isTangent");
          code.ifElse(
              () -> {
                invokePart("tangent", true, locals, code);
                code.pop();
              },
              new ForwardWriter(locals, code, site)::write);
        });
  }

  private void writeTangent(StepLocals locals, Code code) {
    step.lookups().forEach(lookup -> lookUp(lookup, locals, code));
    new TangentWriter(locals, code).write();
  }

  /** Each part gives the flags of the operands. */
  private void addPart(String name, boolean takesFlags, BiConsumer<StepLocals, Code> body) {
    StepLocals locals = StepLocals.ofParameters(step, takesFlags);
    MethodNode method = addMethod(Opcodes.ACC_STATIC, name, Type.INT_TYPE, locals.types());
    var code = new Code(method, locals.declare(Code.TASK, Code.TASK));
    body.accept(locals, code);
    locals.loadFlags(step.allFlags(), code);
    code.areturn(Type.INT_TYPE);
  }

  /** With the locals that have the keys of its parameters. */
  void invokePart(String name, boolean takesFlags, StepLocals locals, Code code) {
    StepLocals parameters = StepLocals.ofParameters(step, takesFlags);
    parameters.keys().forEach(key -> locals.load(key, code));
    Type[] types = parameters.types().toArray(Type[]::new);
    code.invokestatic(
        SELF.getInternalName(), name, Type.getMethodDescriptor(Type.INT_TYPE, types), false);
  }

  void loadInstance(Code code) {
    code.getstatic(SELF.getInternalName(), "instance", PARENT.getDescriptor());
  }

  /** Sets the locals of the lookup's chunk and pseudo-address, unless they are parameters. */
  void lookUp(Cell.Lookup lookup, StepLocals locals, Code code) {
    if (lookup instanceof Cell.Elements) {
      locals.load(StepLocals.key(Role.ENTRY, lookup), code);
      code.invoke(Memory.class, "chunkOf");
      locals.store(StepLocals.key(Role.CHUNK, lookup), Code.CHUNK, code);
    } else if (lookup instanceof Cell.Fields) {
      invoke(FieldAccess.CHUNK, lookup, code, () -> locals.loadHolder(lookup, code));
      locals.store(StepLocals.key(Role.CHUNK, lookup), Code.CHUNK, code);
      invoke(FieldAccess.ADDRESS, lookup, code, () -> locals.loadHolder(lookup, code));
      locals.store(lookup, Type.LONG_TYPE, code);
    }
  }

  MethodNode addMethod(int access, String name, Type result, List<Type> parameters) {
    String descriptor = Type.getMethodDescriptor(result, parameters.toArray(Type[]::new));
    var method = new MethodNode(access, name, descriptor, null, null);
    methods.add(method);
    return method;
  }

  /** The class can name none of the user's, so it reaches their fields through constants. */
  void invoke(FieldAccess access, Cell.Lookup lookup, Code code, Runnable loadArguments) {
    int nth =
        step.lookups().stream().filter(Cell.Fields.class::isInstance).toList().indexOf(lookup);
    MethodHandle handle = access.of(caller, getters[nth]);
    code.getstatic(SELF.getInternalName(), "handle" + constants.size(), HANDLE.getDescriptor());
    constants.add(handle);
    loadArguments.run();
    code.invokevirtual(
        HANDLE.getInternalName(), "invokeExact", handle.type().toMethodDescriptorString(), false);
  }

  private byte[] toBytes() {
    var writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
    String parent = PARENT.getInternalName();
    writer.visit(Opcodes.V17, Opcodes.ACC_FINAL, SELF.getInternalName(), null, parent, null);

    var code = new Code(addMethod(0, "<init>", Type.VOID_TYPE, List.of()), Code.NO_TASK);
    code.loadObject(0);
    code.invokespecial(parent, "<init>", "()V", false);
    code.areturn(Type.VOID_TYPE);

    MethodNode initialiser = addMethod(Opcodes.ACC_STATIC, "<clinit>", Type.VOID_TYPE, List.of());
    code = new Code(initialiser, Code.NO_TASK);
    int access = Opcodes.ACC_STATIC | Opcodes.ACC_FINAL;
    writer.visitField(access, "instance", PARENT.getDescriptor(), null, null);
    code.anew(SELF);
    code.dup();
    code.invokespecial(SELF.getInternalName(), "<init>", "()V", false);
    code.putstatic(SELF.getInternalName(), "instance", PARENT.getDescriptor());
    if (tiltedPlace == null) {
      loadInstance(code);
      code.iconst(site.number());
      code.invoke(ReverseTwin.class, "register");
    }
    for (int k = 0; k < constants.size(); ++k) {
      writer.visitField(access, "handle" + k, HANDLE.getDescriptor(), null, null);
      code.invoke(MethodHandles.class, "lookup");
      code.aconst("_");
      code.tconst(HANDLE);
      code.iconst(k);
      code.invoke(MethodHandles.class, "classDataAt");
      code.checkcast(HANDLE);
      code.putstatic(SELF.getInternalName(), "handle" + k, HANDLE.getDescriptor());
    }
    code.areturn(Type.VOID_TYPE);

    methods.forEach(method -> method.accept(writer));
    return writer.toByteArray();
  }
}

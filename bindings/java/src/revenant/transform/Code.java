package revenant.transform;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.InstructionAdapter;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Callee;
import revenant.detail.Chunk;
import revenant.detail.Links;
import revenant.detail.Task;

/** Emits bytecode. Descriptors of the runtime come from its classes, so none is written twice. */
public final class Code extends InstructionAdapter {
  public static final Type TASK = Type.getType(Task.class);
  public static final Type CHUNK = Type.getType(Chunk.class);
  public static final int NO_TASK = -1;
  /** The access of every added member. */
  public static final int HIDDEN = Opcodes.ACC_PRIVATE | Opcodes.ACC_SYNTHETIC;

  private static final Map<String, Handle> HANDLES = new ConcurrentHashMap<>();

  private final int taskSlot;

  /** In a reverse twin, that slot holds the sweep. */
  public Code(MethodVisitor output, int taskSlot) {
    super(Opcodes.ASM9, output);
    this.taskSlot = taskSlot;
  }

  /** The public static method of that name. */
  public static Handle handleOf(Class<?> owner, String name) {
    return HANDLES.computeIfAbsent(
        owner.getName() + name,
        key -> {
          Method method =
              Arrays.stream(owner.getMethods())
                  .filter(candidate -> candidate.getName().equals(name))
                  .findFirst()
                  .orElseThrow();
          String descriptor = Type.getMethodDescriptor(method);
          return new Handle(
              Opcodes.H_INVOKESTATIC, Type.getInternalName(owner), name, descriptor, false);
        });
  }

  public static boolean isStatic(MethodNode method) {
    return (method.access & Opcodes.ACC_STATIC) != 0;
  }

  public static boolean isStatic(FieldInsnNode access) {
    return access.getOpcode() == Opcodes.GETSTATIC || access.getOpcode() == Opcodes.PUTSTATIC;
  }

  public static Handle getterOf(FieldInsnNode access) {
    int kind = isStatic(access) ? Opcodes.H_GETSTATIC : Opcodes.H_GETFIELD;
    return new Handle(kind, access.owner, access.name, access.desc, false);
  }

  private static boolean isInterface(ClassNode type) {
    return (type.access & Opcodes.ACC_INTERFACE) != 0;
  }

  public static int sizeOf(Type... types) {
    return Arrays.stream(types).mapToInt(Type::getSize).sum();
  }

  /** For an entry of a stack map frame. */
  public static Type typeOf(Object entry) {
    if (Opcodes.DOUBLE.equals(entry)) return Type.DOUBLE_TYPE;
    if (Opcodes.FLOAT.equals(entry)) return Type.FLOAT_TYPE;
    if (Opcodes.LONG.equals(entry)) return Type.LONG_TYPE;
    return Opcodes.INTEGER.equals(entry) ? Type.INT_TYPE : OBJECT_TYPE;
  }

  /** The locals of a stack map frame, with more of them from {@code slot} on. */
  public static List<Object> extendFrame(List<Object> locals, int slot, List<Object> more) {
    var extended = new ArrayList<>(locals);
    int words = locals.stream().mapToInt(entry -> typeOf(entry).getSize()).sum();
    for (; words < slot; ++words) extended.add(Opcodes.TOP);
    extended.addAll(more);
    return extended;
  }

  /** Returns the first. They must be set at the method's start. */
  public static int addLocals(MethodNode method, List<Object> types) {
    int first = method.maxLocals;
    method.maxLocals += types.stream().mapToInt(each -> typeOf(each).getSize()).sum();
    for (AbstractInsnNode node : method.instructions) {
      if (node instanceof FrameNode frame) frame.local = extendFrame(frame.local, first, types);
    }
    return first;
  }

  /** Calls the runtime with what is on the stack, and then the task. */
  public void runtime(Class<?> owner, String name) {
    loadTask();
    invoke(owner, name);
  }

  public void invoke(Class<?> owner, String name) {
    Handle method = handleOf(owner, name);
    invokestatic(method.getOwner(), name, method.getDesc(), false);
  }

  public void loadTask() {
    load(taskSlot, TASK);
  }

  public void loadInt(int slot) {
    load(slot, Type.INT_TYPE);
  }

  public void loadObject(int slot) {
    load(slot, OBJECT_TYPE);
  }

  public void addInt(int constant) {
    if (constant == 0) return;
    iconst(constant);
    add(Type.INT_TYPE);
  }

  public void loadConstant(Number constant) {
    if (constant instanceof Double number) {
      dconst(number);
    } else if (constant instanceof Float number) {
      fconst(number);
    } else if (constant instanceof Long number) {
      lconst(number);
    } else {
      iconst(constant.intValue());
    }
  }

  public void loadCallee(String owner, String name, String descriptor, boolean isStatic) {
    invokedynamic(
        "callee",
        Type.getMethodDescriptor(Type.getType(Callee.class)),
        handleOf(Links.class, "callee"),
        new Object[] {owner.replace('/', '.'), name, descriptor, isStatic ? 1 : 0});
  }

  public void loadParameters(MethodNode method) {
    int slot = 0;
    if (!isStatic(method)) loadObject(slot++);
    for (Type parameter : Type.getArgumentTypes(method.desc)) {
      load(slot, parameter);
      slot += parameter.getSize();
    }
  }

  /** Copies the top of the stack, which has these types, into locals. Gives their slots. */
  public int[] keepOperands(Type[] types, int firstFree) {
    int[] slots = takeOperands(types, firstFree);
    for (int k = 0; k < types.length; ++k) load(slots[k], types[k]);
    return slots;
  }

  /** The same, but it takes them off the stack. */
  public int[] takeOperands(Type[] types, int firstFree) {
    var slots = new int[types.length];
    for (int k = 0; k < types.length; firstFree += types[k++].getSize()) slots[k] = firstFree;
    for (int k = types.length; k-- > 0; ) store(slots[k], types[k]);
    return slots;
  }

  /** Calls that very method, whatever overrides it. */
  public void invokeOwn(ClassNode type, MethodNode method) {
    int opcode = isStatic(method) ? Opcodes.INVOKESTATIC : Opcodes.INVOKESPECIAL;
    visitMethodInsn(opcode, type.name, method.name, method.desc, isInterface(type));
  }

  public void dup(Type type) {
    visitInsn(type.getSize() == 2 ? Opcodes.DUP2 : Opcodes.DUP);
  }

  /** Runs the body unless the int on the stack is 0. The method's frames must be computed. */
  public void unlessZero(Runnable body) {
    var end = new Label();
    ifeq(end);
    body.run();
    mark(end);
  }

  /** Leaves the double on the stack. This is how zero times infinity comes to be zero. */
  public void unlessNumberIsZero(Runnable body) {
    dup2();
    dconst(0);
    cmpl(Type.DOUBLE_TYPE);
    unlessZero(body);
  }

  public void ifElse(Runnable unlessZero, Runnable otherwise) {
    var zero = new Label();
    var end = new Label();
    ifeq(zero);
    unlessZero.run();
    goTo(end);
    mark(zero);
    otherwise.run();
    mark(end);
  }

  /** Turns an int, a long or a double into the long that stands for it on the tape. */
  public void toWord(Type type) {
    if (type.equals(Type.DOUBLE_TYPE)) {
      invoke(Double.class, "doubleToRawLongBits");
    } else {
      cast(type, Type.LONG_TYPE);
    }
  }

  public void fromWord(Type type) {
    if (type.equals(Type.DOUBLE_TYPE)) {
      invoke(Double.class, "longBitsToDouble");
    } else {
      cast(Type.LONG_TYPE, type);
    }
  }

  /** So that stack traces give a line for the code that is added before a method's own. */
  public void markFirstLineOf(MethodNode method) {
    for (AbstractInsnNode instruction : method.instructions) {
      if (instruction instanceof LineNumberNode first) {
        var here = new Label();
        mark(here);
        visitLineNumber(first.line, here);
        return;
      }
    }
  }
}

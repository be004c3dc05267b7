package revenant.transform.prepare;

import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Memory;
import revenant.detail.Models;
import revenant.detail.Watches;
import revenant.transform.Code;
import revenant.transform.Coverage;
import revenant.transform.analyse.Effects;

/**
 * Notes the calls that give memory a second name. They matter to a run even if they were made
 * before it began, so the plain method gets these guards as well as its twin.
 */
public final class Guards {
  private static final Pattern VIEWS =
      Pattern.compile(
          "java/util/(Arrays\\.(stream|spliterator)|stream/DoubleStream\\.of"
              + "|Spliterators\\.spliterator)\\(\\[D.*");

  private static final Pattern GIVES_OWN_ARRAY =
      Pattern.compile(
          "java/nio/(Double|Float|)Buffer\\.array\\(.*|" + Effects.UNFAMILIAR + ".*\\)\\[+[DF]");

  private Guards() {}

  /** Says whether it changed the method. */
  public static boolean add(MethodNode method) {
    boolean changed = false;
    int firstFree = method.maxLocals;
    for (AbstractInsnNode instruction : method.instructions.toArray()) {
      if (!(instruction instanceof MethodInsnNode call)) continue;
      if (givesOwnArray(call)) {
        lendResult(method, call);
        changed = true;
      }
      boolean isView = VIEWS.matcher(Effects.keyOf(call)).matches();
      if (!isView && !clonesObject(call) && !mayKeepArray(call)) continue;
      var before = new MethodNode();
      var after = new MethodNode();
      var code = new Code(before, Code.NO_TASK);
      Type[] types = clonesObject(call) ? new Type[] {Code.OBJECT_TYPE} : argumentsOf(call);
      int[] slots = code.keepOperands(types, firstFree);
      method.maxLocals = Math.max(method.maxLocals, firstFree + Code.sizeOf(types));
      if (isView) {
        wrapView(call, slots, new Code(after, Code.NO_TASK));
      } else if (clonesObject(call)) {
        separateClone(slots[0], new Code(after, Code.NO_TASK));
      } else {
        lendArrays(call, slots, code);
      }
      method.instructions.insertBefore(call, before.instructions);
      method.instructions.insert(call, after.instructions);
      changed = true;
    }
    if (changed) method.maxStack += 2;
    return changed;
  }

  private static boolean clonesObject(MethodInsnNode call) {
    return call.name.equals("clone")
        && call.desc.startsWith("()L")
        && call.getOpcode() != Opcodes.INVOKESTATIC
        && !call.owner.startsWith("[");
  }

  /** A constructor or a factory of the JDK's, such as DoubleBuffer.wrap. */
  private static boolean mayKeepArray(MethodInsnNode call) {
    boolean isFactory =
        call.getOpcode() == Opcodes.INVOKESTATIC
            && Type.getReturnType(call.desc).getSort() == Type.OBJECT;
    return (isFactory || call.name.equals("<init>"))
        && Coverage.isNeverTransformed(call.owner)
        && !call.owner.equals("java/util/Arrays")
        && !call.owner.startsWith("revenant/")
        && Effects.passesArrays(call.desc);
  }

  /** Such as DoubleBuffer.array. One that is given an array gives that back. */
  private static boolean givesOwnArray(MethodInsnNode call) {
    return Coverage.isNeverTransformed(call.owner)
        && GIVES_OWN_ARRAY.matcher(Effects.keyOf(call)).matches()
        && !Effects.passesArrays(call.desc);
  }

  private static void lendResult(MethodNode method, MethodInsnNode call) {
    var after = new MethodNode();
    var code = new Code(after, Code.NO_TASK);
    code.dup();
    lend(call, code);
    method.instructions.insert(call, after.instructions);
  }

  private static void lend(MethodInsnNode call, Code code) {
    code.aconst(call.owner.replace('/', '.') + "." + call.name);
    code.invoke(Memory.class, "lend");
  }

  private static void wrapView(MethodInsnNode call, int[] slots, Code code) {
    code.loadObject(slots[0]);
    if (slots.length >= 3) {
      code.loadInt(slots[2]);
    } else {
      code.iconst(-1);
    }
    code.invoke(Watches.class, call.name.equals("spliterator") ? "spliterator" : "stream");
  }

  private static void separateClone(int source, Code code) {
    code.dup();
    code.loadObject(source);
    code.swap();
    code.invoke(Models.class, "cloned");
  }

  private static void lendArrays(MethodInsnNode call, int[] slots, Code code) {
    Type[] types = argumentsOf(call);
    for (int k = 0; k < types.length; ++k) {
      if (!Effects.isArrayOfNumbers(types[k])) continue;
      code.loadObject(slots[k]);
      lend(call, code);
    }
  }

  private static Type[] argumentsOf(MethodInsnNode call) {
    return Type.getArgumentTypes(call.desc);
  }
}

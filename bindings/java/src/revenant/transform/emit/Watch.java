package revenant.transform.emit;

import static org.objectweb.asm.Opcodes.DASTORE;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.DUP2_X1;
import static org.objectweb.asm.Opcodes.DUP2_X2;
import static org.objectweb.asm.Opcodes.DUP_X1;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.FASTORE;
import static org.objectweb.asm.Opcodes.GETFIELD;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;
import static org.objectweb.asm.Opcodes.PUTFIELD;
import static org.objectweb.asm.Opcodes.PUTSTATIC;
import static org.objectweb.asm.Opcodes.SWAP;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Links;
import revenant.detail.Watches;
import revenant.transform.Code;
import revenant.transform.Coverage;
import revenant.transform.analyse.Effects;
import revenant.transform.analyse.Effects.Effect;
import revenant.transform.analyse.Waiting;

/**
 * A worker thread may enter a plain method before a run begins, wait there, and be handed the run's
 * numbers. So once a plain method may have waited, each access to a number first checks its cell.
 */
public final class Watch {
  private static final Pattern UNBOXES =
      Pattern.compile("java/lang/(Number|Double|Float)\\.(double|float)Value.*");

  private static final Set<Effect> UNSEEN =
      Set.of(Effect.EXPOSING, Effect.PRINTS, Effect.PARSES, Effect.DECODES);

  private Watch() {}

  public static void add(ClassNode type, MethodNode method, Effects effects) {
    Predicate<AbstractInsnNode> isWatched =
        at ->
            touchesNumbers(at)
                || (at instanceof MethodInsnNode
                    ? !Collections.disjoint(effects.of(at), UNSEEN)
                    : effects.of(at).contains(Effect.PRINTS));
    if (Arrays.stream(method.instructions.toArray()).noneMatch(isWatched)) return;
    var waiting = new Waiting(effects.hierarchy());
    for (AbstractInsnNode at = waiting.firstAfterWaiting(method), next; at != null; at = next) {
      next = at.getNext();
      if (!isWatched.test(at)) continue;
      var check = new MethodNode();
      var code = new Code(check, Code.NO_TASK);
      Set<Effect> found = effects.of(at);
      if (found.contains(Effect.PARSES)) {
        writeParse(Effects.targetOf(at), method.maxLocals, code);
      } else if (Effects.isCall(at)) {
        watchCall(Effects.targetOf(at), found, method.maxLocals, code);
      } else if (at instanceof FieldInsnNode field) {
        // A constructor's object may not be read before super(), and is no other run's yet.
        boolean initialises = field.getOpcode() == PUTFIELD && field.owner.equals(type.name);
        if (!initialises || !method.name.equals("<init>")) watchField(field, code);
      } else {
        copiesOfPlace(at).forEach(code::visitInsn);
        code.invoke(Watches.class, "element");
      }
      method.instructions.insertBefore(at, check.instructions);
      if (found.contains(Effect.PARSES)) method.instructions.remove(at);
      if (found.contains(Effect.DECODES)) {
        var after = new MethodNode();
        new Code(after, Code.NO_TASK).invoke(Watches.class, "decoded");
        method.instructions.insert(at, after.instructions);
      }
    }
  }

  /** Writes the call of a parser, and then the check of what it made. Twins use it too. */
  static void writeParse(MethodInsnNode call, int firstFree, Code code) {
    var types = new ArrayList<>(List.of(Type.getArgumentTypes(call.desc)));
    int source = call.getOpcode() == Opcodes.INVOKESTATIC ? 0 : 1;
    if (source > 0) types.add(0, Code.OBJECT_TYPE);
    int[] slots = code.keepOperands(types.toArray(Type[]::new), firstFree);
    call.accept(code);
    Type result = Type.getReturnType(call.desc);
    if (Effects.isNumber(result)) {
      code.dup(result);
      code.cast(result, Type.DOUBLE_TYPE);
    } else if (result.getSort() >= Type.ARRAY) {
      code.dup();
    } else {
      // A constructor or a tokenizer leaves the number in its receiver.
      code.loadObject(slots[0]);
    }
    if (source < slots.length) {
      code.loadObject(slots[source]);
    } else {
      code.aconst(null);
    }
    code.invoke(Watches.class, Effects.isNumber(result) ? "parsedNumber" : "parsed");
  }

  private static boolean touchesNumbers(AbstractInsnNode instruction) {
    if (!(instruction instanceof MethodInsnNode call)) {
      return Effects.accessesElement(instruction) || Effects.accessesField(instruction);
    }
    if (!Coverage.isNeverTransformed(call.owner) || call.owner.startsWith("revenant/")) {
      return false;
    }
    return readsReceiver(call) || Effects.passesArrays(call.desc) || call.name.equals("arraycopy");
  }

  private static boolean readsReceiver(MethodInsnNode call) {
    return call.owner.equals("[D")
        || call.owner.equals("[F")
        || UNBOXES.matcher(Effects.keyOf(call)).matches();
  }

  private static void watchCall(
      MethodInsnNode call, Set<Effect> effects, int firstFree, Code code) {
    if (effects.contains(Effect.HAS_NO_TWIN)) {
      code.tconst(Type.getObjectType(call.owner));
      code.invoke(Watches.class, "reachable");
    }
    String check = effects.contains(Effect.PRINTS) ? "printed" : "whole";
    if (effects.contains(Effect.EXPOSING)) check = "reachable";
    var types = new ArrayList<>(List.of(Type.getArgumentTypes(call.desc)));
    boolean hasReceiver = call.getOpcode() != Opcodes.INVOKESTATIC && !call.name.equals("<init>");
    if (hasReceiver) types.add(0, Code.OBJECT_TYPE);
    int[] slots = code.keepOperands(types.toArray(Type[]::new), firstFree);
    for (int k = 0; k < slots.length; ++k) {
      if (types.get(k).getSort() < Type.ARRAY) continue;
      code.loadObject(slots[k]);
      code.invoke(Watches.class, check);
    }
  }

  private static void watchField(FieldInsnNode field, Code code) {
    copiesOfPlace(field).forEach(code::visitInsn);
    code.invokedynamic(
        "watch",
        Type.getMethodDescriptor(Type.VOID_TYPE, Code.OBJECT_TYPE),
        Code.handleOf(Links.class, "watch"),
        new Object[] {Code.getterOf(field)});
  }

  /** The opcodes that copy an access's holder, or its array and index, to the top of the stack. */
  static List<Integer> copiesOfPlace(AbstractInsnNode access) {
    return switch (access.getOpcode()) {
      case GETSTATIC, PUTSTATIC -> List.of(Opcodes.ACONST_NULL);
      case GETFIELD -> List.of(DUP);
      case PUTFIELD ->
          Type.getType(((FieldInsnNode) access).desc).getSize() == 2
              ? List.of(DUP2_X1, POP2, DUP_X2)
              : List.of(SWAP, DUP_X1);
      case DASTORE -> List.of(DUP2_X2, POP2, DUP2_X2);
      case FASTORE -> List.of(DUP_X2, POP, DUP2_X1);
      default -> List.of(DUP2);
    };
  }
}

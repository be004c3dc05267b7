package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.transform.Code;

/**
 * Where a method's locals go in a {@link Widening}. Its parameters lie where they would if their
 * floats were doubles, and every other float gets two words at the end.
 */
final class WideLocals implements Opcodes {
  private final MethodNode method;
  // By their old slots. The receiver never moves.
  private final TreeMap<Integer, Type> parameters = new TreeMap<>();
  private final List<Integer> floatParameters = new ArrayList<>();
  private final Map<Integer, Integer> floats = new HashMap<>();

  WideLocals(MethodNode method) {
    this.method = method;
    int slot = Code.isStatic(method) ? 0 : 1;
    for (Type type : Type.getArgumentTypes(method.desc)) {
      parameters.put(slot, type);
      if (type.getSort() == Type.FLOAT) floatParameters.add(slot);
      slot += type.getSize();
    }
    floatParameters.forEach(each -> floats.put(each, slotOfOther(each)));
    method.maxLocals += floatParameters.size();
  }

  /** Returns the first. */
  int add(int words) {
    method.maxLocals += words;
    return method.maxLocals - words;
  }

  void widen(AbstractInsnNode node) {
    if (node instanceof IincInsnNode count) count.var = slotOfOther(count.var);
    if (!(node instanceof VarInsnNode access)) return;
    boolean isFloat = node.getOpcode() == FLOAD || node.getOpcode() == FSTORE;
    access.var = isFloat ? slotOfFloat(access.var) : slotOfOther(access.var);
    if (isFloat) access.setOpcode(node.getOpcode() + (DLOAD - FLOAD));
  }

  void widen(FrameNode frame) {
    var entries = new TreeMap<Integer, Object>();
    int slot = 0;
    for (Object entry : frame.local) {
      if (FLOAT.equals(entry)) entries.put(slotOfFloat(slot), DOUBLE);
      else if (!TOP.equals(entry)) entries.put(slotOfOther(slot), entry);
      slot += Code.typeOf(entry).getSize();
    }
    frame.local = List.of();
    entries.forEach((at, entry) -> frame.local = Code.extendFrame(frame.local, at, List.of(entry)));
    frame.local = new ArrayList<>(frame.local);
    frame.stack = new ArrayList<>(frame.stack);
    Collections.replaceAll(frame.stack, FLOAT, DOUBLE);
  }

  /** From where the caller has put them. */
  InsnList moveParameters() {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    for (int slot : parameters.descendingKeySet()) {
      if (floatParameters.isEmpty() || slot < floatParameters.get(0)) break;
      Type type = parameters.get(slot);
      code.load(slot, type);
      code.cast(type, Widening.widen(type));
      code.store(slotOfOther(slot), Widening.widen(type));
    }
    return steps.instructions;
  }

  private int slotOfFloat(int slot) {
    return floats.computeIfAbsent(slot, each -> add(2));
  }

  private int slotOfOther(int slot) {
    return slot + (int) floatParameters.stream().filter(each -> each < slot).count();
  }
}

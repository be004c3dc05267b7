package revenant.transform.prepare;

import static org.objectweb.asm.Opcodes.DCONST_0;
import static org.objectweb.asm.Opcodes.DUP2_X2;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.FCONST_0;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.AnalyzerAdapter;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LookupSwitchInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TableSwitchInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;

/**
 * Lowers a method's marked copy to the forms that the later stages know: nothing waits on the stack
 * across a jump, a remainder is a call, a box comes from valueOf, and a stream of numbers from a
 * stand-in.
 */
public final class Lowering {
  private static final Pattern NEW_BOX =
      Pattern.compile("java/lang/(Double|Float)\\.<init>\\([DF]\\)V");

  private final MethodNode method;
  private final InsnList instructions;
  private final int firstSpill;
  private final Set<LabelNode> handlers = new HashSet<>();

  private Lowering(MethodNode method) {
    this.method = method;
    instructions = method.instructions;
    method.tryCatchBlocks.forEach(block -> handlers.add(block.handler));
    firstSpill = method.maxLocals;
  }

  public static MethodNode lower(ClassNode type, MethodNode original, Marking marking) {
    var lowering = new Lowering(marking.markedCopyOf(original));
    lowering.replaceNewBoxes(type);
    lowering.emptyStacks(type);
    lowering.callRemainders();
    StreamCalls.redirect(type.name, lowering.instructions);
    ComparedBits.allow(lowering.method);
    return lowering.method;
  }

  /** Frames may name the box that NEW made, so it is still constructed, from 0, and dropped. */
  private void replaceNewBoxes(ClassNode type) {
    var types = new AnalyzerAdapter(type.name, method.access, method.name, method.desc, null);
    for (AbstractInsnNode node : instructions.toArray()) {
      if (node instanceof MethodInsnNode call && NEW_BOX.matcher(Effects.keyOf(call)).matches()) {
        int box = types.stack.size() - Type.getArgumentTypes(call.desc)[0].getSize() - 1;
        if (box > 0 && types.stack.get(box - 1) == types.stack.get(box)) replaceNewBox(call);
      }
      node.accept(types);
    }
  }

  private void replaceNewBox(MethodInsnNode call) {
    Type argument = Type.getArgumentTypes(call.desc)[0];
    Type held = call.owner.endsWith("Double") ? Type.DOUBLE_TYPE : Type.FLOAT_TYPE;
    var replacement = new MethodNode();
    var code = new Code(replacement, Code.NO_TASK);
    (argument.getSize() == 2 ? List.of(DUP2_X2, POP2, DCONST_0) : List.of(DUP_X2, POP, FCONST_0))
        .forEach(code::visitInsn);
    call.accept(code);
    code.pop();
    code.cast(argument, held);
    String descriptor = Type.getMethodDescriptor(Type.getObjectType(call.owner), held);
    code.invokestatic(call.owner, "valueOf", descriptor, false);
    instructions.insert(call, replacement.instructions);
    instructions.remove(call);
  }

  private void emptyStacks(ClassNode type) {
    var types = new AnalyzerAdapter(type.name, method.access, method.name, method.desc, null);
    for (AbstractInsnNode node : instructions.toArray()) {
      List<Object> before = types.stack == null ? List.of() : List.copyOf(types.stack);
      node.accept(types);
      if (node instanceof FrameNode frame && !frame.stack.isEmpty()) {
        AbstractInsnNode first = frame;
        while (first.getPrevious() != null && first.getPrevious().getOpcode() < 0) {
          first = first.getPrevious();
          if (handlers.contains(first)) break;
        }
        if (handlers.contains(first)) continue;
        instructions.insertBefore(first, spill(before));
        instructions.insert(frame, reload(types.stack, 0));
        frame.local = Code.extendFrame(frame.local, firstSpill, frame.stack);
        frame.stack = List.of();
      } else if (isJump(node) && before.size() > operandsOf(node)) {
        int waiting = before.size() - operandsOf(node);
        instructions.insertBefore(node, spill(before));
        instructions.insertBefore(node, reload(before, waiting));
        if (types.stack != null) instructions.insert(node, reload(types.stack, 0));
      }
    }
  }

  private void callRemainders() {
    for (AbstractInsnNode node : instructions.toArray()) {
      if (node.getOpcode() != Opcodes.DREM && node.getOpcode() != Opcodes.FREM) continue;
      String descriptor = node.getOpcode() == Opcodes.DREM ? "(DD)D" : "(FF)F";
      String owner = Type.getInternalName(Models.class);
      instructions.set(
          node, new MethodInsnNode(Opcodes.INVOKESTATIC, owner, "remainder", descriptor));
    }
  }

  /** Word k of the stack goes to the kth spill slot. */
  private InsnList spill(List<Object> words) {
    var stores = new InsnList();
    accesses(words, 0, Opcodes.ISTORE).forEach(stores::insert);
    return stores;
  }

  private InsnList reload(List<Object> words, int first) {
    var loads = new InsnList();
    accesses(words, first, Opcodes.ILOAD).forEach(loads::add);
    return loads;
  }

  private List<VarInsnNode> accesses(List<Object> words, int first, int intOpcode) {
    // Also for a load: dead code may begin with a stack that nothing has stored.
    method.maxLocals = Math.max(method.maxLocals, firstSpill + words.size());
    var accesses = new ArrayList<VarInsnNode>();
    for (int k = first; k < words.size(); ++k) {
      if (Opcodes.TOP.equals(words.get(k))) continue;
      accesses.add(new VarInsnNode(Code.typeOf(words.get(k)).getOpcode(intOpcode), firstSpill + k));
    }
    return accesses;
  }

  private static boolean isJump(AbstractInsnNode node) {
    return node instanceof JumpInsnNode
        || node instanceof TableSwitchInsnNode
        || node instanceof LookupSwitchInsnNode;
  }

  private static int operandsOf(AbstractInsnNode jump) {
    int opcode = jump.getOpcode();
    if (opcode == Opcodes.GOTO) return 0;
    return opcode >= Opcodes.IF_ICMPEQ && opcode <= Opcodes.IF_ACMPNE ? 2 : 1;
  }
}

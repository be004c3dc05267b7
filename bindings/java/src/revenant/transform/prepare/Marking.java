package revenant.transform.prepare;

import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import revenant.transform.analyse.Hierarchy;

/** Copies the methods of a class, with their shortcuts marked and their kinks made to agree. */
public final class Marking {
  private final ClassNode type;
  // The same class after a Widening, for the forms that span several of its methods.
  private final ClassNode wide = new ClassNode();
  private final Hierarchy hierarchy;

  public Marking(ClassNode type, Hierarchy hierarchy) {
    this.type = type;
    this.hierarchy = hierarchy;
    wide.name = type.name;
    wide.sourceFile = type.sourceFile;
    wide.nestHostClass = type.nestHostClass;
    for (MethodNode method : type.methods) {
      MethodNode view = Widening.hasFloats(method) ? copyOf(method) : method;
      if (view != method) new Widening(type.name, view);
      wide.methods.add(view);
    }
  }

  MethodNode markedCopyOf(MethodNode original) {
    MethodNode method = copyOf(original);
    if (Widening.hasFloats(method)) {
      var widening = new Widening(type.name, method);
      markShortcuts(method);
      widening.narrow();
      // Most have no mark, and are spared the conversions.
      if (Stream.of(method.instructions.toArray()).noneMatch(Marking::isMark)) {
        method = copyOf(original);
      }
    } else if (!Decompositions.replaces(type, method)) {
      markShortcuts(method);
    }
    StepErrors.mark(type, method);
    Questions.mark(type, method);
    Decompositions.attachSlopes(type, method);
    return method;
  }

  private void markShortcuts(MethodNode method) {
    Singularities singularities = Singularities.find(wide, method);
    Comparisons.mark(wide, method, hierarchy);
    singularities.mark();
    StepRoots.mark(wide, method);
  }

  private static boolean isMark(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call && call.owner.startsWith("revenant/detail/");
  }

  private MethodNode copyOf(MethodNode original) {
    var method = new MethodNode(original.access, original.name, original.desc, null, null);
    // Or the copy would share its labels with the original.
    var labels = new HashMap<LabelNode, LabelNode>();
    for (AbstractInsnNode node : original.instructions) {
      if (node instanceof LabelNode label) labels.put(label, new LabelNode());
    }
    original.instructions.forEach(node -> method.instructions.add(node.clone(labels)));
    for (var block : original.tryCatchBlocks) {
      LabelNode start = labels.get(block.start);
      LabelNode end = labels.get(block.end);
      method.tryCatchBlocks.add(
          new TryCatchBlockNode(start, end, labels.get(block.handler), block.type));
    }
    method.maxLocals = original.maxLocals;
    method.maxStack = original.maxStack + 2;
    labelCreations(method.instructions);
    ComparedBits.compareAsNumbers(type.name, method);
    return method;
  }

  /** A frame names an unconstructed object by the label of its NEW, so nothing may come between. */
  private static void labelCreations(InsnList instructions) {
    Map<Object, Object> moved = new HashMap<>();
    for (AbstractInsnNode node : instructions.toArray()) {
      if (node.getOpcode() != Opcodes.NEW) continue;
      var own = new LabelNode();
      for (var at = node.getPrevious(); at != null && at.getOpcode() < 0; at = at.getPrevious()) {
        moved.put(at, own);
      }
      instructions.insertBefore(node, own);
    }
    for (AbstractInsnNode node : instructions) {
      if (node instanceof FrameNode frame) {
        frame.local.replaceAll(entry -> moved.getOrDefault(entry, entry));
        frame.stack.replaceAll(entry -> moved.getOrDefault(entry, entry));
      }
    }
  }
}

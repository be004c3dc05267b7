package revenant.transform;

import static org.objectweb.asm.Opcodes.ACC_STATIC;

import java.lang.ref.Reference;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassTooLargeException;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.RevenantException;
import revenant.detail.Refusals;
import revenant.transform.analyse.Batches;
import revenant.transform.analyse.Effects;
import revenant.transform.analyse.Flow;
import revenant.transform.analyse.Hierarchy;
import revenant.transform.analyse.Useful;
import revenant.transform.analyse.Varied;
import revenant.transform.emit.Prologue;
import revenant.transform.emit.TwinWriter;
import revenant.transform.emit.Watch;
import revenant.transform.plan.Planner;
import revenant.transform.plan.Step;
import revenant.transform.prepare.AddedFields;
import revenant.transform.prepare.Guards;
import revenant.transform.prepare.Lambdas;
import revenant.transform.prepare.Lowering;
import revenant.transform.prepare.Marking;
import revenant.transform.prepare.OldClasses;

/** Takes one class through the stages: prepare, analyse, plan and emit. */
public record ClassTransformer(Hierarchy hierarchy, boolean marksClasses) {
  static RevenantException failure(String name, Throwable cause) {
    return new RevenantException(
        "cannot transform %s (%s): compile it with --release 17, or leave it out of the program"
            .formatted(name, cause),
        cause);
  }

  public byte[] transform(byte[] original) {
    // Only writing the twins shows whether they fit in a method, and in the class.
    var tooLarge = new HashSet<String>();
    while (true) {
      try {
        return transform(original, tooLarge);
      } catch (MethodTooLargeException overflow) {
        if (!tooLarge.add(overflow.getMethodName() + overflow.getDescriptor())) throw overflow;
      } catch (ClassTooLargeException overflow) {
        // Twice as many each time, so that a huge class is not written once for each method.
        for (int count = Math.max(1, tooLarge.size()); count > 0; --count) {
          tooLarge.add(largestMethod(original, tooLarge, overflow));
        }
      }
    }
  }

  private byte[] transform(byte[] original, Set<String> tooLarge) {
    var type = new ClassNode();
    OldClasses.withFrames(new ClassReader(original), hierarchy)
        .accept(type, ClassReader.EXPAND_FRAMES);
    if (type.methods.stream().anyMatch(method -> method.name.equals(Coverage.MARK))) {
      return original;
    }
    Object outlines = hierarchy.add(type);
    var effects = new Effects(hierarchy);
    boolean changed = AddedFields.add(type);
    List<MethodNode> methods = List.copyOf(type.methods);
    for (MethodNode method : methods) {
      changed |= Lambdas.redirect(method, Objects.toString(type.sourceFile, "unknown"), effects);
      changed |= Guards.add(method);
    }
    // All before any twin is added, since lowering one method reads the others.
    var marking = new Marking(type, hierarchy);
    var lowered = new LinkedHashMap<MethodNode, MethodNode>();
    for (MethodNode method : methods) {
      if (effects.needsTwin(method)) lowered.put(method, Lowering.lower(type, method, marking));
    }
    lowered.forEach((method, plain) -> addTwin(type, method, plain, tooLarge));
    changed |= !lowered.isEmpty();
    Reference.reachabilityFence(outlines);
    if (!changed && !marksClasses) return original;
    if (marksClasses) {
      type.visitMethod(Code.HIDDEN | ACC_STATIC, Coverage.MARK, "()V", null, null)
          .visitInsn(Opcodes.RETURN);
    }
    // An interface needs this version to have private methods.
    if ((type.version & 0xFFFF) < Opcodes.V1_8) type.version = Opcodes.V1_8;
    var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    type.accept(writer);
    return writer.toByteArray();
  }

  private void addTwin(
      ClassNode type, MethodNode method, MethodNode lowered, Set<String> tooLarge) {
    String name = method.name.startsWith("<") ? method.name : method.name + Refusals.TWIN_SUFFIX;
    String descriptor = method.desc.replace(")", Code.TASK.getDescriptor() + ")");
    if (tooLarge.contains(name + descriptor) || tooLarge.contains(method.name + method.desc)) {
      Prologue.refuse(type, method);
      return;
    }
    var effects = new Effects(hierarchy);
    Flow flow = Useful.analyse(Varied.analyse(type, lowered, effects));
    var loopExits = new Batches(type.name, effects).find(lowered, flow);
    List<Step> steps = Planner.plan(flow, loopExits.keySet());
    int access = Code.HIDDEN | (method.access & ACC_STATIC);
    var twin = new MethodNode(access, name, descriptor, null, null);
    new TwinWriter(type, lowered, effects, flow, steps, twin).write(loopExits);
    Watch.add(type, method, effects);
    if (name.equals("<clinit>")) {
      Prologue.embed(type, method, twin);
    } else {
      Prologue.divert(type, method, twin);
      type.methods.add(twin);
    }
  }

  private static String largestMethod(
      byte[] original, Set<String> excluded, ClassTooLargeException overflow) {
    var type = new ClassNode();
    new ClassReader(original).accept(type, ClassReader.SKIP_DEBUG);
    return type.methods.stream()
        .filter(method -> !excluded.contains(method.name + method.desc))
        .max(Comparator.comparingInt(method -> method.instructions.size()))
        .map(method -> method.name + method.desc)
        .orElseThrow(() -> overflow);
  }
}

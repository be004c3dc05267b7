package revenant.transform.prepare;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;

/**
 * Reports each root of an error that may scale an adaptive step to {@code
 * revenant.detail.StepSizes}. A false find costs a sweep, and may refuse a run.
 */
final class StepRoots implements Opcodes {
  private static final Pattern INTEGRATORS =
      Pattern.compile("org/apache/commons/math3/ode/(nonstiff/\\w+|Multistep)Integrator");

  private StepRoots() {}

  static void mark(ClassNode type, MethodNode method) {
    List<AbstractInsnNode> roots =
        Stream.of(method.instructions.toArray()).filter(StepTests::isRootOfOrder).toList();
    if (roots.isEmpty()) return;
    if (!INTEGRATORS.matcher(type.name).matches()) {
      var steps = new StepTests(method, Sources.in(type.name, method));
      roots = roots.stream().filter(steps::mayScaleStep).toList();
    }
    String name = type.name.replace('/', '.') + "." + method.name;
    for (AbstractInsnNode root : roots) {
      String place = "%s(%s:%d)".formatted(name, type.sourceFile, lineOf(root));
      method.instructions.insert(root, report(place).instructions);
    }
    if (!roots.isEmpty()) method.maxStack += 3;
  }

  private static int lineOf(AbstractInsnNode node) {
    while (node != null && !(node instanceof LineNumberNode)) node = node.getPrevious();
    return node instanceof LineNumberNode start ? start.line : -1;
  }

  private static MethodNode report(String place) {
    String models = Type.getInternalName(Models.class);
    var code = new MethodNode();
    code.visitInsn(DUP2);
    code.visitMethodInsn(INVOKESTATIC, models, "bitsOf", "(D)J", false);
    code.visitLdcInsn(place);
    code.visitMethodInsn(INVOKESTATIC, models, "stepSize", "(DJLjava/lang/String;)D", false);
    return code;
  }
}

package revenant.transform.prepare;

import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;

/**
 * An adaptive integrator makes its steps as long as the error of its values allows. At rest that is
 * zero, and the steps are then far too long for the slopes. Each of Commons Math's sums the squares
 * of its errors in one of these methods, where no other square comes first.
 */
final class StepErrors implements Opcodes {
  private static final Pattern ESTIMATES = Pattern.compile(
      "org/apache/commons/math3/ode/nonstiff/(\\w+[.](estimateError|errorEstimation)"
      + "|GraggBulirschStoerIntegrator[.]integrate|AdamsMoultonIntegrator[$]Corrector[.]end)");

  private StepErrors() {}

  static void mark(ClassNode type, MethodNode method) {
    String name = type.name + "." + method.name;
    if (!ESTIMATES.matcher(name).matches()) return;
    for (AbstractInsnNode node : method.instructions) {
      if (node.getOpcode() == DMUL
          && node.getPrevious() instanceof VarInsnNode error
          && error.getPrevious() instanceof VarInsnNode same
          && error.var == same.var) {
        method.instructions.insertBefore(node, report(error.var, name).instructions);
        method.maxStack += 5;
        return;
      }
    }
  }

  private static MethodNode report(int error, String name) {
    String models = Type.getInternalName(Models.class);
    var code = new MethodNode();
    code.visitVarInsn(DLOAD, error);
    code.visitVarInsn(DLOAD, error);
    code.visitMethodInsn(INVOKESTATIC, models, "bitsOf", "(D)J", false);
    code.visitLdcInsn(name.replace('/', '.'));
    code.visitMethodInsn(INVOKESTATIC, models, "stepError", "(DJLjava/lang/String;)V", false);
    return code;
  }
}

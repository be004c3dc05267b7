package revenant.transform.emit;

import java.lang.reflect.Modifier;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Synchronisation;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;

/** Emits a twin's calls of {@link Synchronisation} for volatile fields and monitors. */
record SynchronisationWriter(ClassNode type, MethodNode method, Effects effects, Code code) {
  void writeBefore(AbstractInsnNode instruction) {
    int opcode = instruction.getOpcode();
    boolean returns = opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN;
    if (opcode == Opcodes.MONITOREXIT) {
      code.dup();
      code.runtime(Synchronisation.class, "unlock");
    } else if (returns && Modifier.isSynchronized(method.access)) {
      unlockOwnMonitor();
    } else if (effects.accessesVolatile(instruction)) {
      access((FieldInsnNode) instruction);
    }
  }

  void unlockOwnMonitor() {
    if (Code.isStatic(method)) {
      code.aconst(null);
    } else {
      code.loadObject(0);
    }
    code.runtime(Synchronisation.class, "unlock");
  }

  private void access(FieldInsnNode field) {
    int opcode = field.getOpcode();
    // A constructor's object may not be passed before super(), and is no other thread's yet.
    boolean initialises = opcode == Opcodes.PUTFIELD && field.owner.equals(type.name);
    if (initialises && method.name.equals("<init>")) return;
    if (opcode == Opcodes.GETFIELD || opcode == Opcodes.GETSTATIC) {
      Watch.copiesOfPlace(field).forEach(code::visitInsn);
      code.runtime(Synchronisation.class, "load");
      return;
    }
    if (Type.getType(field.desc).getSort() < Type.ARRAY) {
      Watch.copiesOfPlace(field).forEach(code::visitInsn);
      code.aconst(null);
    } else if (opcode == Opcodes.PUTFIELD) {
      code.dup2();
    } else {
      code.dup();
      code.aconst(null);
      code.swap();
    }
    code.runtime(Synchronisation.class, "store");
  }
}

package revenant.transform.prepare;

import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.MethodNode;

/** Three locals from {@code a} on: the two compared, and what the first is the size of. */
record Operands(ZeroTest test, int a) implements Opcodes {
  static final int WORDS = 6;

  int b() {
    return a + 2;
  }

  /** The first itself, unless that is an absolute value. */
  int signed() {
    return test.absolute() != null ? a + 4 : a;
  }

  /** Puts the steps before the comparison. They may load the locals, and leave the stack empty. */
  void insert(MethodNode steps, MethodNode method) {
    var around = new MethodNode();
    if (test.absolute() != null) {
      around.visitInsn(DUP2);
      around.visitVarInsn(DSTORE, signed());
      method.instructions.insertBefore(test.absolute(), around.instructions);
    }
    around.visitVarInsn(DSTORE, b());
    around.visitVarInsn(DSTORE, a);
    around.instructions.add(steps.instructions);
    around.visitVarInsn(DLOAD, a);
    around.visitVarInsn(DLOAD, b());
    method.instructions.insertBefore(test.comparison(), around.instructions);
  }

  void loadBoth(MethodVisitor code) {
    code.visitVarInsn(DLOAD, a);
    code.visitVarInsn(DLOAD, b());
  }

  /** The number that is tested for zero. */
  void loadGap(MethodVisitor code) {
    // An absolute value has no slope at zero, but elsewhere it is what equals the other.
    if (!test.isExact() || test.comparison().getPrevious().getOpcode() == DCONST_0) {
      code.visitVarInsn(DLOAD, signed());
      return;
    }
    loadBoth(code);
    code.visitInsn(DSUB);
  }
}

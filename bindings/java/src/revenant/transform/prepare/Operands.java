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
      around.visitInsn(test.isWide() ? DUP2 : DUP);
      access(around, FSTORE, signed());
      method.instructions.insertBefore(test.absolute(), around.instructions);
    }
    access(around, FSTORE, b());
    access(around, FSTORE, a);
    around.instructions.add(steps.instructions);
    access(around, FLOAD, a);
    access(around, FLOAD, b());
    method.instructions.insertBefore(test.comparison(), around.instructions);
  }

  /** As a double. */
  void load(MethodVisitor code, int local) {
    access(code, FLOAD, local);
    if (!test.isWide()) code.visitInsn(F2D);
  }

  void loadBoth(MethodVisitor code) {
    load(code, a);
    load(code, b());
  }

  /** The number that is tested for zero. */
  void loadGap(MethodVisitor code) {
    // An absolute value has no slope at zero, but elsewhere it is what equals the other.
    int other = test.comparison().getPrevious().getOpcode();
    if (!test.isExact() || other == DCONST_0 || other == FCONST_0) {
      load(code, signed());
      return;
    }
    loadBoth(code);
    code.visitInsn(DSUB);
  }

  private void access(MethodVisitor code, int floatOpcode, int local) {
    code.visitVarInsn(floatOpcode + (test.isWide() ? 1 : 0), local);
  }
}

package revenant.transform.prepare;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Convergence.Form;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;

/** The code that reports a comparison to {@code revenant.detail.Shortcuts}. */
final class Mark implements Opcodes {
  /** The last three are for a bisection, a test of a size and a search. */
  record Found(
      ShortcutKind kind, String place, Bisections.Move move, int size, Searches.Search search) {
    Found(ShortcutKind kind, String place) {
      this(kind, place, null, 0, null);
    }
  }

  /** Three more locals hold the two that are compared, and what the first is the size of. */
  static final int WORDS = 6;

  private static final String MODELS = Type.getInternalName(Models.class);

  private final ZeroTest test;
  private final Found found;
  private final InsnList mark = new InsnList();
  private final int a;
  private final int b;
  private final int signed;

  Mark(ZeroTest test, Found found, int firstFree) {
    this.test = test;
    this.found = found;
    a = firstFree;
    b = firstFree + 2;
    signed = firstFree + 4;
  }

  /** It leaves the stack as it was. */
  void insert(MethodNode method) {
    if (test.absolute() != null) {
      add(test.isWide() ? DUP2 : DUP);
      access(FSTORE, signed);
      method.instructions.insertBefore(test.absolute(), mark);
    }
    access(FSTORE, b);
    access(FSTORE, a);
    if (found.move != null) {
      reportBisection();
    } else if (found.search != null) {
      reportSearch(method);
    } else if (found.kind == ShortcutKind.ITERATION) {
      reportSizes("convergence", test.isWide());
    } else if (found.kind == ShortcutKind.STEP || found.kind == ShortcutKind.HALVING) {
      reportSizes("step", found.kind == ShortcutKind.HALVING);
    } else if (test.isExact() || found.kind == ShortcutKind.THIRD_CASE) {
      reportDifference();
    } else {
      load(test.absolute() != null ? signed : a);
      load(a);
      // A term that is only small tends to have a small slope, and a probe would cost whole sweeps.
      if (found.kind == ShortcutKind.TERM || found.kind == ShortcutKind.SPECIAL_CASE) {
        add(DCONST_0);
      } else {
        load(b);
      }
      add(DCMPG);
      load(b);
      mark.add(new LdcInsnNode(ZeroTest.largestTolerance(test.comparison())));
      add(DCMPG);
      report();
    }
    access(FLOAD, a);
    access(FLOAD, b);
    method.instructions.insertBefore(test.comparison(), mark);
  }

  private void reportBisection() {
    load(a);
    load(b);
    add(DSUB);
    mark.add(new VarInsnNode(DLOAD, found.move.bound()));
    mark.add(new VarInsnNode(DLOAD, found.move.point()));
    mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "compareStep", "(DD)I"));
    add(ICONST_0);
    report();
  }

  private void reportSearch(MethodNode method) {
    load(a);
    load(b);
    add(DSUB);
    loadBits(a, b);
    add(found.search.bothVary() ? ICONST_1 : ICONST_0, test.isWide() ? ICONST_1 : ICONST_0);
    mark.add(new LdcInsnNode(found.place));
    mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "search", "(DJJIILjava/lang/String;)V"));
    if (found.search.start() == null) return;
    var begin = new InsnList();
    begin.add(new LdcInsnNode(found.place));
    begin.add(new MethodInsnNode(INVOKESTATIC, MODELS, "searchBegins", "(Ljava/lang/String;)V"));
    // A loop may be entered only by a jump. The gaps of its last search then fade by themselves.
    AbstractInsnNode start = found.search.start();
    AbstractInsnNode before = start.getPrevious();
    int opcode = before != null ? before.getOpcode() : NOP;
    boolean isReached = opcode != ATHROW && (opcode < GOTO || opcode > RETURN);
    if (isReached) method.instructions.insertBefore(start, begin);
  }

  private void loadBits(int... locals) {
    for (int each : locals) {
      load(each);
      mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "bitsOf", "(D)J"));
    }
  }

  private void reportSizes(String model, boolean flag) {
    int size = found.size == 0 ? a : b;
    boolean isNorm = test.absolute() == null || size != a;
    load(isNorm ? size : signed);
    loadBits(size, a + b - size);
    var call = new MethodNode();
    callWithSizes(call, model, isNorm ? Form.NORM : Form.NUMBER, flag, found.place);
    mark.add(call.instructions);
  }

  /** The number, and the bits of its size and of its bound, are on the stack. */
  static void callWithSizes(MethodNode code, String model, Form form, boolean flag, String place) {
    call(code, model, "(DJJIILjava/lang/String;)V", form, flag, place);
  }

  /** The number, and two comparisons of it, are on the stack. */
  static void callShortcut(MethodNode code, ShortcutKind kind, boolean isWide, String place) {
    call(code, "shortcut", "(DIIIILjava/lang/String;)V", kind, isWide, place);
  }

  /** The flag is the model's last {@code int}. */
  private static void call(
      MethodNode code, String model, String type, Enum<?> kind, boolean flag, String place) {
    code.visitLdcInsn(kind.ordinal());
    code.visitInsn(flag ? ICONST_1 : ICONST_0);
    code.visitLdcInsn(place);
    code.visitMethodInsn(INVOKESTATIC, MODELS, model, type, false);
  }

  private void reportDifference() {
    load(a);
    if (found.kind != ShortcutKind.TERM) {
      // This says how large the noise in the difference's slope can be.
      add(ICONST_1, ICONST_0);
      report();
      load(a);
      load(b);
      add(DSUB);
    }
    load(a);
    load(b);
    add(DCMPG, DUP, IMUL, ICONST_0);
    report();
  }

  private void report() {
    var call = new MethodNode();
    callShortcut(call, found.kind, test.isWide(), found.place);
    mark.add(call.instructions);
  }

  private void add(int... opcodes) {
    for (int opcode : opcodes) mark.add(new InsnNode(opcode));
  }

  private void access(int floatOpcode, int local) {
    mark.add(new VarInsnNode(floatOpcode + (test.isWide() ? 1 : 0), local));
  }

  private void load(int local) {
    access(FLOAD, local);
    if (!test.isWide()) add(F2D);
  }
}

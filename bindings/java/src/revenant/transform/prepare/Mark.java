package revenant.transform.prepare;

import java.util.List;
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
  /** The others are for a bisection, a test of a size, a search, {@link Questions} and a patch. */
  record Found(
      ShortcutKind kind,
      String place,
      Bisections.Move move,
      int size,
      Form form,
      Searches.Search search,
      int answer,
      boolean givesLimit) {
    Found(Patches.Verdict patch, String place) {
      this(patch.kind(), place, null, 0, Form.NUMBER, null, 0, patch.givesLimit());
    }

    Found(ShortcutKind kind, String place) {
      this(kind, place, null, 0, Form.NUMBER, null, 0, false);
    }
  }

  private static final String MODELS = Type.getInternalName(Models.class);

  private final ZeroTest test;
  private final Found found;
  private final Operands operands;
  private final MethodNode steps = new MethodNode();
  private final InsnList mark = steps.instructions;
  private final int a;
  private final int b;

  Mark(ZeroTest test, Found found, int firstFree) {
    this.test = test;
    this.found = found;
    operands = new Operands(test, firstFree);
    a = operands.a();
    b = operands.b();
  }

  /** It leaves the stack as it was. */
  void insert(MethodNode method) {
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
      load(operands.signed());
      load(a);
      // A term that is only small tends to have a small slope, and a probe would cost whole sweeps.
      if (found.kind == ShortcutKind.TERM || found.kind == ShortcutKind.SPECIAL_CASE) {
        add(DCONST_0);
      } else {
        load(b);
      }
      add(DCMPG);
      load(b);
      double narrow = ZeroTest.largestTolerance(test.comparison());
      mark.add(new LdcInsnNode(found.givesLimit ? ZeroTest.WIDEST_TOLERANCE : narrow));
      add(DCMPG);
      report();
    }
    operands.insert(steps, method);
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
    load(isNorm ? size : operands.signed());
    loadBits(size, a + b - size);
    Questions.keepBoundIfAsked(steps, found.answer);
    Form form = isNorm && found.form == Form.NUMBER ? Form.NORM : found.form;
    callWithSizes(steps, model, form, flag, found.place);
  }

  /** The number, and the bits of its size and of its bound, are on the stack. */
  static void callWithSizes(MethodNode code, String model, Form form, boolean flag, String place) {
    call(code, model, "(DJJIILjava/lang/String;)V", form, flag, place);
  }

  /** The number, and two comparisons of it, are on the stack. */
  static void callShortcut(MethodNode code, ShortcutKind kind, boolean isWide, String place) {
    call(code, "shortcut", "(DIIIILjava/lang/String;)V", kind, isWide, place);
  }

  /** A norm has no slope at zero to be judged by. */
  static void refuseActiveZero(
      Formulas formulas, AbstractInsnNode norm, ShortcutKind kind, String place, MethodNode code) {
    formulas.load(norm, code);
    code.visitInsn(DUP2);
    compareWithZero(code);
    code.visitInsn(ICONST_0);
    callShortcut(code, kind, true, place);
  }

  /** As for a shortcut, with the divisor last. */
  static void callRatio(MethodNode code, boolean isWide, String place) {
    call(code, "ratio", "(DIIDIILjava/lang/String;)V", ShortcutKind.RATIO, isWide, place);
  }

  /** The number, and the bits of the slope that it may have, are on the stack. */
  static void callAllowed(MethodNode code, ShortcutKind kind, String place) {
    call(code, "allowed", "(DJIILjava/lang/String;)V", kind, true, place);
  }

  /** The flag is the model's last {@code int}. */
  private static void call(
      MethodNode code, String model, String type, Enum<?> kind, boolean flag, String place) {
    code.visitLdcInsn(kind.ordinal());
    loadFlag(code, flag);
    code.visitLdcInsn(place);
    callModel(code, model, type);
  }

  static void loadFlag(MethodNode code, boolean flag) {
    code.visitInsn(flag ? ICONST_1 : ICONST_0);
  }

  static void callModel(MethodNode code, String model, String type) {
    code.visitMethodInsn(INVOKESTATIC, MODELS, model, type, false);
  }

  /** It turns the number on the stack into 0 if it is zero, and otherwise into 1. */
  static void compareWithZero(MethodNode code) {
    List.of(DCONST_0, DCMPG, DUP, IMUL).forEach(code::visitInsn);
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
    callShortcut(steps, found.kind, test.isWide(), found.place);
  }

  private void add(int... opcodes) {
    for (int opcode : opcodes) mark.add(new InsnNode(opcode));
  }

  private void load(int local) {
    steps.visitVarInsn(DLOAD, local);
  }
}

package revenant.transform.prepare;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;

/**
 * A <i>fine rounding</i> keeps six digits or more, as fixed point does. Its stairs are flat, but
 * what is made of it is meant to have the number's slope, so it is a shortcut. An index into a fine
 * table is none, and nor is a cell whose remainder is used.
 */
record Roundings(Sources sources) implements Opcodes {
  private static final Set<Integer> SCALINGS = Set.of(DMUL, DDIV);
  private static final Set<Integer> SUMS = Set.of(DADD, DSUB);
  private static final Set<Integer> KEEP_VALUE =
      Set.of(
          ISTORE, LSTORE, DSTORE, ILOAD, LLOAD, DLOAD, IADD, LADD, DADD, ISUB, LSUB, DSUB, IMUL,
          LMUL, DMUL, INEG, LNEG, DNEG, I2L, I2D, L2I, L2D, D2I, D2L);

  /** It reports the product that is rounded, which a call of Commons Math's makes itself. */
  record Report(AbstractInsnNode scaled, String place) {
    void insert(MethodNode method) {
      var code = new MethodNode();
      if (!isToDecimals(scaled)) {
        code.visitInsn(DUP2);
        method.instructions.insert(scaled, reportTop(code));
        return;
      }
      int decimals = method.maxLocals++;
      code.visitVarInsn(ISTORE, decimals);
      code.visitInsn(DUP2);
      code.visitLdcInsn(10.0);
      code.visitVarInsn(ILOAD, decimals);
      code.visitInsn(I2D);
      code.visitMethodInsn(INVOKESTATIC, "java/lang/Math", "pow", "(DD)D", false);
      code.visitInsn(DMUL);
      reportTop(code);
      code.visitVarInsn(ILOAD, decimals);
      method.instructions.insertBefore(scaled, code.instructions);
    }

    private InsnList reportTop(MethodNode code) {
      code.visitInsn(DUP2);
      new Code(code, Code.NO_TASK).invoke(Models.class, "unitOfRounding");
      Mark.callAllowed(code, ShortcutKind.FINE_ROUNDING, place);
      return code.instructions;
    }
  }

  static boolean isOne(AbstractInsnNode node) {
    return node.getOpcode() == D2I
        || node.getOpcode() == D2L
        || SpecialCases.isMath(node, SpecialCases.ROUNDINGS)
        || isToDecimals(node);
  }

  private static boolean isToDecimals(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && Effects.keyOf(call).equals("org/apache/commons/math3/util/Precision.round(DI)D");
  }

  /** The end of {@code x + c - c}, where c is so large that it leaves x few digits or none. */
  static boolean isByMagic(AbstractInsnNode node) {
    boolean isWide = Widening.isWide(node);
    Double magic = node.getOpcode() == DSUB ? Sum.valueOf(node.getPrevious()) : null;
    if (magic == null) return false;
    double size = Math.abs(magic);
    double significand = Math.scalb(size, -Math.getExponent(size));
    boolean isRound = significand == 1 || significand == 1.5;
    return size >= (isWide ? 0x1p52 : 0x1p23) || (isRound && size >= (isWide ? 0x1p32 : 0x1p13));
  }

  boolean addsSameMagic(AbstractInsnNode difference) {
    AbstractInsnNode sum = sources.only(difference, 0);
    sum = sum != null ? sources.definitionOf(sum) : null;
    return sum != null
        && sum.getOpcode() == DADD
        && sources.of(sum).stream()
            .flatMap(Set::stream)
            .anyMatch(term -> sources.areSpelledAlike(term, difference.getPrevious()));
  }

  static void flatten(AbstractInsnNode difference, MethodNode method) {
    var code = new MethodNode();
    new Code(code, Code.NO_TASK).invoke(Models.class, "valueAlone");
    method.instructions.insert(difference, code.instructions);
  }

  /** Null unless it may be a fine one. */
  Report reportOf(AbstractInsnNode rounding, String place) {
    var forms = new ArrayList<AbstractInsnNode>();
    AbstractInsnNode form = sources.only(rounding, 0);
    if (form != null && isToDecimals(rounding)) {
      return comesBack(rounding, List.of(form)) ? new Report(rounding, place) : null;
    }
    for (int steps = 0; form != null && steps < 4; ++steps) {
      forms.add(form);
      form = sources.definitionOf(form);
      if (SCALINGS.contains(form.getOpcode())) {
        sources.of(form).forEach(forms::addAll);
        return comesBack(rounding, forms) ? new Report(form, place) : null;
      }
      form = SUMS.contains(form.getOpcode()) ? sources.only(form, 0) : null;
    }
    return null;
  }

  private boolean comesBack(AbstractInsnNode rounding, List<AbstractInsnNode> forms) {
    boolean isBack = false;
    var made = new HashSet<>(List.of(rounding));
    var waiting = new ArrayDeque<>(made);
    while (!waiting.isEmpty()) {
      AbstractInsnNode each = waiting.pop();
      for (AbstractInsnNode user : sources.usersOf(each)) {
        if (indexes(user, each) || takesRemainder(user, each, forms)) return false;
        isBack |= letsOut(user);
        if (keepsValue(user, each) && made.add(user)) waiting.add(user);
      }
    }
    return isBack;
  }

  private boolean indexes(AbstractInsnNode user, AbstractInsnNode whole) {
    int opcode = user.getOpcode();
    return ((opcode >= IALOAD && opcode <= SALOAD) || (opcode >= IASTORE && opcode <= SASTORE))
        && sources.of(user).get(1).contains(whole);
  }

  private boolean takesRemainder(
      AbstractInsnNode user, AbstractInsnNode whole, List<AbstractInsnNode> forms) {
    return SUMS.contains(user.getOpcode())
        && sources.of(user).stream()
            .flatMap(Set::stream)
            .filter(term -> term != whole && Sum.valueOf(term) == null)
            .flatMap(term -> Sum.of(term, sources).signs().keySet().stream())
            .anyMatch(
                term -> forms.stream().anyMatch(x -> Sum.of(x, sources).signs().containsKey(term)));
  }

  /** As opposed to a hash, a bucket or a division by a count. */
  private boolean keepsValue(AbstractInsnNode user, AbstractInsnNode number) {
    return KEEP_VALUE.contains(user.getOpcode())
        || (user.getOpcode() == DDIV && sources.of(user).get(0).contains(number))
        || (user instanceof MethodInsnNode call && call.owner.endsWith("Math"));
  }

  /** An {@code int} is more likely to be an index or a count. */
  private static boolean letsOut(AbstractInsnNode user) {
    if (user instanceof FieldInsnNode field) return field.desc.matches("[DJ]");
    if (user instanceof MethodInsnNode call) {
      boolean boxes =
          call.name.equals("valueOf") && call.owner.matches("java/lang/(Long|Double|Float)");
      return call.desc.matches("[(](\\[*(L[^;]*;|[A-Z]))*[DJ].*[)].*")
          && (boxes || !call.owner.startsWith("java/"));
    }
    return Set.of(DRETURN, LRETURN, DASTORE, LASTORE).contains(user.getOpcode());
  }
}

package revenant.transform.prepare;

import java.util.LinkedHashMap;
import java.util.Optional;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;

/**
 * Marks the shortcuts among a method's tests for equality: {@link SkippedTerms} and {@link
 * Patches}. See {@code revenant.detail.Shortcuts}.
 */
final class EqualityTests implements Opcodes {
  private record Found(ShortcutKind kind, String place) {}

  private final ZeroTest test;
  private final Found found;
  private final InsnList mark = new InsnList();
  // Three more locals hold the two that are compared, and what the first is the size of.
  private final int a;
  private final int b;
  private final int signed;

  private EqualityTests(ZeroTest test, Found found, int firstFree) {
    this.test = test;
    this.found = found;
    a = firstFree;
    b = firstFree + 2;
    signed = firstFree + 4;
  }

  static void mark(ClassNode type, MethodNode method) {
    Sources sources = null;
    var shortcuts = new LinkedHashMap<ZeroTest, Found>();
    int line = -1;
    for (AbstractInsnNode node : method.instructions) {
      if (node instanceof LineNumberNode start) line = start.line;
      if (!ZeroTest.mayBe(node)) continue;
      if (sources == null) sources = Sources.in(type.name, method);
      if (sources.of(node).isEmpty()) continue;
      ZeroTest test = ZeroTest.at(node, sources);
      String place =
          "%s.%s(%s:%d)".formatted(type.name.replace('/', '.'), method.name, type.sourceFile, line);
      kindOf(method.instructions, sources, test)
          .ifPresent(kind -> shortcuts.put(test, new Found(kind, place)));
    }
    if (shortcuts.isEmpty()) return;
    shortcuts.forEach(
        (test, found) -> new EqualityTests(test, found, method.maxLocals).insert(method));
    method.maxLocals += 6;
    method.maxStack += 8;
  }

  private static Optional<ShortcutKind> kindOf(InsnList code, Sources sources, ZeroTest test) {
    boolean skipsTerm = SkippedTerms.areIn(code, sources, test);
    if (skipsTerm && test.isExact()) return Optional.of(ShortcutKind.TERM);
    Optional<ShortcutKind> rehearsed = Patches.kindOf(code, sources, test);
    boolean iterates = rehearsed.equals(Optional.of(ShortcutKind.ITERATION));
    return skipsTerm && !iterates ? Optional.of(ShortcutKind.TERM) : rehearsed;
  }

  /** It leaves the stack as it was. */
  private void insert(MethodNode method) {
    if (test.absolute() != null) {
      add(test.isWide() ? DUP2 : DUP);
      access(FSTORE, signed);
      method.instructions.insertBefore(test.absolute(), mark);
    }
    access(FSTORE, b);
    access(FSTORE, a);
    if (test.isExact()) {
      reportDifference();
    } else {
      load(test.absolute() != null ? signed : a);
      load(a);
      // A term that is only small tends to have a small slope, and a probe would cost whole sweeps.
      if (found.kind == ShortcutKind.TERM) {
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
    mark.add(new LdcInsnNode(found.kind.ordinal()));
    add(test.isWide() ? ICONST_1 : ICONST_0);
    mark.add(new LdcInsnNode(found.place));
    String owner = Type.getInternalName(Models.class);
    mark.add(new MethodInsnNode(INVOKESTATIC, owner, "shortcut", "(DIIIILjava/lang/String;)V"));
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

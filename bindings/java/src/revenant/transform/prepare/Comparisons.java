package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;

/**
 * Marks the shortcuts among a method's comparisons: {@link SkippedTerms}, {@link Patches}, {@link
 * Bisections} and {@link Iterations}. See {@code revenant.detail.Shortcuts}.
 */
final class Comparisons implements Opcodes {
  private record Found(ShortcutKind kind, String place, Bisections.Move move, int size) {}

  private static final String MODELS = Type.getInternalName(Models.class);
  private static final String COMMONS = "org[.]apache[.]commons[.]math3[.]";
  // Commons Math's whose forms do not show, since the general side is in another method.
  private static final Pattern SPECIAL_CASES =
      Pattern.compile(
          COMMONS
              + "(distribution.TDistribution.cumulativeProbability"
              + "|linear.OpenMapRealVector.isDefaultValue|analysis.solvers.BrentSolver.doSolve)");

  private final ZeroTest test;
  private final Found found;
  private final InsnList mark = new InsnList();
  // Three more locals hold the two that are compared, and what the first is the size of.
  private final int a;
  private final int b;
  private final int signed;

  private Comparisons(ZeroTest test, Found found, int firstFree) {
    this.test = test;
    this.found = found;
    a = firstFree;
    b = firstFree + 2;
    signed = firstFree + 4;
  }

  static void mark(ClassNode type, MethodNode method) {
    Sources sources = null;
    var shortcuts = new LinkedHashMap<ZeroTest, Found>();
    var earlier = new ArrayList<AbstractInsnNode>();
    int line = -1;
    for (AbstractInsnNode node : method.instructions) {
      if (node instanceof LineNumberNode start) line = start.line;
      if (!ZeroTest.compares(node) || !(node.getNext() instanceof JumpInsnNode jump)) continue;
      earlier.add(node);
      Iterations.End end = Iterations.endAt(node, method.instructions);
      if (end == null && !ZeroTest.mayBe(node) && !Bisections.maySteer(jump)) continue;
      if (sources == null) sources = Sources.in(type.name, method);
      if (sources.of(node).isEmpty()) continue;
      String name = type.name.replace('/', '.') + "." + method.name;
      String place = "%s(%s:%d)".formatted(name, type.sourceFile, line);
      Bisections.Move move = Bisections.steeredBy(node, method.instructions, sources);
      ZeroTest test = ZeroTest.at(node, sources);
      boolean isGeneral = !SPECIAL_CASES.matcher(name).matches();
      // Its sides part, as a patch's do, but the step may have been taken.
      boolean isExit = isGeneral && end != null && end.size() == 0;
      if (move != null) {
        shortcuts.put(test, new Found(ShortcutKind.BISECTION, place, move, 0));
      } else if (end != null && isGeneral
          && Iterations.converges(end, method.instructions, sources)) {
        var found = new Found(ShortcutKind.ITERATION, place, null, end.size());
        shortcuts.put(test, found);
        for (AbstractInsnNode before : earlier) {
          if (Iterations.guards(before, end, method.instructions, sources)) {
            shortcuts.put(ZeroTest.at(before, sources), found);
          }
        }
      } else if (ZeroTest.mayBe(node) && !(isExit && test.absolute() != null)) {
        kindOf(name, method.instructions, sources, test)
            .ifPresent(kind -> shortcuts.put(test, new Found(kind, place, null, 0)));
      }
    }
    if (shortcuts.isEmpty()) return;
    shortcuts.forEach(
        (test, found) -> new Comparisons(test, found, method.maxLocals).insert(method));
    method.maxLocals += 6;
    method.maxStack += 10;
  }

  private static Optional<ShortcutKind> kindOf(
      String method, InsnList code, Sources sources, ZeroTest test) {
    if ((test.isExact() || test.absolute() != null) && SPECIAL_CASES.matcher(method).matches()) {
      return Optional.of(ShortcutKind.LIBRARY);
    }
    boolean skipsTerm = SkippedTerms.areIn(code, sources, test);
    return skipsTerm ? Optional.of(ShortcutKind.TERM) : Patches.kindOf(code, sources, test);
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
    if (found.move != null) {
      reportBisection();
    } else if (found.kind == ShortcutKind.ITERATION) {
      reportConvergence();
    } else if (test.isExact()) {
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

  private void reportConvergence() {
    int size = found.size == 0 ? a : b;
    boolean isNorm = test.absolute() == null || size != a;
    load(isNorm ? size : signed);
    for (int each : new int[] {size, a + b - size}) {
      load(each);
      mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "bitsOf", "(D)J"));
    }
    add(isNorm ? ICONST_1 : ICONST_0, test.isWide() ? ICONST_1 : ICONST_0);
    mark.add(new LdcInsnNode(found.place));
    mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "convergence", "(DJJIILjava/lang/String;)V"));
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
    mark.add(new MethodInsnNode(INVOKESTATIC, MODELS, "shortcut", "(DIIIILjava/lang/String;)V"));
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

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * The formulas of a method that lose a slope at a point where the function has one: {@link
 * Directions}, {@link ScaledSteps}, {@link Ratios}, {@link Hues}, {@link SignedRoots}, {@link
 * Rotations} and {@link Cancellations}. They are found before the comparisons are marked, and
 * marked after, since either would hide the other's forms.
 */
record Singularities(MethodNode method, List<Consumer<MethodNode>> reports) implements Opcodes {
  static Singularities find(ClassNode type, MethodNode method) {
    var reports = new ArrayList<Consumer<MethodNode>>();
    String name = type.name.replace('/', '.') + "." + method.name;
    InsnList code = method.instructions;
    if (Comparisons.JUDGED.matcher(name).matches()
        || Stream.of(code.toArray()).noneMatch(Singularities::mayBeOne)) {
      return new Singularities(method, reports);
    }
    var formulas = new Formulas(method, Sources.in(type.name, method));
    String place = "%s(%s:-1)".formatted(name, type.sourceFile);
    for (AbstractInsnNode node : code) {
      if (node instanceof LineNumberNode start) {
        place = name + "(" + type.sourceFile + ":" + start.line + ")";
      }
      if (formulas.sources.of(node).isEmpty() || node.getOpcode() == DLOAD) continue;
      boolean decides = ZeroTest.compares(node) && node.getNext() instanceof JumpInsnNode;
      if (decides) {
        ZeroTest test = ZeroTest.at(node, formulas.sources);
        reports.add(Directions.reportOfTest(test, code, formulas, place));
        reports.add(Ratios.reportOfTest(test, code, formulas, place));
      } else {
        reports.add(Directions.reportOfFloor(node, code, formulas, place));
      }
      if (decides || SignedRoots.mayGiveSign(node)) {
        reports.add(new SignedRoots(code, formulas).reportOf(node, place));
      }
      if (Rotations.mayBeOne(node)) reports.add(new Rotations(formulas).reportOf(node, place));
      if (node.getOpcode() != DDIV) continue;
      reports.add(new Cancellations(formulas).reportOf(node, place));
      reports.add(new Hues(formulas).reportOf(node, place));
      reports.add(new ScaledSteps(code, formulas).reportOf(node, place));
      reports.addAll(Ratios.reportsOfFloor(node, code, formulas, place));
    }
    reports.removeIf(Objects::isNull);
    return new Singularities(method, reports);
  }

  private static boolean mayBeOne(AbstractInsnNode node) {
    return Rotations.mayBeOne(node)
        || SignedRoots.mayGiveSign(node)
        || SpecialCases.isMath(node, Set.of("sqrt", "acos"))
        || Directions.normalises(node);
  }

  void mark() {
    reports.forEach(each -> each.accept(method));
    if (!reports.isEmpty()) method.maxStack += 16;
  }
}

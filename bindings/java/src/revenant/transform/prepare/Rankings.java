package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.transform.Code;

/**
 * Minima and maxima of minima and maxima sort some numbers, as a median's do. Means would not add
 * up where three are equal. So each number gets a <i>rank</i>, and of two equal ones, that of the
 * higher rank counts as the larger throughout.
 */
final class Rankings implements Opcodes {
  private final MethodNode method;
  private final Formulas formulas;
  // The two arms of each kink. Those that are spelled alike are one node.
  private final Map<AbstractInsnNode, List<AbstractInsnNode>> arms = new LinkedHashMap<>();
  // Each has its index for a rank.
  private final List<AbstractInsnNode> numbers = new ArrayList<>();

  Rankings(MethodNode method, Sources sources, Collection<AbstractInsnNode> kinks) {
    this.method = method;
    formulas = new Formulas(method, sources);
    for (AbstractInsnNode kink : kinks) {
      List<AbstractInsnNode> both = formulas.operandsOf(kink);
      // A clamp to a constant follows its knots.
      boolean clamps = both.stream().anyMatch(each -> formulas.valueOf(each) != null);
      if (both.isEmpty() || clamps) continue;
      arms.put(kink, both.stream().map(each -> nodeOf(formulas.meaningOf(each), kinks)).toList());
    }
  }

  private AbstractInsnNode nodeOf(AbstractInsnNode arm, Collection<AbstractInsnNode> kinks) {
    for (AbstractInsnNode each : numbers) {
      if (each == arm || (!kinks.contains(arm) && formulas.areAlike(each, arm))) return each;
    }
    numbers.add(arm);
    return arm;
  }

  /**
   * Puts the share of its first arm at a tie on the stack, before each kink that it returns. {@code
   * clashing} are those that weigh the same two numbers as one of the opposite kind.
   */
  Set<AbstractInsnNode> follow(Collection<AbstractInsnNode> clashing) {
    var ranked = new LinkedHashSet<AbstractInsnNode>();
    for (AbstractInsnNode kink : clashing) {
      if (!arms.containsKey(kink) || ranked.contains(kink)) continue;
      Set<AbstractInsnNode> family = familyOf(kink);
      if (family.stream().anyMatch(this::weighsOpposite)) ranked.addAll(family);
    }
    if (ranked.isEmpty()) return ranked;
    var locals = new HashMap<AbstractInsnNode, Integer>();
    ranked.forEach(kink -> locals.put(kink, Code.addLocals(method, List.of(INTEGER))));
    int spilled = Code.addLocals(method, List.of(DOUBLE, DOUBLE));
    var first = new MethodNode();
    for (int local : List.of(spilled, spilled + 2)) {
      first.visitInsn(DCONST_0);
      first.visitVarInsn(DSTORE, local);
    }
    for (AbstractInsnNode kink : ranked) {
      first.visitInsn(ICONST_0);
      first.visitVarInsn(ISTORE, locals.get(kink));
      method.instructions.insertBefore(kink, choose(kink, locals, spilled).instructions);
    }
    method.instructions.insert(first.instructions);
    return ranked;
  }

  private MethodNode choose(
      AbstractInsnNode kink, Map<AbstractInsnNode, Integer> locals, int spilled) {
    var steps = new MethodNode();
    steps.visitVarInsn(DSTORE, spilled + 2);
    steps.visitVarInsn(DSTORE, spilled);
    for (int k = 0; k < 4; ++k) steps.visitVarInsn(DLOAD, spilled + 2 * (k % 2));
    arms.get(kink).forEach(arm -> loadRank(arm, locals, steps));
    steps.visitInsn(isLeast(kink) ? ICONST_1 : ICONST_0);
    new Code(steps, Code.NO_TASK).invoke(Models.class, "rankOfChosen");
    steps.visitInsn(DUP);
    steps.visitVarInsn(ISTORE, locals.get(kink));
    loadRank(arms.get(kink).get(0), locals, steps);
    new Code(steps, Code.NO_TASK).invoke(Models.class, "shareOfRank");
    return steps;
  }

  private void loadRank(
      AbstractInsnNode arm, Map<AbstractInsnNode, Integer> locals, MethodNode steps) {
    if (locals.containsKey(arm)) steps.visitVarInsn(ILOAD, locals.get(arm));
    else steps.visitLdcInsn(numbers.indexOf(arm));
  }

  private Set<AbstractInsnNode> familyOf(AbstractInsnNode member) {
    var family = new LinkedHashSet<>(List.of(member));
    for (int size = 0; size != family.size(); ) {
      size = family.size();
      arms.forEach(
          (kink, both) -> {
            if (!family.contains(kink) && Collections.disjoint(family, both)) return;
            family.add(kink);
            family.addAll(both);
          });
    }
    family.retainAll(arms.keySet());
    return family;
  }

  private boolean weighsOpposite(AbstractInsnNode kink) {
    return arms.get(kink).stream()
        .anyMatch(arm -> arms.containsKey(arm) && isLeast(arm) != isLeast(kink));
  }

  static boolean isLeast(AbstractInsnNode kink) {
    return ((MethodInsnNode) kink).name.equals("min");
  }
}

package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;
import revenant.transform.Coverage;

/**
 * What a table or a cache holds for a <i>key</i> was made for the number that it was first given.
 * Another number may be equal to that, and have another slope. These are the calls that find one.
 */
record Keys(InsnList code, Sources sources) implements Opcodes {
  private static final String SEARCH = "binarySearch([DD)I";
  private static final String EQUALS = "equals([D[D)Z";
  private static final String STAND_INS = Coverage.STAND_INS + "StandIns";

  /** A quick look, which spares most methods an analysis. */
  static boolean mayBeFoundBy(AbstractInsnNode node) {
    return SpecialCases.isMath(node, Set.of("ceil")) || is(SEARCH, node) || is(EQUALS, node);
  }

  private static boolean is(String method, AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.equals("java/util/Arrays")
        && method.equals(call.name + call.desc);
  }

  /** Where x is whole, {@code floor(x)} and {@code ceil(x)} are one point of a table. */
  boolean areFoundBy(AbstractInsnNode node) {
    if (is(EQUALS, node)) return true;
    if (is(SEARCH, node)) return returnsIfFound(node);
    return mayBeFoundBy(node)
        && Stream.of(code.toArray())
            .filter(x -> SpecialCases.isMath(x, Set.of("floor")) && !sources.of(x).isEmpty())
            .anyMatch(x -> sources.areSpelledAlike(sources.only(x, 0), sources.only(node, 0)));
  }

  /** As in {@code if (index >= 0) return table[index]}, with no use for the key. */
  private boolean returnsIfFound(AbstractInsnNode search) {
    if (search.getNext().getOpcode() != ISTORE) return false;
    List<AbstractInsnNode> test = Predicates.firstStepsFrom(search.getNext().getNext());
    if (test.size() < 2 || test.get(1).getOpcode() != IFLT) return false;
    AbstractInsnNode last = ((JumpInsnNode) test.get(1)).label.getPrevious();
    var found = new Stretch(code, code.indexOf(test.get(1)), code.indexOf(last));
    return Stretch.leaves(last)
        && !new SpecialCases(code, sources).isUsedIn(found, sources.only(search, 1));
  }

  /** It uses the locals of a {@link Mark}, from {@code scratch} on. */
  static void mark(AbstractInsnNode call, String place, MethodNode method, int scratch) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    if (!is(SEARCH, call) && !is(EQUALS, call)) {
      code.visitInsn(DUP2);
      code.visitInsn(DUP2);
      code.invoke(Models.class, "compareFraction");
      code.visitInsn(ICONST_0);
      Mark.callShortcut(steps, ShortcutKind.INTERVAL, true, place);
      method.instructions.insertBefore(call, steps.instructions);
      return;
    }
    boolean isSearch = is(SEARCH, call);
    Runnable loadArguments =
        () -> {
          code.visitVarInsn(ALOAD, scratch);
          code.visitVarInsn(isSearch ? DLOAD : ALOAD, scratch + 2);
        };
    code.visitVarInsn(isSearch ? DSTORE : ASTORE, scratch + 2);
    code.visitVarInsn(ASTORE, scratch);
    loadArguments.run();
    method.instructions.insertBefore(call, steps.instructions);
    code.visitInsn(DUP);
    loadArguments.run();
    code.visitLdcInsn(place);
    String descriptor = (isSearch ? "(I[DD" : "(Z[D[D") + "Ljava/lang/String;)V";
    code.invokestatic(STAND_INS, isSearch ? "reportFound" : "reportEqual", descriptor, false);
    method.instructions.insert(call, steps.instructions);
  }
}

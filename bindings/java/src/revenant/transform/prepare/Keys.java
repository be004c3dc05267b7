package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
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
  private static final Pattern LOOK_UP =
      Pattern.compile("java/util/.*Map[.](get|getOrDefault|containsKey|computeIfAbsent)");

  /** A quick look, which spares most methods an analysis. */
  static boolean mayBeFoundBy(AbstractInsnNode node) {
    return isCeiling(node) || is(SEARCH, node) || is(EQUALS, node) || isBoxing(node);
  }

  private static boolean isCeiling(AbstractInsnNode node) {
    return SpecialCases.isMath(node, Set.of("ceil"));
  }

  private static boolean isBoxing(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call && call.desc.equals("(D)Ljava/lang/Double;");
  }

  private static boolean looksUp(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && LOOK_UP.matcher(call.owner + "." + call.name).matches();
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
    if (looksUp(node)) return isBoxing(sources.only(node, 1));
    return isCeiling(node)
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
    if (looksUp(call)) {
      method.instructions.insertBefore(call, reportLookUp((MethodInsnNode) call, place, scratch));
    } else if (isCeiling(call)) {
      method.instructions.insertBefore(call, reportCeiling(place));
    } else {
      markComparison(call, place, method, scratch);
    }
  }

  private static InsnList reportLookUp(MethodInsnNode call, String place, int scratch) {
    var code = new MethodNode();
    boolean hasMore = Type.getArgumentTypes(call.desc).length > 1;
    if (hasMore) code.visitVarInsn(ASTORE, scratch);
    code.visitInsn(DUP2);
    callStandIn(code, "reportKept", "Ljava/lang/Object;Ljava/lang/Double;", place);
    if (hasMore) code.visitVarInsn(ALOAD, scratch);
    return code.instructions;
  }

  private static InsnList reportCeiling(String place) {
    var code = new MethodNode();
    code.visitInsn(DUP2);
    code.visitInsn(DUP2);
    new Code(code, Code.NO_TASK).invoke(Models.class, "compareFraction");
    code.visitInsn(ICONST_0);
    Mark.callShortcut(code, ShortcutKind.INTERVAL, true, place);
    return code.instructions;
  }

  private static void markComparison(
      AbstractInsnNode call, String place, MethodNode method, int scratch) {
    var code = new MethodNode();
    boolean isSearch = is(SEARCH, call);
    Runnable loadArguments =
        () -> {
          code.visitVarInsn(ALOAD, scratch);
          code.visitVarInsn(isSearch ? DLOAD : ALOAD, scratch + 2);
        };
    code.visitVarInsn(isSearch ? DSTORE : ASTORE, scratch + 2);
    code.visitVarInsn(ASTORE, scratch);
    loadArguments.run();
    method.instructions.insertBefore(call, code.instructions);
    code.visitInsn(DUP);
    loadArguments.run();
    callStandIn(code, isSearch ? "reportFound" : "reportEqual", isSearch ? "I[DD" : "Z[D[D", place);
    method.instructions.insert(call, code.instructions);
  }

  private static void callStandIn(MethodNode code, String name, String parameters, String place) {
    code.visitLdcInsn(place);
    String descriptor = "(" + parameters + "Ljava/lang/String;)V";
    code.visitMethodInsn(INVOKESTATIC, Coverage.STAND_INS + "StandIns", name, descriptor, false);
  }
}

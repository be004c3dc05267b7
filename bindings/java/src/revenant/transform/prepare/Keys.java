package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.KeptKeys;
import revenant.transform.Code;
import revenant.transform.Coverage;
import revenant.transform.analyse.Effects;

/**
 * What a table or a cache holds for a <i>key</i> was made for the number that it was first given.
 * Another number may be equal to that, and have another slope. These are the calls that find one.
 */
record Keys(InsnList code, Sources sources) implements Opcodes {
  private static final Pattern SEARCH = Pattern.compile("binarySearch[(]\\[[DF]D[)]I");
  private static final Pattern EQUALS = Pattern.compile("equals[(](\\[[DF]){2}[)]Z");
  private static final String STAND_INS = Coverage.STAND_INS + "StandIns";
  private static final String EITHER = "(ZLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";

  /** A quick look, which spares most methods an analysis. */
  static boolean mayBeFoundBy(AbstractInsnNode node) {
    return is(SEARCH, node)
        || testsEquality(node)
        || looksUp(node)
        || comparesTexts(node)
        || hashes(node);
  }

  private static boolean comparesTexts(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.equals("java/lang/String")
        && call.name.equals("equals");
  }

  private static boolean hashes(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.name.matches("hash|hashCode|deepHashCode")
        && call.desc.endsWith(")I")
        && !call.owner.matches("java/lang/(String|Integer|Long)");
  }

  private static boolean testsEquality(AbstractInsnNode node) {
    return is(EQUALS, node) || comparesRecords(node) || isOfPrecision(node);
  }

  private static boolean comparesRecords(AbstractInsnNode node) {
    return !Effects.fieldsComparedBy(node).isEmpty();
  }

  private static boolean isOfPrecision(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.equals("org/apache/commons/math3/util/Precision")
        && call.name.startsWith("equals")
        && call.desc.startsWith("(DD");
  }

  private static boolean looksUp(AbstractInsnNode node) {
    return callsMap(
        "get|getOrDefault|containsKey|compute.*|putIfAbsent|merge|ceiling(Key|Entry)", node);
  }

  private static boolean callsMap(String names, AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.startsWith("java/util/")
        && call.owner.endsWith("Map")
        && call.name.matches(names);
  }

  private static boolean is(Pattern method, AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.owner.equals("java/util/Arrays")
        && method.matcher(call.name + call.desc).matches();
  }

  boolean areFoundBy(AbstractInsnNode node) {
    if (testsEquality(node)) return true;
    if (hashes(node)) return Stream.of(code.toArray()).anyMatch(user -> takesAsKey(user, node));
    if (comparesTexts(node)) {
      return sources.of(node).stream()
          .flatMap(Set::stream)
          .noneMatch(LdcInsnNode.class::isInstance);
    }
    if (is(SEARCH, node)) return returnsIfFound(node);
    if (callsMap("ceiling.*", node)
        && Stream.of(code.toArray()).noneMatch(each -> callsMap("floor.*", each))) {
      return false;
    }
    if (!looksUp(node)) return false;
    AbstractInsnNode key = sources.only(node, 1);
    return key == null || mayHoldNumber(sources.definitionOf(key));
  }

  private boolean takesAsKey(AbstractInsnNode user, AbstractInsnNode hash) {
    if (sources.of(user).size() < 2) return false;
    boolean compares = user.getOpcode() == IF_ICMPEQ || user.getOpcode() == IF_ICMPNE;
    return (compares && isResult(sources.only(user, 0), hash))
        || ((compares || looksUp(user)) && isResult(sources.only(user, 1), hash));
  }

  private boolean isResult(AbstractInsnNode maker, AbstractInsnNode call) {
    AbstractInsnNode definition = sources.definitionOf(maker);
    boolean isBoxed =
        definition instanceof MethodInsnNode box && box.desc.equals("(I)Ljava/lang/Integer;");
    return definition == call || (isBoxed && isResult(sources.only(definition, 0), call));
  }

  /** The run tells for certain. This spares it the commonest keys. */
  private static boolean mayHoldNumber(AbstractInsnNode key) {
    return !(key instanceof LdcInsnNode)
        && !(key instanceof MethodInsnNode call
            && call.desc.matches(".*[)]Ljava/lang/(Integer|Long);"));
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

  /** It uses the locals of {@link Operands}, from {@code scratch} on. */
  static void mark(AbstractInsnNode call, String place, MethodNode method, int scratch) {
    if (looksUp(call)) {
      method.instructions.insertBefore(call, reportLookUp((MethodInsnNode) call, place, scratch));
    } else if (hashes(call)) {
      // A table of the program's own compares hash codes first, and then asks the keys.
      if (!method.name.equals("equals") && !asksKeys(method)) {
        method.instructions.insert(call, check("checkHash", "()V"));
      }
    } else if (comparesTexts(call)) {
      method.instructions.insertBefore(call, new InsnNode(DUP2));
      method.instructions.insertBefore(
          call, check("checkTexts", "(Ljava/lang/Object;Ljava/lang/Object;)V"));
    } else if (comparesRecords(call)) {
      method.instructions.insert(call, reportRecord(call, place, scratch));
    } else if (isOfPrecision(call)) {
      method.instructions.insertBefore(call, reportPair((MethodInsnNode) call, place, scratch));
    } else {
      markComparison(call, place, method, scratch);
    }
  }

  private static boolean asksKeys(MethodNode method) {
    return Stream.of(method.instructions.toArray())
        .anyMatch(node -> node instanceof MethodInsnNode call && call.name.equals("equals"));
  }

  private static MethodInsnNode check(String name, String descriptor) {
    return new MethodInsnNode(
        INVOKESTATIC, Type.getInternalName(KeptKeys.class), name, descriptor, false);
  }

  private static InsnList reportLookUp(MethodInsnNode call, String place, int scratch) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    Type[] types = Type.getArgumentTypes(call.desc);
    for (int k = types.length - 1; k > 0; --k) code.store(scratch + k, types[k]);
    code.dup2();
    callStandIn(steps, "reportKept", "Ljava/lang/Object;Ljava/lang/Object;", place);
    for (int k = 1; k < types.length; ++k) code.load(scratch + k, types[k]);
    return steps.instructions;
  }

  private static InsnList reportRecord(AbstractInsnNode call, String place, int scratch) {
    var code = new MethodNode();
    code.visitVarInsn(ISTORE, scratch);
    for (Handle field : Effects.fieldsComparedBy(call)) {
      Runnable read =
          () -> {
            code.visitFieldInsn(GETFIELD, field.getOwner(), field.getName(), field.getDesc());
            if (field.getDesc().equals("F")) code.visitInsn(F2D);
          };
      code.visitVarInsn(ILOAD, scratch);
      code.visitVarInsn(ALOAD, 0);
      read.run();
      // The other may be of any class, unless they are equal.
      code.visitVarInsn(ILOAD, scratch);
      code.visitVarInsn(ALOAD, 1);
      code.visitVarInsn(ALOAD, 0);
      code.visitMethodInsn(INVOKESTATIC, STAND_INS, "either", EITHER, false);
      code.visitTypeInsn(CHECKCAST, field.getOwner());
      read.run();
      Mark.loadFlag(code, field.getDesc().equals("D"));
      callStandIn(code, "reportEqual", "ZDDZ", place);
    }
    code.visitVarInsn(ILOAD, scratch);
    return code.instructions;
  }

  private static InsnList reportPair(MethodInsnNode call, String place, int scratch) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    Type[] types = Type.getArgumentTypes(call.desc);
    int[] kept = code.keepOperands(types, scratch);
    code.iconst(1);
    code.load(kept[0], types[0]);
    code.load(kept[1], types[1]);
    Mark.loadFlag(steps, Widening.isWide(call));
    callStandIn(steps, "reportEqual", "ZDDZ", place);
    return steps.instructions;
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
    // The call's result, and then its arguments.
    String parameters = ((MethodInsnNode) call).desc.replaceAll("[(](.*)[)](.)", "$2$1");
    callStandIn(code, isSearch ? "reportFound" : "reportEqual", parameters, place);
    method.instructions.insert(call, code.instructions);
  }

  private static void callStandIn(MethodNode code, String name, String parameters, String place) {
    code.visitLdcInsn(place);
    String descriptor = "(" + parameters + "Ljava/lang/String;)V";
    code.visitMethodInsn(INVOKESTATIC, STAND_INS, name, descriptor, false);
  }
}

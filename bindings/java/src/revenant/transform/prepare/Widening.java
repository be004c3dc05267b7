package revenant.transform.prepare;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.AnalyzerAdapter;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.transform.Code;

/**
 * Restates a method's floats as doubles with no conversions between, so that shortcuts are found
 * and marked in one type. It cannot run in that state. {@link #narrow} then rounds wherever it did
 * before, which gives the same values: a double has over twice a float's digits.
 */
final class Widening implements Opcodes {
  private static final class Step extends InsnNode {
    Step(int opcode) {
      super(opcode);
    }
  }

  private static final class Call extends MethodInsnNode {
    Call(MethodInsnNode call, String owner) {
      super(call.getOpcode(), owner, call.name, widen(call.desc), call.itf);
    }
  }

  private static final Set<Integer> MOVES = Set.of(FLOAD, F2D, D2F);
  private static final Set<String> TESTS = Set.of("compare", "isNaN", "isInfinite", "isFinite");

  private final MethodNode method;
  private final InsnList code;
  private final String descriptor;
  private final WideLocals locals;
  private final Set<AbstractInsnNode> rounded = new LinkedHashSet<>();
  // The steps that have no equivalent in doubles, by what stands in for each.
  private final Map<AbstractInsnNode, AbstractInsnNode> originals = new HashMap<>();
  private AbstractInsnNode lastFloat;

  Widening(String className, MethodNode method) {
    this.method = method;
    code = method.instructions;
    descriptor = method.desc;
    locals = new WideLocals(method);
    var types = new AnalyzerAdapter(className, method.access, method.name, method.desc, null);
    for (AbstractInsnNode node : code.toArray()) {
      List<Object> stack = types.stack == null ? List.of() : List.copyOf(types.stack);
      node.accept(types);
      if (node.getOpcode() >= POP && node.getOpcode() <= SWAP) widenShuffle(node, stack);
      else widen(node);
    }
    method.desc = widen(descriptor);
    method.maxStack *= 2;
  }

  static boolean hasFloats(MethodNode method) {
    return Stream.of(method.instructions.toArray())
        .anyMatch(x -> widerOpcodeOf(x) != NOP || MOVES.contains(x.getOpcode()) || keepsFloats(x));
  }

  /** False for a step that was one of floats, whose tolerances are larger. */
  static boolean isWide(AbstractInsnNode step) {
    return !(step instanceof Step || step instanceof Call);
  }

  void narrow() {
    for (AbstractInsnNode node : rounded) code.insert(node, steps(D2F, F2D));
    int scratch = method.maxLocals;
    for (AbstractInsnNode standIn : code.toArray()) {
      AbstractInsnNode original = originals.get(standIn);
      if (original == null) continue;
      Type type = typeOf(original);
      code.insertBefore(standIn, narrowOperands(type.getArgumentTypes(), scratch));
      if (type.getReturnType() == Type.FLOAT_TYPE) code.insert(standIn, steps(F2D));
      code.set(standIn, original);
    }
    method.desc = descriptor;
    code.insert(locals.moveParameters());
  }

  private void widen(AbstractInsnNode node) {
    int opcode = node.getOpcode();
    if (node instanceof FrameNode frame) {
      locals.widen(frame);
    } else if (opcode == F2D || opcode == D2F) {
      // Two frames must not be left at one place.
      if (node.getPrevious() != null && (opcode == D2F || node.getPrevious().getOpcode() < 0)) {
        rounded.add(node.getPrevious());
      }
      if (opcode == F2D) lastFloat = node.getPrevious();
      code.remove(node);
    } else if ((opcode == DCMPL || opcode == DCMPG) && followsFloat(node)) {
      code.set(node, new Step(opcode));
    } else if (node instanceof LdcInsnNode constant && constant.cst instanceof Float number) {
      constant.cst = number.doubleValue();
    } else if (opcode == FCONST_2) {
      code.set(node, new LdcInsnNode(2.0));
    } else if (widerOpcodeOf(node) != NOP) {
      var step = new Step(widerOpcodeOf(node));
      code.set(node, step);
      if (keepsFloats(node)) originals.put(step, node);
      if (Set.of(FADD, FSUB, FMUL, FDIV, I2F).contains(opcode)) rounded.add(step);
    } else if (keepsFloats(node)) {
      widenMember(node);
    } else {
      locals.widen(node);
    }
  }

  /** As in {@code abs(x) < 1e-6}, where only the bound is a double. */
  private boolean followsFloat(AbstractInsnNode comparison) {
    return lastFloat != null && lastFloat == comparison.getPrevious().getPrevious();
  }

  private void widenMember(AbstractInsnNode node) {
    AbstractInsnNode standIn = node.clone(Map.of());
    if (standIn instanceof FieldInsnNode field) field.desc = "D";
    if (standIn instanceof InvokeDynamicInsnNode call) call.desc = widen(call.desc);
    boolean isExact = Kinks.isKink(node);
    if (node instanceof MethodInsnNode call) {
      boolean isTest = call.owner.equals("java/lang/Float") && TESTS.contains(call.name);
      standIn = new Call(call, isTest ? "java/lang/Double" : call.owner);
      isExact |= isTest;
    }
    code.set(node, standIn);
    if (!isExact) originals.put(standIn, node);
  }

  /** {@code words} are those of the stack before it. */
  private void widenShuffle(AbstractInsnNode node, List<Object> words) {
    int opcode = node.getOpcode();
    int moved = opcode == POP2 || (opcode >= DUP2 && opcode <= DUP2_X2) ? 2 : 1;
    int passed = opcode == SWAP ? 1 : opcode < DUP ? 0 : (opcode - DUP) % 3;
    int top = words.size() - moved;
    if (top < passed || !words.subList(top - passed, words.size()).contains(FLOAT)) return;
    List<Type> upper = widerTypesOf(words.subList(top, words.size()));
    List<Type> lower = widerTypesOf(words.subList(top - passed, top));
    var steps = new MethodNode();
    var shuffle = new Code(steps, Code.NO_TASK);
    if (opcode < DUP) {
      for (int k = upper.size(); k-- > 0; ) {
        shuffle.visitInsn(upper.get(k).getSize() == 2 ? POP2 : POP);
      }
    } else if (wordsOf(upper) <= 2 && wordsOf(lower) <= 2) {
      shuffle.visitInsn((wordsOf(upper) == 2 ? DUP2 : DUP) + wordsOf(lower));
      if (opcode == SWAP) shuffle.visitInsn(wordsOf(upper) == 2 ? POP2 : POP);
    } else {
      Type[] both = Stream.concat(lower.stream(), upper.stream()).toArray(Type[]::new);
      int[] slots = shuffle.takeOperands(both, locals.add(Code.sizeOf(both)));
      IntStream.concat(IntStream.range(lower.size(), both.length), IntStream.range(0, both.length))
          .forEach(k -> shuffle.load(slots[k], both[k]));
    }
    code.insert(node, steps.instructions);
    code.remove(node);
  }

  private InsnList narrowOperands(Type[] operands, int scratch) {
    int first = List.of(operands).indexOf(Type.FLOAT_TYPE);
    if (first < 0) return steps();
    Type[] above = Stream.of(operands).skip(first + 1).map(Widening::widen).toArray(Type[]::new);
    method.maxLocals = Math.max(method.maxLocals, scratch + Code.sizeOf(above));
    var steps = new MethodNode();
    var narrowing = new Code(steps, Code.NO_TASK);
    int[] slots = narrowing.takeOperands(above, scratch);
    narrowing.visitInsn(D2F);
    for (int k = 0; k < above.length; ++k) {
      narrowing.load(slots[k], above[k]);
      narrowing.cast(above[k], operands[first + 1 + k]);
    }
    return steps.instructions;
  }

  /** That of the same step on doubles, or else NOP. */
  private static int widerOpcodeOf(AbstractInsnNode node) {
    int opcode = node.getOpcode();
    return switch (opcode) {
      case FALOAD, FASTORE, FADD, FSUB, FMUL, FDIV, FREM, FNEG, I2F, L2F, FRETURN -> opcode + 1;
      case FCMPL, FCMPG -> opcode + (DCMPL - FCMPL);
      case FCONST_0, FCONST_1, F2I, F2L -> opcode + (DCONST_0 - FCONST_0);
      default -> NOP;
    };
  }

  private static boolean keepsFloats(AbstractInsnNode node) {
    Type type = typeOf(node);
    return type != null
        && (type.getReturnType() == Type.FLOAT_TYPE
            || List.of(type.getArgumentTypes()).contains(Type.FLOAT_TYPE));
  }

  /** What it takes from the top of the stack and leaves there, if its types cannot change. */
  private static Type typeOf(AbstractInsnNode node) {
    if (node instanceof MethodInsnNode call) return Type.getType(call.desc);
    if (node instanceof InvokeDynamicInsnNode call) return Type.getType(call.desc);
    String value = node instanceof FieldInsnNode field ? field.desc : "F";
    return switch (node.getOpcode()) {
      case GETFIELD, GETSTATIC, FALOAD, L2F -> Type.getType("()" + value);
      case PUTFIELD, PUTSTATIC, FASTORE, FRETURN -> Type.getType("(" + value + ")V");
      default -> null;
    };
  }

  private static String widen(String descriptor) {
    return Type.getMethodDescriptor(
        widen(Type.getReturnType(descriptor)),
        Stream.of(Type.getArgumentTypes(descriptor)).map(Widening::widen).toArray(Type[]::new));
  }

  static Type widen(Type type) {
    return type.getSort() == Type.FLOAT ? Type.DOUBLE_TYPE : type;
  }

  private static List<Type> widerTypesOf(List<Object> words) {
    return words.stream().filter(x -> !TOP.equals(x)).map(x -> widen(Code.typeOf(x))).toList();
  }

  private static int wordsOf(List<Type> types) {
    return Code.sizeOf(types.toArray(Type[]::new));
  }

  private static InsnList steps(int... opcodes) {
    var steps = new InsnList();
    for (int opcode : opcodes) steps.add(new InsnNode(opcode));
    return steps;
  }
}

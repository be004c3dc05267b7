package revenant.transform.prepare;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import revenant.transform.prepare.Sum.Term;

/**
 * A step that sends a tie to one side. {@code side} is 1 if a gap of zero counts as positive, and
 * -1 if as negative. It is 0 for a method that clamps the number or finds its cell, since that may
 * do either.
 */
record Edge(AbstractInsnNode node, Sum gap, int side, String place) implements Opcodes {
  private static final Pattern CLAMPS = Pattern.compile("(clamp|clip|constrain)[(]DDD[)]D");

  /** Null if it takes no tie. */
  static Edge at(AbstractInsnNode node, String place, InsnList code, Sources sources) {
    if (isRounding(node)) return new Edge(node, Sum.of(sources.only(node, 0), sources), 1, place);
    if (findsCell(node) || isClamp(node)) {
      List<Type> arguments = argumentsOf((MethodInsnNode) node);
      int number = sources.of(node).size() - arguments.size() + arguments.indexOf(Type.DOUBLE_TYPE);
      return new Edge(node, Sum.of(sources.only(node, number), sources), 0, place);
    }
    if (Kinks.isHinge(node)) {
      // Its square is flat on both sides.
      if (Tents.isRaised(node, code, sources)) return null;
      int side = SpecialCases.isMath(node, Set.of("max")) ? 1 : -1;
      return new Edge(node, Sum.ofGap(node, sources), side, place);
    }
    if (!Kinks.isOrdering(node)) return null;
    ZeroTest test = ZeroTest.at(node, sources);
    // A check of the domain has only one side.
    if (Outcomes.failsAt(test.equalSide()) || Outcomes.failsAt(test.unequalSide())) return null;
    int side = Set.of(IFLT, IFGE).contains(test.jump().getOpcode()) ? 1 : -1;
    return new Edge(node, Sum.ofGap(node, sources), side, place);
  }

  /** As one of that operand, whatever it is made of. */
  Edge ofWhole(int operand, Sources sources) {
    return new Edge(node, Sum.ofWholeGap(node, operand, sources), side, place);
  }

  boolean rounds() {
    return isRounding(node) || findsCell(node);
  }

  /** A tolerance, with the sign that it has in the gap. Zero if it has none. */
  double margin() {
    return side == 0 || rounds() ? 0 : gap.margin(ZeroTest.largestTolerance(node));
  }

  int sideOf(Term number) {
    return gap.signs().get(number) * (margin() != 0 ? (int) Math.signum(margin()) : side);
  }

  private static boolean isRounding(AbstractInsnNode node) {
    return Set.of(D2I, D2L, DREM).contains(node.getOpcode())
        || SpecialCases.isMath(node, Set.of("floor"));
  }

  private static boolean findsCell(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call
        && call.desc.endsWith(")I")
        && Collections.frequency(argumentsOf(call), Type.DOUBLE_TYPE) == 1;
  }

  private static List<Type> argumentsOf(MethodInsnNode call) {
    return List.of(Type.getArgumentTypes(call.desc));
  }

  static boolean isClamp(AbstractInsnNode node) {
    return node instanceof MethodInsnNode call && CLAMPS.matcher(call.name + call.desc).matches();
  }
}

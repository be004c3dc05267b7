package revenant.transform.prepare;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ShortcutKind;
import revenant.detail.Sides;
import revenant.transform.Code;
import revenant.transform.prepare.Sum.Term;

/** Keeps, in a local, the sides to which ties have sent one number. See {@link Pins}. */
final class Pin implements Opcodes {
  private final Term number;
  private final List<AbstractInsnNode> stores;
  // With the largest gap that counts as a tie.
  private final Map<Edge, Double> edges = new LinkedHashMap<>();
  private int firstSides;

  Pin(Term number, List<AbstractInsnNode> stores) {
    this.number = number;
    this.stores = stores;
  }

  /** One that watches only that edge, which is {@link Edge#ofWhole}. */
  static Pin against(int sides, Edge edge) {
    var pin = new Pin(Sum.WHOLE, List.of());
    pin.addAgainst(sides, edge);
    return pin;
  }

  void add(Edge first, Edge second, double width) {
    double margin = Math.max(Math.abs(first.margin()), Math.abs(second.margin()));
    double slack = Math.max(width, 2 * margin);
    edges.merge(first, slack, Math::max);
    edges.merge(second, slack, Math::max);
  }

  /** Other code takes a tie to one of the {@link Sides}, as a loop does that stops at the end. */
  void addAgainst(int side, Edge edge) {
    edges.merge(edge, 2 * Math.abs(edge.margin()), Math::max);
    firstSides = side;
  }

  /** After the kinks have been made to agree. It takes {@link Operands} from {@code scratch} on. */
  void insert(MethodNode method, int scratch) {
    int sides = Code.addLocals(method, List.of(INTEGER));
    method.instructions.insert(set(sides, firstSides));
    stores.forEach(store -> method.instructions.insertBefore(store, set(sides, firstSides)));
    edges.forEach((edge, slack) -> insertAt(edge, slack, method, scratch, sides));
  }

  private void insertAt(Edge edge, double slack, MethodNode method, int scratch, int sides) {
    var steps = new MethodNode();
    var code = new Code(steps, Code.NO_TASK);
    if (Kinks.isOrdering(edge.node()) || Kinks.isHinge(edge.node())) {
      var operands = new Operands(new ZeroTest(edge.node(), null, null), scratch);
      note(steps, () -> operands.loadBoth(code), edge, slack, sides);
      operands.insert(steps, method);
      return;
    }
    if (Edge.isClamp(edge.node())) {
      List.of(4, 2, 0).forEach(k -> code.visitVarInsn(DSTORE, scratch + k));
      for (int bound : List.of(2, 4)) {
        Runnable load = () -> List.of(0, bound).forEach(k -> code.visitVarInsn(DLOAD, scratch + k));
        note(steps, load, edge, slack, sides);
      }
      List.of(0, 2, 4).forEach(k -> code.visitVarInsn(DLOAD, scratch + k));
    } else if (edge.side() == 0) {
      steps.instructions.add(set(sides, Sides.ABOVE | Sides.BELOW));
    } else if (edge.rounds()) {
      noteRounding(code, edge, slack, sides);
    }
    method.instructions.insertBefore(edge.node(), steps.instructions);
  }

  private void noteRounding(Code code, Edge edge, double slack, int sides) {
    if (edge.node().getOpcode() == DREM) {
      // Copies both operands.
      List.of(DUP2_X2, POP2, DUP2_X2, DUP2_X2, POP2, DUP2_X2).forEach(code::visitInsn);
    } else {
      List.of(DUP2, DCONST_1).forEach(code::visitInsn);
    }
    code.visitLdcInsn(slack);
    code.visitLdcInsn(edge.gap().signs().get(number));
    code.visitVarInsn(ILOAD, sides);
    code.invoke(Sides.class, "afterRounding");
    code.visitVarInsn(ISTORE, sides);
  }

  private void note(MethodNode steps, Runnable loadBoth, Edge edge, double slack, int sides) {
    var code = new Code(steps, Code.NO_TASK);
    loadBoth.run();
    code.visitLdcInsn(slack);
    code.visitLdcInsn(edge.side());
    code.visitLdcInsn(edge.gap().signs().get(number));
    code.visitVarInsn(ILOAD, sides);
    code.invoke(Sides.class, "afterOrdering");
    code.visitVarInsn(ISTORE, sides);
    loadBoth.run();
    code.visitInsn(DSUB);
    code.visitLdcInsn(Sides.PINNED);
    code.visitVarInsn(ILOAD, sides);
    code.visitInsn(ISUB);
    code.visitInsn(ICONST_0);
    Mark.callShortcut(steps, ShortcutKind.PIN, Widening.isWide(edge.node()), edge.place());
  }

  private static InsnList set(int sides, int value) {
    var code = new MethodNode();
    code.visitLdcInsn(value);
    code.visitVarInsn(ISTORE, sides);
    return code.instructions;
  }
}

package revenant.transform.prepare;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;
import revenant.transform.Code;
import revenant.transform.prepare.Pins.Edge;
import revenant.transform.prepare.Sum.Term;

/** Keeps, in a local, the sides to which ties have sent one number. See {@link Pins}. */
final class Pin implements Opcodes {
  private final Term number;
  private final List<AbstractInsnNode> stores;
  // With the largest gap that counts as a tie.
  private final Map<Edge, Double> edges = new LinkedHashMap<>();

  Pin(Term number, List<AbstractInsnNode> stores) {
    this.number = number;
    this.stores = stores;
  }

  void add(Edge first, Edge second, double width) {
    double margin = Math.max(Math.abs(first.margin()), Math.abs(second.margin()));
    double slack = Math.max(width, 2 * margin);
    edges.merge(first, slack, Math::max);
    edges.merge(second, slack, Math::max);
  }

  /** After the kinks have been made to agree. It takes {@link Operands} from {@code scratch} on. */
  void insert(MethodNode method, int scratch) {
    int sides = Code.addLocals(method, List.of(INTEGER));
    method.instructions.insert(clear(sides));
    for (AbstractInsnNode store : stores) method.instructions.insertBefore(store, clear(sides));
    edges.forEach(
        (edge, slack) -> {
          var steps = new MethodNode();
          if (edge.rounds()) {
            noteRounding(new Code(steps, Code.NO_TASK), edge, slack, sides);
            method.instructions.insertBefore(edge.node(), steps.instructions);
          } else if (Kinks.isOrdering(edge.node()) || Kinks.isHingeOfDoubles(edge.node())) {
            var operands = new Operands(new ZeroTest(edge.node(), null, null), scratch);
            note(steps, operands, edge, slack, sides);
            operands.insert(steps, method);
          }
        });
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
    code.invoke(Models.class, "sidesAfterRounding");
    code.visitVarInsn(ISTORE, sides);
  }

  private void note(MethodNode steps, Operands operands, Edge edge, double slack, int sides) {
    var code = new Code(steps, Code.NO_TASK);
    Runnable loadBoth =
        () -> List.of(operands.a(), operands.b()).forEach(x -> operands.load(code, x));
    loadBoth.run();
    code.visitLdcInsn(slack);
    code.visitLdcInsn(edge.side());
    code.visitLdcInsn(edge.gap().signs().get(number));
    code.visitVarInsn(ILOAD, sides);
    code.invoke(Models.class, "sidesAfterOrdering");
    code.visitVarInsn(ISTORE, sides);
    loadBoth.run();
    code.visitInsn(DSUB);
    code.visitLdcInsn(Models.PINNED);
    code.visitVarInsn(ILOAD, sides);
    code.visitInsn(ISUB);
    code.visitInsn(ICONST_0);
    Mark.callShortcut(steps, ShortcutKind.PIN, operands.test().isWide(), edge.place());
  }

  private static InsnList clear(int sides) {
    var code = new MethodNode();
    code.visitInsn(ICONST_0);
    code.visitVarInsn(ISTORE, sides);
    return code.instructions;
  }
}

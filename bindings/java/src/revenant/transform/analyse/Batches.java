package revenant.transform.analyse;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.transform.analyse.Flow.Statement;
import revenant.transform.analyse.Loops.Loop;

/**
 * Finds the loops that have one statement and otherwise only read. There a steady value is sure to
 * stay the same, and no cell is used before the loop ends, so the steps can be put off until then.
 */
public record Batches(String ownClass, Effects effects) {
  private static final int DEEPEST_CALL = 3;

  /** For each such statement, the instructions after which its loop has been left. */
  public Map<Statement, List<AbstractInsnNode>> find(MethodNode lowered, Flow flow) {
    Map<Statement, List<AbstractInsnNode>> exits = new HashMap<>();
    // These cannot have the handler that an exception's way out needs.
    if (lowered.name.startsWith("<")) return exits;
    InsnList instructions = lowered.instructions;
    var loops = new Loops(instructions);
    Map<Loop, List<Statement>> byLoop =
        flow.statements().stream()
            .filter(Statement::isInLoop)
            .collect(Collectors.groupingBy(statement -> loops.around(statement.instruction())));
    byLoop.forEach(
        (loop, own) -> {
          long all =
              flow.statements().stream()
                  .filter(statement -> loop.has(instructions.indexOf(statement.instruction())))
                  .count();
          if (all == 1 && onlyReads(loop, instructions, flow, own.get(0))) {
            exits.put(own.get(0), exitsOf(loop, instructions));
          }
        });
    return exits;
  }

  private boolean onlyReads(Loop loop, InsnList instructions, Flow flow, Statement statement) {
    for (int k = loop.first(); k <= loop.last(); ++k) {
      AbstractInsnNode instruction = instructions.get(k);
      int opcode = instruction.getOpcode();
      if (flow.calls().containsKey(instruction)) return false;
      if (opcode >= Opcodes.TABLESWITCH && opcode <= Opcodes.RETURN) return false;
      if (effects.mayInitialise(instruction, ownClass)) return false;
      if (effects.accessesVolatile(instruction)) return false;
      // Loads and stores of numbers are all in the flow.
      if (Effects.accessesElement(instruction) || Effects.accessesField(instruction)) continue;
      if (!isInert(instruction, DEEPEST_CALL)) return false;
    }
    return statement.moment() != Flow.Moment.ARGUMENTS;
  }

  private boolean isInert(AbstractInsnNode instruction, int depth) {
    if (instruction instanceof MethodInsnNode call) {
      if (Effects.isPure(call)) return true;
      if (call.getOpcode() == Opcodes.INVOKESTATIC && !call.owner.equals(ownClass)) return false;
      List<AbstractInsnNode> body = effects.hierarchy().contactsOf(call);
      return depth > 0 && body != null && body.stream().allMatch(next -> isInert(next, depth - 1));
    }
    if (instruction instanceof FieldInsnNode field) {
      boolean reads =
          field.getOpcode() == Opcodes.GETFIELD
              || (field.getOpcode() == Opcodes.GETSTATIC && field.owner.equals(ownClass));
      return reads && !Effects.accessesField(field) && !effects.accessesVolatile(field);
    }
    return !Hierarchy.isContact(instruction);
  }

  private static List<AbstractInsnNode> exitsOf(Loop loop, InsnList instructions) {
    var exits = new ArrayList<AbstractInsnNode>();
    for (int k = loop.first(); k <= loop.last(); ++k) {
      if (!(instructions.get(k) instanceof JumpInsnNode jump)) continue;
      if (k == loop.last() && jump.getOpcode() != Opcodes.GOTO) exits.add(jump);
      if (loop.has(instructions.indexOf(jump.label))) continue;
      AbstractInsnNode frame = jump.label;
      while (!(frame instanceof FrameNode)) frame = frame.getNext();
      exits.add(frame);
    }
    return exits;
  }
}

package revenant.transform.analyse;

import static org.objectweb.asm.Opcodes.D2F;
import static org.objectweb.asm.Opcodes.DADD;
import static org.objectweb.asm.Opcodes.DALOAD;
import static org.objectweb.asm.Opcodes.DASTORE;
import static org.objectweb.asm.Opcodes.DDIV;
import static org.objectweb.asm.Opcodes.DLOAD;
import static org.objectweb.asm.Opcodes.DMUL;
import static org.objectweb.asm.Opcodes.DNEG;
import static org.objectweb.asm.Opcodes.DRETURN;
import static org.objectweb.asm.Opcodes.DSTORE;
import static org.objectweb.asm.Opcodes.DSUB;
import static org.objectweb.asm.Opcodes.F2D;
import static org.objectweb.asm.Opcodes.FADD;
import static org.objectweb.asm.Opcodes.FALOAD;
import static org.objectweb.asm.Opcodes.FASTORE;
import static org.objectweb.asm.Opcodes.FDIV;
import static org.objectweb.asm.Opcodes.FLOAD;
import static org.objectweb.asm.Opcodes.FMUL;
import static org.objectweb.asm.Opcodes.FNEG;
import static org.objectweb.asm.Opcodes.FRETURN;
import static org.objectweb.asm.Opcodes.FSTORE;
import static org.objectweb.asm.Opcodes.FSUB;
import static org.objectweb.asm.Opcodes.GETFIELD;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.PUTFIELD;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Tilt.Part;
import revenant.transform.Code;
import revenant.transform.analyse.Cell.Frame;
import revenant.transform.analyse.Effects.Effect;
import revenant.transform.analyse.Flow.Assignment;
import revenant.transform.analyse.Flow.Moment;
import revenant.transform.analyse.OperandStack.Operand;
import revenant.transform.prepare.AddedFields;

/**
 * Finds the cells that each number is computed from, and the statements that move it to another.
 *
 * <p>Invariant: no cell that an expression on the stack reads has changed since it was loaded. So
 * before anything may write one, the expression is assigned to a temporary.
 */
public final class Varied {
  private static final Predicate<Cell> OUTSIDE_FRAME = cell -> cell.lookup() != Frame.OWN;
  private static final Predicate<Cell> IN_HEAP = cell -> !cell.isInFrames();
  private static final Predicate<Cell> OF_CALLEE = cell -> cell.lookup() == Frame.CALLEE;

  private final ClassNode type;
  private final MethodNode method;
  private final Effects effects;
  private final Loops loops;
  private final Values values;
  private final OperandStack stack;
  private final List<Flow.Statement> statements = new ArrayList<>();
  private final Map<AbstractInsnNode, Flow.Call> calls = new HashMap<>();
  private final Set<AbstractInsnNode> statementStarts = new HashSet<>();
  private final boolean thisIsNewborn;
  private boolean placesObject;
  private int nextTemporary;
  private int frameSize;
  private AbstractInsnNode current;

  private Varied(ClassNode type, MethodNode method, Effects effects) {
    this.type = type;
    this.method = method;
    this.effects = effects;
    loops = new Loops(method.instructions);
    values = new Values(effects.hierarchy(), loops);
    stack = new OperandStack(method);
    frameSize = nextTemporary = Math.max(1, method.maxLocals);
    thisIsNewborn = method.name.equals("<init>") && !delegatesOrReassignsThis();
  }

  public static Flow analyse(ClassNode type, MethodNode lowered, Effects effects) {
    var varied = new Varied(type, lowered, effects);
    lowered.instructions.forEach(varied::visit);
    return new Flow(
        varied.statements,
        varied.calls,
        varied.statementStarts,
        varied.frameSize,
        varied.placesObject);
  }

  private void visit(AbstractInsnNode instruction) {
    current = instruction;
    if (instruction instanceof FrameNode) stack.clear();
    if (stack.operands().isEmpty()) {
      statementStarts.add(instruction);
      values.forget();
      nextTemporary = Math.max(1, method.maxLocals);
    }
    if (instruction instanceof FrameNode frame && !frame.stack.isEmpty()) {
      stack.push(Code.OBJECT_TYPE).value = new Value(frame, Code.OBJECT_TYPE, false, null);
    }
    if (instruction.getOpcode() < 0) return;

    if (effects.mayInitialise(instruction, type.name)) {
      if (instruction.getOpcode() == Opcodes.NEW) current = instruction.getPrevious();
      detach(OUTSIDE_FRAME);
      values.forget();
      current = instruction;
    }
    OperandStack.Change change = stack.execute(instruction);
    List<Operand> inputs = change.inputs();
    Operand result = change.result();
    if (result != null) {
      result.value =
          values.of(instruction, result.getType(), inputs.stream().map(in -> in.value).toList());
    }
    if (Effects.isCall(instruction)) {
      visitCall(inputs, result);
    } else if (result == null) {
      visitStore(inputs);
    } else if (Effects.isNumber(result.getType())) {
      result.expression = derivativeOf(inputs, result.value);
    }
  }

  private Expression derivativeOf(List<Operand> inputs, Value result) {
    return switch (current.getOpcode()) {
      case DLOAD, FLOAD -> Expression.of(Cell.local(((VarInsnNode) current).var));
      case DALOAD, FALOAD -> Expression.of(element(inputs));
      case GETFIELD, GETSTATIC -> Expression.of(field(inputs));
      case D2F, F2D -> inputs.get(0).expression;
      case DNEG, FNEG -> inputs.get(0).expression.negate();
      case DADD, FADD, DSUB, FSUB, DMUL, FMUL, DDIV, FDIV ->
          arithmetic(inputs.get(0), inputs.get(1), result);
      default -> Expression.PASSIVE;
    };
  }

  private Expression arithmetic(Operand first, Operand second, Value result) {
    boolean isProduct = current.getOpcode() == DMUL || current.getOpcode() == FMUL;
    // Within one term a factor of zero outweighs a root's slope, which it must not if it is a root.
    boolean raisesRoot = isProduct && first.expression.hasRoot() && second.expression.hasRoot();
    for (Operand operand : List.of(first, second)) {
      int terms = first.expression.terms().size() + second.expression.terms().size();
      boolean isWide = terms > Expression.MOST_TERMS && operand.expression.terms().size() > 1;
      if (isWide || raisesRoot || operand.expression.isDeep()) assignToTemporary(operand);
    }
    Expression left = first.expression;
    Expression right = second.expression;
    return switch (current.getOpcode()) {
      case DADD, FADD -> left.plus(right);
      case DSUB, FSUB -> left.plus(right.negate());
      case DMUL, FMUL ->
          left.times(second.value, right.isPassive() ? Part.FIXED : Part.LEFT)
              .plus(right.times(first.value, left.isPassive() ? Part.FIXED : Part.RIGHT));
      default ->
          left.over(second.value, Part.FIXED)
              .plus(right.times(result, Part.BENT).negate().over(second.value, Part.POLE));
    };
  }

  private void visitStore(List<Operand> inputs) {
    int opcode = current.getOpcode();
    Expression source = inputs.isEmpty() ? null : inputs.get(inputs.size() - 1).expression;
    if (opcode == DSTORE || opcode == FSTORE) {
      Cell local = Cell.local(((VarInsnNode) current).var);
      detach(local::equals);
      if (!source.equals(Expression.of(local))) assign(Moment.BEFORE, local, source);
    } else if (opcode == DASTORE || opcode == FASTORE) {
      detach(IN_HEAP);
      // Only the store can tell whether it is in bounds.
      assign(Moment.AFTER, element(inputs), source);
    } else if (Effects.accessesField(current)) {
      detach(IN_HEAP);
      // First, so that a thread that sees a volatile value sees that it is active.
      assign(Moment.BEFORE, field(inputs), source);
    } else if (opcode == DRETURN || opcode == FRETURN) {
      assign(Moment.BEFORE, Cell.local(0), source);
    }
    if (opcode < Opcodes.POP || opcode > Opcodes.SWAP) values.forget();
  }

  private void visitCall(List<Operand> inputs, Operand result) {
    MethodInsnNode target = Effects.targetOf(current);
    if (Effects.isSquareRoot(target)) {
      if (inputs.get(0).expression.isDeep()) assignToTemporary(inputs.get(0));
      var half = new Value(0.5, Type.DOUBLE_TYPE);
      result.expression =
          inputs.get(0).expression.over(result.value, Part.ROOT).times(half, Part.FIXED);
      return;
    }
    boolean isPure = Effects.isPure(target);
    if (isPure && inputs.stream().allMatch(input -> input.expression.isPassive())) return;
    if (!isPure) values.forget();
    // The result is not yet computed from anything, so this leaves it alone.
    detach(isPure ? OF_CALLEE : OUTSIDE_FRAME);
    Set<Effect> found = effects.of(current);
    if (found.isEmpty()) return;

    int count = Type.getArgumentTypes(target.desc).length;
    List<Operand> arguments = inputs.subList(inputs.size() - count, inputs.size());
    boolean hasReceiver = inputs.size() > count && !target.name.equals("<init>");
    Value receiver = hasReceiver ? inputs.get(0).value : null;
    calls.put(
        current,
        new Flow.Call(target, found, receiver, arguments.stream().map(in -> in.value).toList()));
    assignArguments(target, arguments);
    boolean hasCells = found.contains(Effect.FOLLOWED) || found.contains(Effect.MODELLED);
    if (result != null && Effects.isNumber(result.getType()) && hasCells) {
      result.expression = Expression.of(new Cell(Frame.CALLEE, 0, null));
    }
  }

  private void assignArguments(MethodInsnNode target, List<Operand> arguments) {
    int size = arguments.stream().mapToInt(in -> Math.max(1, in.expression.terms().size())).sum();
    boolean fitsOneStep = size <= Expression.MOST_TERMS;
    if (!fitsOneStep) detach(arguments, OF_CALLEE);
    var assignments = new ArrayList<Assignment>();
    int slot = target.getOpcode() == Opcodes.INVOKESTATIC ? 0 : 1;
    for (Operand argument : arguments) {
      if (Effects.isNumber(argument.getType())) {
        assignments.add(new Assignment(new Cell(Frame.CALLEE, slot, null), argument.expression));
      }
      slot += argument.getSize();
    }
    if (!fitsOneStep) {
      assignments.forEach(assignment -> add(Moment.ARGUMENTS, List.of(assignment)));
    } else if (!assignments.isEmpty()) {
      add(Moment.ARGUMENTS, assignments);
    }
  }

  private static Cell element(List<Operand> inputs) {
    return new Cell(new Cell.Elements(inputs.get(0).value), 0, inputs.get(1).value);
  }

  private Cell field(List<Operand> inputs) {
    var field = (FieldInsnNode) current;
    boolean isStatic = Code.isStatic(field);
    Value holder = isStatic ? null : inputs.get(0).value;
    FieldInsnNode first = AddedFields.firstCellOf(type, field);
    if (first == null) return new Cell(new Cell.Fields(holder, Code.getterOf(field)), 0, null);
    int offset = AddedFields.cellsOf(type, isStatic).indexOf(field.name);
    boolean isThis = !isStatic && holder.producer instanceof VarInsnNode load && load.var == 0;
    if (!thisIsNewborn || !isThis || field.getOpcode() != PUTFIELD) {
      return new Cell(new Cell.Fields(holder, Code.getterOf(first)), offset, null);
    }
    placesObject = true;
    return new Cell(new Cell.Newborn(), offset, null);
  }

  private boolean delegatesOrReassignsThis() {
    int unconstructed = 0;
    for (AbstractInsnNode instruction : method.instructions) {
      if (Loops.localAssignedBy(instruction) == 0) return true;
      if (instruction.getOpcode() == Opcodes.NEW) ++unconstructed;
      if (instruction instanceof MethodInsnNode call && call.name.equals("<init>")) {
        if (unconstructed == 0 && call.owner.equals(type.name)) return true;
        unconstructed = Math.max(0, unconstructed - 1);
      }
    }
    return false;
  }

  private void detach(Predicate<Cell> mayChange) {
    detach(stack.operands(), mayChange);
  }

  private void detach(List<Operand> operands, Predicate<Cell> mayChange) {
    for (Operand operand : operands) {
      if (operand.expression.reads(mayChange)) assignToTemporary(operand);
    }
  }

  private void assignToTemporary(Operand operand) {
    Cell temporary = Cell.local(nextTemporary++);
    frameSize = Math.max(frameSize, nextTemporary);
    assign(Moment.BEFORE, temporary, operand.expression);
    operand.expression = Expression.of(temporary);
  }

  private void assign(Moment moment, Cell target, Expression source) {
    add(moment, List.of(new Assignment(target, source)));
  }

  private void add(Moment moment, List<Assignment> assignments) {
    statements.add(new Flow.Statement(current, moment, assignments, loops.contain(current)));
  }
}

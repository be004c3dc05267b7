package revenant.transform.emit;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Batch;
import revenant.detail.Frames;
import revenant.detail.Memory;
import revenant.transform.Code;
import revenant.transform.analyse.Cell;
import revenant.transform.analyse.Effects;
import revenant.transform.analyse.Flow;
import revenant.transform.analyse.Flow.Moment;
import revenant.transform.analyse.Value;
import revenant.transform.plan.Step;
import revenant.transform.plan.StepText;

/** Writes a method's twin: its own instructions, with a call of each step where that is taken. */
public final class TwinWriter {
  private record Place(AbstractInsnNode instruction, Moment moment) {}

  private final MethodNode method;
  private final Flow flow;
  private final Map<Place, List<Step>> stepsAt = new HashMap<>();
  private final Map<AbstractInsnNode, Value> keptAfter = new HashMap<>();
  private final Slots slots;
  private final Code code;
  private final BoundaryWriter boundary;
  private final SynchronisationWriter synchronisation;
  private final HandlerWriter handlers;

  public TwinWriter(
      ClassNode type,
      MethodNode lowered,
      Effects effects,
      Flow flow,
      List<Step> steps,
      MethodNode twin) {
    method = lowered;
    this.flow = flow;
    slots = new Slots(method, flow, steps);
    code = new Code(twin, slots.task);
    boundary = new BoundaryWriter(type, method, flow, code, slots);
    synchronisation = new SynchronisationWriter(type, method, effects, code);
    handlers = new HandlerWriter(method, code);
    for (int k = 0; k < steps.size(); ++k) {
      Step step = steps.get(k);
      Flow.Statement statement = flow.statements().get(k);
      var place = new Place(statement.instruction(), statement.moment());
      stepsAt.computeIfAbsent(place, added -> new ArrayList<>()).add(step);
      step.inputs().forEach(this::keep);
      step.lookups().forEach(lookup -> keep(lookup.holder()));
    }
    flow.calls().values().stream().flatMap(CallWriter::valuesNeededBy).forEach(this::keep);
  }

  /** The map gives the ways out of the loop of each step that is batched. */
  public void write(Map<Flow.Statement, List<AbstractInsnNode>> loopExits) {
    var exits = new HashSet<AbstractInsnNode>();
    loopExits.values().forEach(exits::addAll);
    boundary.enter();
    var start = new Label();
    code.mark(start);
    handlers.writeTable();
    Set<AbstractInsnNode> starts = flow.statementStarts();
    for (AbstractInsnNode instruction : method.instructions) {
      if (starts.contains(instruction)) slots.releaseTemporaries();
      takeSteps(instruction, Moment.BEFORE);
      write(instruction);
      if (keptAfter.containsKey(instruction)) slots.keep(keptAfter.get(instruction), code);
      takeSteps(instruction, Moment.AFTER);
      if (exits.contains(instruction)) code.runtime(Batch.class, "finish");
    }
    boolean locks = Modifier.isSynchronized(method.access);
    // The first handler throws on to the second, so it must keep the monitor too.
    List<Object> self = locks && !Code.isStatic(method) ? List.of("java/lang/Object") : List.of();
    if (!loopExits.isEmpty()) {
      boundary.onUnwinding(start, self, () -> code.runtime(Batch.class, "finish"));
    }
    if (locks) boundary.onUnwinding(start, self, synchronisation::unlockOwnMonitor);
  }

  private void write(AbstractInsnNode instruction) {
    int opcode = instruction.getOpcode();
    if (instruction instanceof FrameNode frame) {
      Object[] locals = slots.twinFrame(frame.local);
      Object[] stack = frame.stack.toArray();
      var inTwin = new FrameNode(Opcodes.F_NEW, locals.length, locals, stack.length, stack);
      inTwin.accept(code);
      if (stack.length > 0) boundary.caught();
      handlers.continueAt(frame, inTwin);
    } else if (flow.calls().containsKey(instruction)) {
      new CallWriter(code, slots, boundary, instruction, flow.calls().get(instruction))
          .write(() -> setArguments(instruction));
    } else {
      if (!handlers.hasChecked(instruction)) synchronisation.writeBefore(instruction);
      if (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN) boundary.leave();
      instruction.accept(code);
    }
  }

  /** Pushes an int that is 0 if every argument is passive. */
  private void setArguments(AbstractInsnNode call) {
    code.iconst(0);
    for (Step step : stepsAt(call, Moment.ARGUMENTS)) {
      if (take(step)) code.or(Type.INT_TYPE);
    }
  }

  private void takeSteps(AbstractInsnNode instruction, Moment moment) {
    for (Step step : stepsAt(instruction, moment)) {
      if (take(step)) code.pop();
    }
  }

  private List<Step> stepsAt(AbstractInsnNode instruction, Moment moment) {
    return stepsAt.getOrDefault(new Place(instruction, moment), List.of());
  }

  private void keep(Value value) {
    if (value != null && value.constant == null) keptAfter.put(value.producer, value);
  }

  /** Says whether it pushed the step's flags. {@link StepLocals} has the order of the arguments. */
  private boolean take(Step step) {
    if (step.isPassive() && step.lookups().stream().allMatch(Cell.Frame.class::isInstance)) {
      for (Flow.Assignment assignment : step.assignments()) {
        code.loadInt(slots.base);
        code.addInt(step.offsetOf(assignment.target()));
        code.runtime(Frames.class, "setPassive");
      }
      return false;
    }
    code.loadTask();
    code.loadInt(slots.base);
    for (Cell.Lookup lookup : step.lookups()) {
      Value holder = lookup.holder();
      if (holder != null) slots.load(holder, code);
      if (lookup instanceof Cell.Elements && step.isBatched()) {
        code.aconst(null); // The batch looks it up.
      } else if (lookup instanceof Cell.Elements) {
        code.dup();
        code.loadObject(slots.rememberedEntry(holder));
        code.runtime(Memory.class, "lookUp");
        code.dup();
        code.store(slots.rememberedEntry(holder), Slots.ENTRY);
      } else if (lookup instanceof Cell.Newborn) {
        code.loadObject(slots.newborn);
        code.load(slots.newborn + 1, Type.LONG_TYPE);
      }
    }
    for (Value input : step.inputs()) {
      slots.load(input, code);
      code.cast(input.type, StepLocals.typeOf(input));
    }
    var constants = new ArrayList<Object>(List.of(StepText.write(step)));
    for (Cell.Lookup lookup : step.lookups()) {
      if (lookup instanceof Cell.Fields fields) constants.add(fields.getter());
    }
    Type[] parameters = StepLocals.ofParameters(step, false).types().toArray(Type[]::new);
    code.invokedynamic(
        "step",
        Type.getMethodDescriptor(Type.INT_TYPE, parameters),
        Code.handleOf(StepClass.class, "link"),
        constants.toArray());
    return true;
  }
}

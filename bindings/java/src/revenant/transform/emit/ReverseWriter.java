package revenant.transform.emit;

import static org.objectweb.asm.Type.DOUBLE_TYPE;
import static org.objectweb.asm.Type.INT_TYPE;
import static org.objectweb.asm.Type.LONG_TYPE;
import static revenant.transform.emit.StepLocals.FLAGS;
import static revenant.transform.emit.StepLocals.key;

import java.util.LinkedHashMap;
import java.util.List;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.ReverseTwin;
import revenant.detail.Sweep;
import revenant.detail.Tilt;
import revenant.detail.ValueStack;
import revenant.transform.Code;
import revenant.transform.analyse.Cell;
import revenant.transform.analyse.Expression.Factor;
import revenant.transform.analyse.Expression.Term;
import revenant.transform.analyse.Flow.Assignment;
import revenant.transform.analyse.Value;
import revenant.transform.emit.StepLocals.Role;
import revenant.transform.plan.Step;
import revenant.transform.plan.Step.Saved;

/** Writes a step's reverse twin, which undoes records for as long as one of its own is on top. */
final class ReverseWriter {
  private static final String UNDO_REPEATS = "undoRepeats";

  private static final int WORDS = 1;
  private static final int CURSOR = 2;
  private static final int SWEEP = 3;
  private static final int SUCCESSORS = 4;
  private static final int HEADER = 5;
  private static final int FIRST_FREE = 7;

  private enum Repeats {
    TURNS,
    SPACING,
    COLUMN
  }

  private final Step step;
  private final ReverseTwin.Site site;
  private final String tiltedPlace;
  private final MethodNode method;
  private final Code code;
  private final StepLocals locals;

  private ReverseWriter(StepClass owner, String name) {
    step = owner.step;
    site = owner.site;
    tiltedPlace = owner.tiltedPlace;
    List<Type> parameters =
        List.of(ForwardWriter.WORDS, INT_TYPE, Type.getType(Sweep.class), INT_TYPE);
    method = owner.addMethod(Opcodes.ACC_PUBLIC, name, INT_TYPE, parameters);
    code = new Code(method, SWEEP);
    locals = new StepLocals(step, FIRST_FREE);
  }

  static void write(StepClass owner) {
    new ReverseWriter(owner, "undo").writeUndo();
    if (owner.step.isBatched()) new ReverseWriter(owner, UNDO_REPEATS).writeUndoRepeats();
  }

  /** The inner loop undoes a run of records that have the same flags and remembered values. */
  private void writeUndo() {
    var outer = new Label();
    var inner = new Label();
    var next = new Label();
    var end = new Label();
    peekHeader();
    code.mark(outer);
    if (step.isBatched()) divertRepeats(next, end);
    recall();
    code.mark(inner);
    code.iinc(CURSOR, -1);
    popPushed();
    step.lookups().stream().filter(lookup -> !isSteady(lookup)).forEach(this::rebase);
    undoAssignments();
    if (!step.remembered().isEmpty()) {
      locals.loadFlags(ValueStack.CHANGED, code);
      code.unlessZero(
          () -> {
            restoreRemembered();
            peekUnlessEmpty(end);
            code.goTo(next);
          });
    }
    peekUnlessEmpty(end);
    loadTag();
    locals.load(FLAGS, code);
    code.ificmpeq(inner);

    code.mark(next);
    code.load(HEADER, LONG_TYPE);
    code.invoke(ValueStack.class, "stepOf");
    code.iconst(site.number());
    code.ificmpeq(outer);
    code.loadInt(SUCCESSORS);
    code.unlessZero(this::callSuccessor);
    code.mark(end);
    code.loadInt(CURSOR);
    code.areturn(INT_TYPE);
  }

  private void divertRepeats(Label next, Label end) {
    loadTag();
    code.iconst(ValueStack.REPEATED);
    code.and(INT_TYPE);
    code.unlessZero(
        () -> {
          code.loadParameters(method);
          code.invokevirtual(StepClass.SELF.getInternalName(), UNDO_REPEATS, method.desc, false);
          code.store(CURSOR, INT_TYPE);
          peekUnlessEmpty(end);
          code.goTo(next);
        });
  }

  /** Undoes one record of a regular batch. {@link BatchWriter} has the format. */
  private void writeUndoRepeats() {
    pop();
    code.store(HEADER, LONG_TYPE);
    recall();
    int turns = locals.declare(Repeats.TURNS, INT_TYPE);
    code.load(HEADER, LONG_TYPE);
    code.invoke(ValueStack.class, "high");
    code.store(turns, INT_TYPE);
    List<Saved> indices = ForwardWriter.intsOf(step);
    List<Saved> factors = ForwardWriter.wordsOf(step);
    for (int k = indices.size(); k-- > 0; ) {
      pop();
      code.dup2();
      storeHigh(indices.get(k));
      code.fromWord(INT_TYPE);
      locals.store(List.of(Repeats.SPACING, k), INT_TYPE, code);
    }
    for (int k = factors.size(); k-- > 0; ) {
      // With no column, the factor is read from the words that follow, and not used.
      locals.ifAny(factors.get(k).neededBy(), code, () -> subtract(CURSOR, turns));
      code.loadInt(CURSOR);
      locals.store(List.of(Repeats.COLUMN, k), INT_TYPE, code);
    }

    var turn = new Label();
    code.mark(turn);
    code.iinc(turns, -1);
    for (int k = 0; k < factors.size(); ++k) {
      code.loadObject(WORDS);
      locals.load(List.of(Repeats.COLUMN, k), code);
      code.loadInt(turns);
      code.add(INT_TYPE);
      code.aload(LONG_TYPE);
      storeWord(factors.get(k));
    }
    undoAssignments();
    for (int k = 0; k < indices.size(); ++k) {
      int index = locals.declare(indices.get(k).source(), INT_TYPE);
      subtract(index, locals.declare(List.of(Repeats.SPACING, k), INT_TYPE));
    }
    code.loadInt(turns);
    code.ifgt(turn);
    code.loadInt(CURSOR);
    code.areturn(INT_TYPE);
  }

  private void subtract(int slot, int amountSlot) {
    code.loadInt(slot);
    code.loadInt(amountSlot);
    code.sub(INT_TYPE);
    code.store(slot, INT_TYPE);
  }

  private void undoAssignments() {
    // One assignment's target may be another's operand.
    step.assignments().forEach(this::takeAdjoint);
    step.assignments().forEach(this::shareAdjoint);
  }

  private void callSuccessor() {
    code.load(HEADER, LONG_TYPE);
    code.runtime(Sweep.class, "twinOf");
    code.loadObject(WORDS);
    code.loadInt(CURSOR);
    code.loadObject(SWEEP);
    code.loadInt(SUCCESSORS);
    code.addInt(-1);
    code.invokevirtual(Type.getInternalName(ReverseTwin.class), method.name, method.desc, false);
    code.areturn(INT_TYPE);
  }

  private boolean isSteady(Cell.Lookup lookup) {
    return lookup instanceof Cell.Frame || step.remembers(lookup);
  }

  private void peekUnlessEmpty(Label empty) {
    code.loadInt(CURSOR);
    code.ifeq(empty);
    peekHeader();
  }

  private void peekHeader() {
    code.loadObject(WORDS);
    code.loadInt(CURSOR);
    code.addInt(-1);
    code.aload(LONG_TYPE);
    code.store(HEADER, LONG_TYPE);
  }

  /** The step's number and its flags. */
  private void loadTag() {
    code.load(HEADER, LONG_TYPE);
    code.cast(LONG_TYPE, INT_TYPE);
  }

  /** {@link ForwardWriter} has the format. */
  private void popPushed() {
    List<Saved> ints = ForwardWriter.intsOf(step);
    if (!ints.isEmpty()) {
      code.load(HEADER, LONG_TYPE);
      storeHigh(ints.get(0));
    }
    for (int k = ints.size() / 2 * 2 - 1; k >= 1; k -= 2) {
      pop();
      if (k + 1 < ints.size()) {
        code.dup2();
        storeWord(ints.get(k + 1));
      }
      storeHigh(ints.get(k));
    }
    List<Saved> words = ForwardWriter.wordsOf(step);
    for (int k = words.size(); k-- > 0; ) {
      Saved saved = words.get(k);
      if (saved.neededBy() != step.allFlags()) {
        code.lconst(0);
        storeWord(saved);
      }
      locals.ifAny(
          saved.neededBy(),
          code,
          () -> {
            pop();
            storeWord(saved);
          });
    }
  }

  /** Sets the flags, and all that is steady. */
  private void recall() {
    loadTag();
    locals.store(FLAGS, INT_TYPE, code);
    for (int k = 0; k < step.remembered().size(); ++k) {
      code.runtime(Sweep.class, "remembered");
      code.iconst(site.firstRemembered() + k);
      code.aload(LONG_TYPE);
      storeWord(step.remembered().get(k));
    }
    step.lookups().stream().filter(this::isSteady).forEach(this::rebase);
  }

  private void restoreRemembered() {
    code.iinc(CURSOR, -step.remembered().size());
    code.loadInt(CURSOR);
    code.iconst(site.firstRemembered());
    code.iconst(step.remembered().size());
    code.runtime(Sweep.class, "restoreRemembered");
  }

  private void rebase(Cell.Lookup lookup) {
    Object plane = key(Role.PLANE, lookup);
    if (lookup instanceof Cell.Frame) {
      code.runtime(Sweep.class, "frames");
      locals.store(plane, TangentWriter.PLANE, code);
      return;
    }
    code.aconst(null);
    locals.store(plane, TangentWriter.PLANE, code);
    locals.ifAny(
        step.flagsOf(lookup),
        code,
        () -> {
          locals.load(lookup, code);
          if (!(lookup instanceof Cell.Elements)) code.invoke(ValueStack.class, "high");
          code.runtime(Sweep.class, "rebase");
          locals.store(plane, TangentWriter.PLANE, code);
        });
  }

  private void takeAdjoint(Assignment assignment) {
    code.dconst(0);
    locals.store(assignment, DOUBLE_TYPE, code);
    locals.ifAny(
        step.flagsOf(assignment),
        code,
        () -> {
          locals.loadPlace(assignment.target(), code);
          code.dup2();
          code.aload(DOUBLE_TYPE);
          locals.store(assignment, DOUBLE_TYPE, code);
          code.dconst(0);
          code.astore(DOUBLE_TYPE);
        });
  }

  private void shareAdjoint(Assignment assignment) {
    if (tiltedPlace == null) noteDivisors(assignment);
    // Skipping also makes zero times an infinite partial derivative zero.
    locals.load(assignment, code);
    code.dconst(0);
    code.cmpl(DOUBLE_TYPE);
    code.unlessZero(
        () -> locals.forEachActiveOperand(assignment, code, terms -> addShare(assignment, terms)));
  }

  private void addShare(Assignment assignment, List<Term> terms) {
    code.dup2();
    code.aload(DOUBLE_TYPE);
    if (tiltedPlace == null) {
      locals.loadPartial(terms, code);
      locals.load(assignment, code);
      code.mul(DOUBLE_TYPE);
      code.add(DOUBLE_TYPE);
    } else {
      terms.forEach(term -> addTilted(assignment, term));
    }
    code.astore(DOUBLE_TYPE);
  }

  private void noteDivisors(Assignment assignment) {
    var flagsByDivisor = new LinkedHashMap<Value, Integer>();
    for (Term term : assignment.source().terms()) {
      for (Factor factor : term.factors()) {
        if (!factor.part().mayBeSteep()) continue;
        flagsByDivisor.merge(factor.value(), step.flagOf(term.operand()), (a, b) -> a | b);
      }
    }
    flagsByDivisor.forEach(
        (divisor, flags) ->
            locals.ifAny(
                flags,
                code,
                () -> {
                  locals.load(divisor, code);
                  code.runtime(Tilt.class, "noteDivisor");
                }));
  }

  private void addTilted(Assignment assignment, Term term) {
    code.runtime(Tilt.class, "beginTerm");
    locals.load(assignment, code);
    for (Factor factor : term.factors()) {
      locals.loadFactor(factor, code);
      code.iconst(factor.part().ordinal());
      code.iconst(assignment.source().terms().indexOf(term));
      code.loadInt(CURSOR);
      code.aconst(tiltedPlace);
      code.runtime(Tilt.class, "times");
    }
    if (term.negated()) code.neg(DOUBLE_TYPE);
    code.add(DOUBLE_TYPE);
  }

  private void pop() {
    code.iinc(CURSOR, -1);
    code.loadObject(WORDS);
    code.loadInt(CURSOR);
    code.aload(LONG_TYPE);
  }

  private void storeHigh(Saved saved) {
    code.invoke(ValueStack.class, "high");
    locals.store(saved.source(), INT_TYPE, code);
  }

  private void storeWord(Saved saved) {
    code.fromWord(saved.type());
    locals.store(saved.source(), saved.type(), code);
  }
}

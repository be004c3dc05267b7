package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.detail.Convergence.Form;
import revenant.detail.ShortcutKind;
import revenant.transform.prepare.Mark.Found;
import revenant.transform.analyse.Hierarchy;

/**
 * Marks the shortcuts among a method's comparisons: {@link SkippedTerms}, {@link Patches}, {@link
 * SpecialCases}, {@link Keys}, {@link Ceilings}, {@link Bisections}, {@link Searches}, {@link
 * Series}, {@link StepTests}, {@link Iterations}, {@link Pins}, {@link Tents}, each {@link
 * Gathering} and the {@link Outcomes} of the rest. Then it reconciles the {@link Kinks}.
 */
final class Comparisons {
  private static final String COMMONS = "org[.]apache[.]commons[.]math3[.]";
  // Commons Math's whose forms do not show, since the general side is in another method.
  private static final Pattern SPECIAL_CASES =
      Pattern.compile(
          COMMONS
              + "(distribution.TDistribution.cumulativeProbability"
              + "|linear.OpenMapRealVector.isDefaultValue|analysis.solvers.BrentSolver.doSolve)");
  // Its simplex searches compare by Double.compare, in here.
  private static final Pattern SIMPLEX_ORDER =
      Pattern.compile(COMMONS + ".*[.]SimplexOptimizer[$]\\d[.]compare");
  // Those of its eigensolvers take their slopes from their equations, and JUnit only checks.
  static final Pattern JUDGED =
      Pattern.compile(COMMONS + "linear[.](Eigen|Schur|Hessenberg).*|org[.]junit[.].*");
  private static final Pattern FILTER = Pattern.compile("lambda[$].*[(](D|Ljava/lang/Double;)[)]Z");

  private final String name;
  private final InsnList code;
  private final Sources sources;
  private final Formulas formulas;
  private final Kinks kinks;
  private final Predicates predicates;
  private final StepTests steps;
  private final SpecialCases specialCases;
  private final Outcomes outcomes;
  private final Pins pins;
  private final boolean isFilter;
  private final boolean isJudged;
  private final Set<AbstractInsnNode> threeWay;
  private final List<AbstractInsnNode> earlier = new ArrayList<>();
  private final Map<ZeroTest, Found> shortcuts = new LinkedHashMap<>();
  // A comparison may also be each of these.
  private final Map<ZeroTest, Found> questions = new LinkedHashMap<>();
  private final Map<ZeroTest, Found> searches = new LinkedHashMap<>();
  // With their places.
  private final Map<AbstractInsnNode, String> factors = new LinkedHashMap<>();
  private final Map<AbstractInsnNode, String> keys = new LinkedHashMap<>();
  private final List<Consumer<MethodNode>> insertions = new ArrayList<>();
  private final List<Gathering> gatherings = new ArrayList<>();

  private Comparisons(String name, ClassNode type, MethodNode method, Hierarchy hierarchy) {
    this.name = name;
    code = method.instructions;
    sources = Sources.in(type.name, method);
    formulas = new Formulas(method, sources);
    kinks = new Kinks(method, sources);
    predicates = new Predicates(type, method);
    steps = new StepTests(method, sources);
    specialCases = new SpecialCases(code, sources);
    outcomes = new Outcomes(new Tallies(type, hierarchy), code, sources);
    pins = new Pins(code, sources);
    isFilter = FILTER.matcher(method.name + method.desc).matches();
    isJudged = JUDGED.matcher(name).matches();
    threeWay = kinks.threeWayTests();
  }

  static void mark(ClassNode type, MethodNode method, Hierarchy hierarchy) {
    String name = type.name.replace('/', '.') + "." + method.name;
    if (Stream.of(method.instructions.toArray()).noneMatch(Comparisons::mayBeShortcut)
        && !Kinks.areIn(method)
        && !Series.givesNumerators(name)
        && !SIMPLEX_ORDER.matcher(name).matches()) {
      return;
    }
    var comparisons = new Comparisons(name, type, method, hierarchy);
    comparisons.findAll(type.sourceFile);
    comparisons.insertAll(type, method);
  }

  private static boolean mayBeShortcut(AbstractInsnNode node) {
    return ZeroTest.compares(node)
        || Keys.mayBeFoundBy(node)
        || Roundings.isOne(node)
        || Roundings.isByMagic(node)
        || Quotients.isTest(node)
        || Edge.isClamp(node);
  }

  private void findAll(String file) {
    if (Series.givesNumerators(name)) {
      Series.factorsIn(code, sources).forEach(each -> factors.put(each, name));
    }
    boolean ordersSimplex = SIMPLEX_ORDER.matcher(name).matches();
    String place = "%s(%s:-1)".formatted(name, file);
    for (AbstractInsnNode node : code) {
      if (node instanceof LineNumberNode start) place = name + "(" + file + ":" + start.line + ")";
      if (sources.of(node).isEmpty()) continue;
      if (ordersSimplex && node instanceof MethodInsnNode call && call.desc.equals("(DD)I")) {
        addSearch(new ZeroTest(node, null, null), new Searches.Search(null, true), place);
      } else if (ZeroTest.compares(node) && node.getNext() instanceof JumpInsnNode) {
        visit(node, place);
      } else if (!isJudged && new Keys(code, sources).areFoundBy(node)) {
        keys.put(node, place);
      } else if (Ceilings.isOne(node)) {
        Ceilings.Report report = new Ceilings(code, sources).reportOf(node, place);
        if (report != null) insertions.add(report::insert);
      } else if (Quotients.isTest(node)) {
        for (AbstractInsnNode each : Quotients.replacedAfter(node, sources)) {
          insertions.add(new Ceilings.Report(each, ShortcutKind.PATCH, place)::insert);
        }
      } else if (Tents.isPeak(node, code, sources)) {
        insertions.add(new Ceilings.Report(node, ShortcutKind.TENT, place)::insert);
      }
      if (Roundings.isOne(node) || Roundings.isByMagic(node)) visitRounding(node, place);
      if (!isJudged && !isWatchedAsLoop(node)) pins.visit(node, place);
    }
    outcomes.gatherings().forEach(gatherings::add);
  }

  private void visitRounding(AbstractInsnNode node, String place) {
    var roundings = new Roundings(sources);
    if (Roundings.isByMagic(node)) {
      if (!roundings.addsSameMagic(node)) return;
      insertions.add(method -> Roundings.flatten(node, method));
    }
    Roundings.Report report = roundings.reportOf(node, place);
    if (report != null) insertions.add(report::insert);
  }

  private boolean isWatchedAsLoop(AbstractInsnNode node) {
    Found found = Kinks.isOrdering(node) ? shortcuts.get(ZeroTest.at(node, sources)) : null;
    return found != null
        && Set.of(ShortcutKind.BISECTION, ShortcutKind.STEP).contains(found.kind());
  }

  private void visit(AbstractInsnNode node, String place) {
    earlier.add(node);
    ZeroTest test = ZeroTest.at(node, sources);
    Consumer<MethodNode> negligible = new Negligibles(code, formulas).reportOf(test, place);
    if (negligible != null && !isJudged) insertions.add(negligible);
    // A sum that absorbs an entry is no special case besides.
    if (negligible != null && test.isExact()) return;
    ZeroSums.Report sum = new ZeroSums(sources).reportOf(test, place);
    if (sum != null && !isJudged) insertions.add(sum::insert);
    Iterations.End end = findsKnot(test) ? null : Iterations.endAt(node, code);
    if (end != null) Series.factorsOf(end, code, sources).forEach(x -> factors.put(x, place));
    Bisections.Move move = Bisections.steeredBy(node, code, sources);
    Gathering gathering = Gathering.at(test, code, sources, predicates, place);
    if (gathering != null) gatherings.add(gathering);
    Boolean answer = end == null && mayEndCallersLoop(test) ? predicates.answerIfSmall(test) : null;
    int asked = answer != null ? predicates.unlessKnown(answer) : 0;
    boolean isGeneral = !SPECIAL_CASES.matcher(name).matches();
    if (move != null) {
      shortcuts.put(test, new Found(ShortcutKind.BISECTION, place, move, 0, null, null, 0, false));
    } else if (!test.isExact() && steps.scalesStep(test)) {
      // Another test of the same error may only limit the step's growth.
      if (shortcuts.values().stream().noneMatch(each -> each.kind() == ShortcutKind.STEP)) {
        shortcuts.put(test, new Found(ShortcutKind.STEP, place));
      }
    } else if (end == null && !test.isExact() && steps.halvesInterval(test)) {
      shortcuts.put(test, new Found(ShortcutKind.HALVING, place));
    } else if (answer != null && asked == 0) {
      shortcuts.put(test, new Found(ShortcutKind.ITERATION, place));
    } else if (end != null && isGeneral && Iterations.converges(end, code, sources)) {
      Form form = Iterations.formOf(test, end, code, sources);
      var found = new Found(ShortcutKind.ITERATION, place, null, end.size(), form, null, 0, false);
      shortcuts.put(test, found);
      for (AbstractInsnNode before : earlier) {
        if (Iterations.guards(before, end, code, sources)) {
          shortcuts.put(ZeroTest.at(before, sources), found);
        }
      }
    } else {
      if (asked != 0) {
        questions.put(
            test,
            new Found(ShortcutKind.ITERATION, place, null, 0, Form.NUMBER, null, asked, false));
      }
      // Its sides part, as a patch's do, but the step may have been taken.
      boolean endsBySize = isGeneral && end != null && end.size() == 0 && test.absolute() != null;
      if (!endsBySize) shortcutAt(test, place).ifPresent(found -> shortcuts.put(test, found));
      boolean isGathered = gathering != null && gathering.answer() == 0;
      if (!isJudged && !endsBySize && !isGathered && !shortcuts.containsKey(test)) {
        outcomes.add(test, place);
      }
      if (test.isExact()) return;
      Searches.Search search =
          predicates.steersBisection()
              ? new Searches.Search(null, false)
              : Searches.steeredBy(node, end != null, code, sources);
      addSearch(test, search, place);
    }
  }

  /** As in {@code if (abs(x - knots[k]) < 1e-12) return values[k]}, before dividing by it. */
  private boolean findsKnot(ZeroTest test) {
    Iterations.End end = Iterations.endAt(test.comparison(), code);
    if (end == null || end.size() != 0 || test.absolute() == null) return false;
    var loop = new Stretch(code, end.first(), end.last());
    Set<Sum.Term> terms = Sum.of(sources.only(test.absolute(), 0), sources).signs().keySet();
    List<Sum.Term> moving = terms.stream().filter(each -> each.changesIn(loop)).toList();
    return terms.size() == 2
        && moving.size() == 1
        && moving.get(0).isEntry()
        && loop.nodes()
            .filter(each -> each.getOpcode() == Opcodes.DDIV && !sources.of(each).isEmpty())
            .map(quotient -> Sum.of(sources.only(quotient, 1), sources))
            .anyMatch(divisor -> divisor.signs().keySet().equals(terms));
  }

  private boolean mayEndCallersLoop(ZeroTest test) {
    return !test.isExact()
        && Stretch.loopsAround(test.comparison(), code).isEmpty()
        && !Iterations.isLarge(sources.only(test.comparison(), 1));
  }

  private void addSearch(ZeroTest test, Searches.Search search, String place) {
    if (search == null) return;
    searches.put(test, new Found(ShortcutKind.SEARCH, place, null, 0, null, search, 0, false));
  }

  private Optional<Found> shortcutAt(ZeroTest test, String place) {
    Function<ShortcutKind, Optional<Found>> as = kind -> Optional.of(new Found(kind, place));
    if (threeWay.contains(test.comparison()) && SkippedTerms.areInThirdCase(code, sources, test)) {
      return as.apply(ShortcutKind.THIRD_CASE);
    }
    if (!ZeroTest.mayBe(test.comparison()) && !test.asksIfNormIsPositive(sources)) {
      return test.mayGiveLimit() && !isJudged
          ? patchAt(test, place).filter(Found::givesLimit)
          : Optional.empty();
    }
    if ((test.isExact() || test.absolute() != null) && SPECIAL_CASES.matcher(name).matches()) {
      return as.apply(ShortcutKind.LIBRARY);
    }
    if (new KeptValues(code, sources).isFoundByNorm(test) || specialCases.isOfSpread(test)) {
      return as.apply(ShortcutKind.NORM);
    }
    boolean isOfZero = test.comparison().getPrevious().getOpcode() == Opcodes.DCONST_0;
    if ((isFilter && isOfZero && test.isExact()) || SkippedTerms.areIn(code, sources, test)) {
      return as.apply(ShortcutKind.TERM);
    }
    return patchAt(test, place)
        .or(() -> as.apply(ShortcutKind.SPECIAL_CASE).filter(found -> specialCases.areIn(test)));
  }

  private Optional<Found> patchAt(ZeroTest test, String place) {
    return Patches.verdictOn(code, sources, test).map(patch -> new Found(patch, place));
  }

  private void insertAll(ClassNode type, MethodNode method) {
    int scratch = method.maxLocals;
    List<Pin> pinned = pins.found();
    List<Map<ZeroTest, Found>> allMarks = List.of(shortcuts, questions, searches);
    if (!allMarks.stream().allMatch(Map::isEmpty)
        || !(keys.isEmpty() && gatherings.isEmpty() && pinned.isEmpty())) {
      method.maxLocals += Operands.WORDS;
    }
    factors.forEach((factor, place) -> Series.mark(factor, place, method));
    insertions.forEach(each -> each.accept(method));
    keys.forEach((call, place) -> Keys.mark(call, place, method, scratch));
    for (Map<ZeroTest, Found> marks : allMarks) {
      marks.forEach((test, found) -> new Mark(test, found, scratch).insert(method));
    }
    gatherings.forEach(each -> each.insert(method, scratch));
    kinks.reconcile(type);
    pinned.forEach(each -> each.insert(method, scratch));
    method.maxStack += 16;
  }
}

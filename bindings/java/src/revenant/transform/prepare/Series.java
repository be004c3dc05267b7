package revenant.transform.prepare;

import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.detail.Models;
import revenant.detail.ShortcutKind;

/**
 * A series or a continued fraction ends at once where a factor such as {@code a + k} is zero. The
 * terms after it are zero too, but their slopes in a are not. So such a factor is a shortcut.
 */
final class Series implements Opcodes {
  // These give the numerators of continued fractions that another method sums.
  private static final Pattern NUMERATORS =
      Pattern.compile("org[.]apache[.]commons[.]math3[.]special[.](Gamma|Beta)[$]1[.]getB");

  private final Stretch loop;
  private final Sources sources;

  private Series(Stretch loop, Sources sources) {
    this.loop = loop;
    this.sources = sources;
  }

  static boolean givesNumerators(String method) {
    return NUMERATORS.matcher(method).matches();
  }

  /** Those of a method that does. */
  static List<AbstractInsnNode> factorsIn(InsnList code, Sources sources) {
    return factorsAmong(Stream.of(code.toArray()), sources)
        .filter(factor -> factor.getOpcode() == DSUB)
        .toList();
  }

  /** The makers of those that the loop's end depends on. */
  static List<AbstractInsnNode> factorsOf(Iterations.End end, InsnList code, Sources sources) {
    var series = new Series(new Stretch(code, end.first(), end.last()), sources);
    AbstractInsnNode size = sources.only(end.comparison(), end.size());
    if (size == null || Iterations.isLarge(sources.only(end.comparison(), 1 - end.size()))) {
      return List.of();
    }
    return factorsAmong(sources.sliceOf(size, series.loop::contains).stream(), sources)
        .filter(factor -> factor.getOpcode() != I2D && series.goesWithCount(factor, 0))
        .filter(x -> sources.sliceOf(x, series.loop::contains).stream().anyMatch(Series::steps))
        .toList();
  }

  private static Stream<AbstractInsnNode> factorsAmong(
      Stream<AbstractInsnNode> steps, Sources sources) {
    return steps
        .filter(step -> step.getOpcode() == DMUL || step.getOpcode() == DDIV)
        .flatMap(step -> sources.of(step).stream().limit(step.getOpcode() == DMUL ? 2 : 1))
        .filter(makers -> makers.size() == 1)
        .flatMap(Set::stream);
  }

  private static boolean steps(AbstractInsnNode node) {
    return node.getOpcode() == IINC || node.getOpcode() == DSTORE;
  }

  /** Whether it is made of fixed numbers and the count of passes, by sums. */
  private boolean goesWithCount(AbstractInsnNode number, int depth) {
    if (number == null || depth > 4) return false;
    return switch (number.getOpcode()) {
      case I2D, LDC, DCONST_1, GETFIELD, GETSTATIC -> true;
      case DADD, DSUB ->
          goesWithCount(sources.only(number, 0), depth + 1)
              && goesWithCount(sources.only(number, 1), depth + 1);
      case DMUL ->
          Sum.valueOf(sources.only(number, 0)) != null
              && goesWithCount(sources.only(number, 1), depth + 1);
      case DLOAD ->
          sources.of(number).get(0).stream().filter(loop::contains).allMatch(this::isIncrement);
      default -> false;
    };
  }

  private boolean isIncrement(AbstractInsnNode store) {
    AbstractInsnNode sum = sources.only(store, 0);
    return sum != null
        && (sum.getOpcode() == DADD || sum.getOpcode() == DSUB)
        && sources.only(sum, 0) instanceof VarInsnNode old
        && old.var == ((VarInsnNode) store).var
        && (sum.getPrevious() instanceof LdcInsnNode || sum.getPrevious().getOpcode() == DCONST_1);
  }

  static void mark(AbstractInsnNode factor, String place, MethodNode method) {
    String models = Type.getInternalName(Models.class);
    var code = new MethodNode();
    code.visitInsn(DUP2);
    code.visitInsn(DUP2);
    code.visitMethodInsn(INVOKESTATIC, models, "compareFactor", "(D)I", false);
    code.visitInsn(ICONST_0);
    Mark.callShortcut(code, ShortcutKind.SERIES, true, place);
    method.instructions.insert(factor, code.instructions);
  }
}

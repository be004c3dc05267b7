package revenant.transform.plan;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.Type;
import revenant.transform.analyse.Cell;
import revenant.transform.analyse.Expression.Factor;
import revenant.transform.analyse.Expression.Term;
import revenant.transform.analyse.Flow.Assignment;
import revenant.transform.analyse.Value;

/**
 * The plan of one statement, from which its forward, tangent and reverse code all come.
 *
 * @param isBatched whether it is put off until its loop ends
 * @param operands the distinct cells that it reads: flag k says whether operand k was active
 * @param lookups those of its operands and targets
 * @param inputs the indices and factors that the twin gives it; the others are recomputed
 * @param remembered what the reverse needs, and is pushed only when it has changed
 * @param pushed the rest of what the reverse needs, the ints first
 */
public record Step(
    int frameSize,
    boolean isBatched,
    List<Assignment> assignments,
    List<Cell> operands,
    List<Cell.Lookup> lookups,
    List<Value> inputs,
    List<Saved> remembered,
    List<Saved> pushed) {
  /**
   * Something that the reverse needs.
   *
   * @param source an input; or a lookup, for its pseudo-address, serial or frame base
   * @param type int, long or double
   * @param neededBy it is pushed only if one of these flags is set
   */
  public record Saved(Object source, Type type, int neededBy) {}

  static Step of(
      int frameSize,
      boolean isBatched,
      List<Assignment> assignments,
      List<Value> inputs,
      List<Saved> remembered,
      List<Saved> pushed) {
    List<Cell> operands =
        assignments.stream()
            .flatMap(assignment -> assignment.source().terms().stream())
            .map(Term::operand)
            .distinct()
            .toList();
    List<Cell.Lookup> lookups =
        Stream.concat(assignments.stream().map(Assignment::target), operands.stream())
            .map(Cell::lookup)
            .distinct()
            .toList();
    return new Step(
        frameSize, isBatched, assignments, operands, lookups, inputs, remembered, pushed);
  }

  /** From the twin's base, or from its lookup's pseudo-address. */
  public int offsetOf(Cell cell) {
    return cell.offset() + (cell.lookup() == Cell.Frame.CALLEE ? frameSize : 0);
  }

  public boolean remembers(Object source) {
    return remembered.stream().anyMatch(saved -> saved.source.equals(source));
  }

  public int allFlags() {
    return (1 << operands.size()) - 1;
  }

  public int flagOf(Cell operand) {
    return 1 << operands.indexOf(operand);
  }

  /** The target is active if any of these is set. */
  public int flagsOf(Assignment assignment) {
    return assignment.source().terms().stream()
        .map(Term::operand)
        .mapToInt(this::flagOf)
        .reduce(0, (a, b) -> a | b);
  }

  /** The lookup's plane is used if any of these is set. */
  public int flagsOf(Cell.Lookup lookup) {
    IntStream reads =
        operands.stream().filter(cell -> cell.lookup().equals(lookup)).mapToInt(this::flagOf);
    IntStream writes =
        assignments().stream()
            .filter(assignment -> assignment.target().lookup().equals(lookup))
            .mapToInt(this::flagsOf);
    return IntStream.concat(reads, writes).reduce(0, (a, b) -> a | b);
  }

  public Stream<Factor> factors() {
    return assignments.stream()
        .flatMap(assignment -> assignment.source().terms().stream())
        .flatMap(term -> term.factors().stream());
  }

  /** It only makes its targets passive. */
  public boolean isPassive() {
    return operands.isEmpty();
  }
}

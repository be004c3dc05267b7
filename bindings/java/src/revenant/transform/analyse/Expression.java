package revenant.transform.analyse;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import revenant.detail.Tilt.Part;
import revenant.detail.ValueStack;

/**
 * The derivative of a number on the operand stack, as a sum over the cells that it was computed
 * from. Arithmetic only changes this: a step is taken when the number is stored or passed, and none
 * if it is only compared.
 */
public record Expression(List<Term> terms) {
  /** Each takes a flag in the step's header. */
  static final int MOST_TERMS = ValueStack.FLAG_BITS - 2;

  static final Expression PASSIVE = new Expression(List.of());

  // The code for a step grows with the product of this and the terms.
  private static final int MOST_FACTORS = 6;

  public record Factor(Value value, boolean divides, Part part) {}

  /** The latest factor is first, so that terms share their leading products. */
  public record Term(Cell operand, boolean negated, List<Factor> factors) {}

  static Expression of(Cell cell) {
    return new Expression(List.of(new Term(cell, false, List.of())));
  }

  public boolean isPassive() {
    return terms.isEmpty();
  }

  public Map<Cell, List<Term>> termsByOperand() {
    return terms.stream()
        .collect(Collectors.groupingBy(Term::operand, LinkedHashMap::new, Collectors.toList()));
  }

  boolean isDeep() {
    return terms.stream().anyMatch(term -> term.factors.size() >= MOST_FACTORS);
  }

  boolean hasRoot() {
    return terms.stream().flatMap(term -> term.factors.stream()).anyMatch(f -> f.part == Part.ROOT);
  }

  boolean reads(Predicate<Cell> cells) {
    return terms.stream().map(Term::operand).anyMatch(cells);
  }

  Expression plus(Expression other) {
    return new Expression(Stream.concat(terms.stream(), other.terms.stream()).toList());
  }

  Expression negate() {
    return new Expression(
        terms.stream().map(term -> new Term(term.operand, !term.negated, term.factors)).toList());
  }

  Expression times(Value value, Part part) {
    return with(new Factor(value, false, part));
  }

  Expression over(Value value, Part part) {
    return with(new Factor(value, true, part));
  }

  private Expression with(Factor factor) {
    return new Expression(
        terms.stream()
            .map(
                term ->
                    new Term(
                        term.operand,
                        term.negated,
                        Stream.concat(Stream.of(factor), term.factors.stream()).toList()))
            .toList());
  }
}

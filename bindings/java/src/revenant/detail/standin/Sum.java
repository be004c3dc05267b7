package revenant.detail.standin;

import java.util.DoubleSummaryStatistics;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collector;
import revenant.detail.Models;

/** Has the derivative of a plain sum, and the very bits of the JDK's compensated one. */
final class Sum {
  private final DoubleSummaryStatistics compensated = new DoubleSummaryStatistics();
  private double plain;

  static <T, R> Collector<T, Sum, R> of(ToDoubleFunction<? super T> term, Function<Sum, R> result) {
    return Collector.of(
        Sum::new, (sum, each) -> sum.add(term.applyAsDouble(each)), Sum::merge, result);
  }

  double total() {
    return Models.withValue(plain, compensated.getSum());
  }

  /** Null if it has no terms. */
  Double mean() {
    return compensated.getCount() == 0 ? null : total() / compensated.getCount();
  }

  private void add(double term) {
    plain += term;
    compensated.accept(Models.valueAlone(term));
  }

  private Sum merge(Sum other) {
    plain += other.plain;
    compensated.combine(other.compensated);
    return this;
  }
}

package revenant.detail.standin;

import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.OptionalDouble;
import java.util.PrimitiveIterator;
import java.util.Spliterator;
import java.util.function.BiConsumer;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleConsumer;
import java.util.function.DoubleFunction;
import java.util.function.DoublePredicate;
import java.util.function.DoubleToIntFunction;
import java.util.function.DoubleToLongFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.ObjDoubleConsumer;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Passes its numbers through one of the JDK's streams of objects, which reads none of them. */
record HeldStream(Stream<Held> held) implements DoubleStream {
  @Override
  public DoubleStream filter(DoublePredicate keeps) {
    return new HeldStream(held.filter(each -> keeps.test(each.value())));
  }

  @Override
  public DoubleStream takeWhile(DoublePredicate takes) {
    return new HeldStream(held.takeWhile(each -> takes.test(each.value())));
  }

  @Override
  public DoubleStream dropWhile(DoublePredicate drops) {
    return new HeldStream(held.dropWhile(each -> drops.test(each.value())));
  }

  @Override
  public DoubleStream map(DoubleUnaryOperator f) {
    return new HeldStream(held.map(each -> new Held(f.applyAsDouble(each.value()))));
  }

  @Override
  public DoubleStream flatMap(DoubleFunction<? extends DoubleStream> f) {
    return StandIns.flatMapToDouble(held, each -> f.apply(each.value()));
  }

  @Override
  public DoubleStream mapMulti(DoubleMapMultiConsumer f) {
    return new HeldStream(
        held.mapMulti((each, next) -> f.accept(each.value(), made -> next.accept(new Held(made)))));
  }

  @Override
  public DoubleStream peek(DoubleConsumer action) {
    return new HeldStream(held.peek(each -> action.accept(each.value())));
  }

  @Override
  public DoubleStream distinct() {
    return new HeldStream(held.distinct());
  }

  @Override
  public DoubleStream sorted() {
    return new HeldStream(held.sorted((a, b) -> Double.compare(a.value(), b.value())));
  }

  @Override
  public DoubleStream sequential() {
    return new HeldStream(held.sequential());
  }

  @Override
  public DoubleStream parallel() {
    return new HeldStream(held.parallel());
  }

  @Override
  public DoubleStream unordered() {
    return new HeldStream(held.unordered());
  }

  @Override
  public DoubleStream limit(long count) {
    return new HeldStream(held.limit(count));
  }

  @Override
  public DoubleStream skip(long count) {
    return new HeldStream(held.skip(count));
  }

  @Override
  public DoubleStream onClose(Runnable action) {
    return new HeldStream(held.onClose(action));
  }

  @Override
  public <U> Stream<U> mapToObj(DoubleFunction<? extends U> f) {
    return held.map(each -> f.apply(each.value()));
  }

  @Override
  public Stream<Double> boxed() {
    return held.map(Held::value);
  }

  @Override
  public IntStream mapToInt(DoubleToIntFunction f) {
    return held.mapToInt(each -> f.applyAsInt(each.value()));
  }

  @Override
  public LongStream mapToLong(DoubleToLongFunction f) {
    return held.mapToLong(each -> f.applyAsLong(each.value()));
  }

  @Override
  public void forEach(DoubleConsumer action) {
    held.forEach(each -> action.accept(each.value()));
  }

  @Override
  public void forEachOrdered(DoubleConsumer action) {
    held.forEachOrdered(each -> action.accept(each.value()));
  }

  @Override
  public double[] toArray() {
    List<Held> all = held.toList();
    var array = new double[all.size()];
    for (int k = 0; k < array.length; ++k) array[k] = all.get(k).value();
    return array;
  }

  @Override
  public double reduce(double initial, DoubleBinaryOperator f) {
    return held.reduce(new Held(initial), Held.combining(f)).value();
  }

  @Override
  public <R> R collect(Supplier<R> make, ObjDoubleConsumer<R> add, BiConsumer<R, R> merge) {
    return held.collect(make, (result, each) -> add.accept(result, each.value()), merge);
  }

  @Override
  public double sum() {
    return held.collect(StandIns.summingDouble(Held::value));
  }

  @Override
  public long count() {
    return held.count();
  }

  @Override
  public boolean anyMatch(DoublePredicate test) {
    return held.anyMatch(each -> test.test(each.value()));
  }

  @Override
  public boolean allMatch(DoublePredicate test) {
    return held.allMatch(each -> test.test(each.value()));
  }

  @Override
  public boolean noneMatch(DoublePredicate test) {
    return held.noneMatch(each -> test.test(each.value()));
  }

  @Override
  public boolean isParallel() {
    return held.isParallel();
  }

  @Override
  public void close() {
    held.close();
  }

  // The rest put numbers in the JDK's own objects, so an active one is refused.

  @Override
  public OptionalDouble reduce(DoubleBinaryOperator f) {
    return unboxed().reduce(f);
  }

  @Override
  public OptionalDouble min() {
    return unboxed().min();
  }

  @Override
  public OptionalDouble max() {
    return unboxed().max();
  }

  @Override
  public OptionalDouble average() {
    return unboxed().average();
  }

  @Override
  public OptionalDouble findFirst() {
    return unboxed().findFirst();
  }

  @Override
  public OptionalDouble findAny() {
    return unboxed().findAny();
  }

  @Override
  public DoubleSummaryStatistics summaryStatistics() {
    return unboxed().summaryStatistics();
  }

  @Override
  public PrimitiveIterator.OfDouble iterator() {
    return unboxed().iterator();
  }

  @Override
  public Spliterator.OfDouble spliterator() {
    return unboxed().spliterator();
  }

  private DoubleStream unboxed() {
    return held.mapToDouble(Held::value);
  }
}

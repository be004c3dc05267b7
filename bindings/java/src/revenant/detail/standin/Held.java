package revenant.detail.standin;

import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** Unlike a Double, it carries its pseudo-address, and so needs no entry in the identity table. */
record Held(double value) {
  static Stream<Held> allOf(DoubleStream numbers) {
    return numbers instanceof HeldStream own ? own.held() : numbers.mapToObj(Held::new);
  }

  static BinaryOperator<Held> combining(DoubleBinaryOperator f) {
    return (a, b) -> new Held(f.applyAsDouble(a.value, b.value));
  }
}

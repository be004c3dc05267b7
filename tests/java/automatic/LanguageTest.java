package automatic;

import static automatic.Oracle.check;
import static automatic.Oracle.expect;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.concurrent.FutureTask;
import java.util.function.BiFunction;
import java.util.function.DoubleFunction;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("memory")
class LanguageTest {
  private static double shared;

  record Point(double x, double y) {
    Point {
      y = y * x;
    }

    double dot(Point other) {
      return x * other.x + y * other.y;
    }
  }

  interface Shape {
    double UNIT = Math.sqrt(2);

    double area();

    default double scaled(double by) {
      return twice(by) * area() * UNIT;
    }

    private double twice(double value) {
      return 2 * value;
    }
  }

  static class Square implements Shape, Cloneable {
    protected double side;

    Square(double side) {
      this.side = side;
    }

    @Override
    public synchronized double area() {
      return side * side;
    }

    Square copy() {
      try {
        return (Square) super.clone();
      } catch (CloneNotSupportedException impossible) {
        throw new AssertionError(impossible);
      }
    }
  }

  static final class Cube extends Square {
    Cube(double a, double b) {
      super(a > b ? a * b : a - b);
    }

    @Override
    public synchronized double area() {
      return 6 * super.area() + side;
    }
  }

  @Test
  void arithmetic() {
    check(x -> -x[0] * x[1] / (x[2] - 3) + 2 / x[0] - x[2] % x[0] + x[2] % 0.5 + 5 % x[2]);
    check(x -> (((x[0] + 1) * x[1] + 2) * x[0] + 3) * x[1] * x[2] * x[0] * x[1] * 3 * x[2]);
    check(x -> (int) (10 * x[2] + 0.5) * x[0] + (long) x[2]);
  }

  @Test
  void assignmentsInsideExpressions() {
    check(
        x -> {
          double a = x[0];
          double b = a * (a = x[1]) + a++ * ++a;
          var square = new Square(b);
          x[1] *= x[2] += square.side *= shared = a * b;
          return x[1]-- * square.side++ + shared * x[1] * x[2];
        });
  }

  @Test
  void numbersWaitingOnTheStackAcrossJumps() {
    check(
        x ->
            x[0] * x[1]
                + x[2] * (x[0] > 0 && x[1] * x[2] < 0 ? x[1] * (x[2] > 9 ? 1 : x[0]) : 2)
                    / switch ((int) x[2]) {
                      case 0 -> 4;
                      case 1 -> new Cube(x[1] > 0 ? 1 : x[0], x[1]).area();
                      default -> x[0];
                    });
  }

  @Test
  void overwritingWithAConstantEndsTheDependence() {
    expect(
        x -> {
          var square = new Square(x[0]);
          double local = x[0];
          shared = x[0];
          square.side = shared = local = x[0] = 2;
          return square.side * shared * local * x[0] * x[1];
        },
        new double[] {3, 5},
        0,
        16);
  }

  @Test
  void whatAnEarlierGradientLeftIsPassive() {
    var kept = new double[1];
    var square = new Square(0);
    expect(x -> shared = kept[0] = square.side = x[0], new double[] {2}, 1);
    expect(x -> shared * kept[0] * square.side * x[0], new double[] {2}, 8);
  }

  @Test
  void floats() {
    final class Holder {
      float value;

      float times(long skipped, float by) {
        return value * by / skipped;
      }
    }
    expect(
        x -> {
          var holder = new Holder();
          float[][] table = {{(float) x[0]}, {1}};
          table[1][0] -= table[0].clone()[0] / (float) x[1];
          holder.value = -table[1][0];
          Float boxed = holder.times(1, Math.abs((float) x[1]));
          return boxed % 8f;
        },
        new double[] {3, 2},
        1,
        -1);
  }

  @Test
  void recordsInheritanceAndInterfaces() {
    check(x -> new Point(x[0], x[1]).dot(new Point(x[2], x[0])));
    check(
        x -> {
          Shape[] shapes = {new Square(x[0]).copy(), new Cube(x[1], x[2]), () -> x[0] * x[2]};
          double sum = 0;
          for (Shape shape : shapes) sum += shape.scaled(x[1]);
          return sum;
        });
  }

  private static double power(double base, int exponent) {
    return exponent == 0 ? 1 : base * power(base, exponent - 1);
  }

  private static double product(double... factors) {
    return factors[0] * factors[1];
  }

  @Test
  void recursionAndVarargs() {
    check(x -> product(power(x[0], 7), power(x[2], 3)));
  }

  @Test
  void arraysOfAnyDepth() {
    check(
        x -> {
          var cube = new double[2][3][2];
          cube[1][2] = cube[0][0];
          cube[0][0][1] = x[0] * x[1];
          cube[1][2][1] *= x[2];
          return cube[0][0][1];
        });
  }

  @Test
  void lambdasAndMethodReferences() {
    DoubleUnaryOperator madeBefore = t -> t * t;
    check(
        x -> {
          double a = x[0] * x[1];
          DoubleUnaryOperator capturing = t -> madeBefore.applyAsDouble(t * a);
          Function<Double, Double> boxed = Math::sin;
          BiFunction<Double, Double, Point> make = Point::new;
          DoubleFunction<Square> square = Square::new;
          DoubleSupplier bound = square.apply(a)::area;
          ToDoubleFunction<Double> unbox = Double::doubleValue;
          Function<double[], double[]> copy = double[]::clone;
          Shape anonymous =
              new Shape() {
                @Override
                public double area() {
                  return a;
                }
              };
          return capturing.applyAsDouble(unbox.applyAsDouble(boxed.apply(copy.apply(x)[2])))
              + make.apply(a, x[2]).y() * bound.getAsDouble() * anonymous.area();
        });
  }

  @Test
  void serializableLambdasStillSerialize() throws Exception {
    double scale = Math.sqrt(9);
    var original = (DoubleUnaryOperator & Serializable) t -> scale * t * t;
    var bytes = new ByteArrayOutputStream();
    try (var output = new ObjectOutputStream(bytes)) {
      output.writeObject(original);
    }
    var input = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()));
    var copy = (DoubleUnaryOperator) input.readObject();
    assertEquals(12, copy.applyAsDouble(2));
    check(x -> copy.applyAsDouble(x[0]));
  }

  private static final class Overflow extends Exception {
    private static final long serialVersionUID = 1;
    final double excess;

    Overflow(double excess) {
      this.excess = excess;
    }
  }

  private static double limited(double value) throws Overflow {
    if (value > 1) throw new Overflow(value * value - 1);
    return value;
  }

  @Test
  void exceptionsCaughtInside() {
    check(
        x -> {
          double sum = x[1];
          for (int k = 0; k < 4; ++k) {
            try {
              sum += x[0] * limited(x[k]);
            } catch (Overflow overflow) {
              sum *= overflow.excess;
            } catch (ArrayIndexOutOfBoundsException pastTheEnd) {
              sum *= sum;
            } finally {
              sum -= x[2] * sum;
            }
          }
          return sum;
        });
  }

  private static final class LoadedLate {
    static final double SCALE = power(Math.sqrt(3), 3);

    static double scaled(double value) {
      return SCALE * value;
    }
  }

  private static final class ReadsActiveValue {
    static final double COPY = 3 * shared;
  }

  @Test
  void classesInitialisedDuringTheRun() {
    check(x -> LoadedLate.scaled(x[0] * x[1]));
    expect(x -> (shared = x[0]) + ReadsActiveValue.COPY, new double[] {1}, 4);
  }

  private static void smooth(double[] values, double weight, int end) {
    for (int k = 1; k < end; ++k) values[k] = (values[k - 1] + weight * values[k]) / (2 + weight);
  }

  @Test
  void longLoopsWithEveryWayOut() {
    check(
        x -> {
          var values = new double[5000];
          values[700] = x[0];
          smooth(values, 0.5, 705);
          // The JDK catches what the loop throws.
          new FutureTask<>(() -> smooth(values, x[2], 5001), null).run();
          values[4999] += x[1];
          double sum = 0;
          int k = 0;
          do {
            if (k == 4000) break;
            if (k % 7 != 0) sum += values[k] * values[4999];
          } while (++k < 5000);
          return sum * x[0];
        });
  }

  @Test
  void aCloneHasItsOwnCells() {
    check(
        x -> {
          var original = new Square(x[0]);
          Square copy = original.copy();
          original.side *= x[1];
          copy.side += x[2];
          return original.area() * copy.area();
        });
  }

  private static double sum(double a, double b, double c, double d, double e, double f) {
    return a * b + c * d + e * f + a * c + b * d + c * e + d * f + a / e;
  }

  @Test
  void statementsAndCallsWithManyOperands() {
    check(
        x ->
            sum(
                power(x[0], 2) * x[1],
                x[0] * x[1] * x[2],
                x[0] + x[1] - x[2],
                x[1] / x[2],
                x[2] * x[0],
                power(x[1], 3)));
  }

  @Test
  void anUnusedInfiniteSlopeDoesNoHarm() {
    expect(x -> 0 * Math.sqrt(x[0]) + Math.max(Math.sqrt(x[0]), x[1]), new double[] {0, 1}, 0, 1);
  }

  private static final class Field {
    final double[] values = new double[3];

    synchronized void square(double[] x, int count) {
      for (int k = 0; k < count; ++k) values[k] = x[k] * x[k];
    }
  }

  @Test
  void aSynchronizedMethodMayLeaveItsLoopEitherWay() {
    for (int count : new int[] {3, 4}) {
      check(
          x -> {
            var field = new Field();
            try {
              field.square(x, count);
            } catch (ArrayIndexOutOfBoundsException pastTheEnd) {
              field.values[0] *= x[1];
            }
            return field.values[0] + field.values[1] * field.values[2];
          },
          1.5,
          -2,
          0.5);
    }
  }
}

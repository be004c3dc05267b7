package revenant.detail;

import static java.lang.Math.cos;
import static java.lang.Math.cosh;
import static java.lang.Math.exp;
import static java.lang.Math.hypot;
import static java.lang.Math.log;
import static java.lang.Math.pow;
import static java.lang.Math.sin;
import static java.lang.Math.sinh;
import static java.lang.Math.sqrt;

import java.util.function.Consumer;
import revenant.DerivativeRule;

/** The declarations for the JDK and for Commons Math, whose FastMath works on raw bits. */
final class LibraryRules {
  private static final String COMMONS = "org.apache.commons.math3.util.";
  private static final String MATH = "java.lang.Math java.lang.StrictMath " + COMMONS + "FastMath";
  private static final String BOXES = "java.lang.Double java.lang.Float";

  private LibraryRules() {}

  static void declareAll() {
    declareAnalytic();
    declarePiecewise();
    declareTies();
    declareStraight();
    declarePassive();
    declareHashes();
  }

  private static void declareAnalytic() {
    math("sin", (k, x, y) -> cos(x[0]));
    math("cos", (k, x, y) -> -sin(x[0]));
    math("tan", (k, x, y) -> 1 + y * y);
    math("asin", (k, x, y) -> 1 / sqrt((1 - x[0]) * (1 + x[0])));
    math("acos", (k, x, y) -> -1 / sqrt((1 - x[0]) * (1 + x[0])));
    math("atan", (k, x, y) -> 1 / (1 + x[0] * x[0]));
    math("atan2", (k, x, y) -> (k == 0 ? x[1] : -x[0]) / hypot(x[0], x[1]) / hypot(x[0], x[1]));
    math("sinh", (k, x, y) -> cosh(x[0]));
    math("cosh", (k, x, y) -> sinh(x[0]));
    math("tanh", (k, x, y) -> 1 / cosh(x[0]) / cosh(x[0]));
    math("asinh", (k, x, y) -> 1 / hypot(1, x[0]));
    math("acosh", (k, x, y) -> 1 / (sqrt(x[0] - 1) * sqrt(x[0] + 1)));
    math("atanh", (k, x, y) -> 1 / ((1 - x[0]) * (1 + x[0])));
    math("exp", (k, x, y) -> y);
    math("expm1", (k, x, y) -> exp(x[0]));
    // FastMath also has log(base, x).
    math("log", (k, x, y) -> x.length == 1 ? 1 / x[0] : (k == 0 ? -y : 1) / (x[k] * log(x[0])));
    math("log10", (k, x, y) -> 1 / (x[0] * log(10)));
    math("log1p", (k, x, y) -> 1 / (1 + x[0]));
    math("sqrt", (k, x, y) -> 0.5 / y);
    math("cbrt", (k, x, y) -> 1 / (3 * y * y));
    math("pow", LibraryRules::powPartial);
    math("hypot", (k, x, y) -> y == 0 ? 0 : x[k] / y);
    math("fma", (k, x, y) -> k == 2 ? 1 : x[1 - k]);
    math("scalb", (k, x, y) -> Math.scalb(1.0, (int) x[1]));
    math("toRadians", (k, x, y) -> Math.PI / 180);
    math("toDegrees", (k, x, y) -> 180 / Math.PI);
    rule(BOXES, "sum", (k, x, y) -> 1);
    rule(Models.class.getName(), "withValue", (k, x, y) -> k == 0 ? 1 : 0);
    rule(COMMONS + "MathArrays", "linearCombination", (k, x, y) -> x[k ^ 1]);
    // They go by the square of their argument, which has no slope at 0. erf also has erf(from, to).
    String errors = "org.apache.commons.math3.special.Erf";
    rule(errors, "erf", (k, x, y) -> (k < x.length - 1 ? -1 : 1) * erfSlope(x[k]));
    rule(errors, "erfc", (k, x, y) -> -erfSlope(x[0]));
  }

  private static double erfSlope(double x) {
    return 2 / sqrt(Math.PI) * exp(-x * x);
  }

  private static double powPartial(int k, double[] x, double y) {
    if (k == 0) return x[1] == 0 ? 0 : x[1] * pow(x[0], x[1] - 1);
    return y == 0 ? 0 : y * log(x[0]);
  }

  /** At its kink abs has the slope 0, and in a tie min and max follow their first argument. */
  private static void declarePiecewise() {
    math("abs", (k, x, y) -> Math.signum(x[0]));
    math("copySign", (k, x, y) -> k == 0 ? Math.signum(x[0]) * Math.signum(y) : 0);
    DerivativeRule remainder = (k, x, y) -> k == 0 ? 1 : -Math.rint((x[0] - y) / x[1]);
    math("IEEEremainder", remainder);
    rule(Models.class.getName(), "remainder", remainder);
    math("nextUp nextDown nextAfter", (k, x, y) -> k == 0 ? 1 : 0);
    rule(MATH + " " + BOXES, "min max", (k, x, y) -> (y == x[0]) == (k == 0) ? 1 : 0);
  }

  private static void declareTies() {
    String ties = Ties.class.getName();
    rule(ties, "min max", LibraryRules::hingePartial);
    rule(ties, "abs", (k, x, y) -> k > 0 ? 0 : y == 0 && !Double.isNaN(x[1]) ? x[1] : signOf(x[0]));
    rule(ties, "copySign", (k, x, y) -> k > 0 ? 0 : signOf(y) * (y == 0 ? 1 : signOf(x[0])));
    rule(ties, "times", (k, x, y) -> k > 1 ? 0 : x[0] == 0 && x[1] == 0 ? x[2] : x[1 - k]);
  }

  /** A slope of zero there says that an argument is not used, as that of abs at 0 does not. */
  private static void declareStraight() {
    String owners = String.join(" ", MATH, BOXES, Ties.class.getName(), Models.class.getName());
    String methods = "min max IEEEremainder remainder nextAfter withValue";
    declare(owners, methods, Declaration::setStraight);
  }

  private static double hingePartial(int k, double[] x, double y) {
    double shareOfFirst = x[0] == x[1] ? x[2] : y == x[0] ? 1 : 0;
    return k == 0 ? shareOfFirst : k == 1 ? 1 - shareOfFirst : 0;
  }

  private static double signOf(double x) {
    return Math.copySign(1, x);
  }

  private static void declarePassive() {
    Consumer<Declaration> passive = Declaration::setPassive;
    declare(MATH, "floor ceil rint round signum ulp getExponent", passive);
    declare(BOXES, "isNaN isInfinite isFinite compare", passive);
    declare(
        Models.class.getName(),
        "valueAlone compareStep compareFactor compareFraction bitsOf largerBits arraysIn",
        passive);
    declare(
        Models.class.getName(),
        "ask boundIfAsked unitOfResidue unitOfRounding unitOfRotation unitOfSquare errorOfFactor",
        passive);
    declare(Models.class.getName(), "rankOfChosen shareOfRank", passive);
    declare(Sides.class.getName(), "afterOrdering afterRounding", passive);
    declare(KeptKeys.class.getName(), "equalTo checkTexts checkText checkHash", passive);
    declare("java.util.Arrays", "equals compare mismatch binarySearch toString", passive);
    declare(COMMONS + "MathUtils", "equals", passive);
    declare(
        COMMONS + "Precision",
        "equals equalsIncludingNaN equalsWithRelativeTolerance compareTo round",
        passive);

    // Each of these must have the effect PRINTS_NUMBERS, or its text could be parsed unseen.
    declare(BOXES, "toString toHexString", passive);
    declare("java.lang.String", "valueOf", passive);
    declare("java.lang.StringBuilder java.lang.StringBuffer", "append insert", passive);
    declare("java.lang.invoke.StringConcatFactory", "makeConcat makeConcatWithConstants", passive);
    declare("java.io.PrintStream java.io.PrintWriter", "print println", passive);
    declare("java.text.NumberFormat java.text.DecimalFormat", "format", passive);
  }

  private static void declareHashes() {
    Consumer<Declaration> showsBits = Declaration::setShowsBits;
    declare(BOXES + " java.util.Arrays", "hashCode", showsBits);
    declare(COMMONS + "MathUtils", "hash", showsBits);
    declare(
        Models.class.getName(),
        "doubleToLongBits doubleToRawLongBits floatToIntBits floatToRawIntBits",
        showsBits);
  }

  private static void math(String methods, DerivativeRule rule) {
    rule(MATH, methods, rule);
  }

  private static void rule(String classes, String methods, DerivativeRule rule) {
    declare(classes, methods, declaration -> declaration.setRule(rule));
  }

  private static void declare(String classes, String methods, Consumer<Declaration> what) {
    for (String className : classes.split(" ")) {
      for (String method : methods.split(" ")) what.accept(Declaration.of(className, method));
    }
  }
}

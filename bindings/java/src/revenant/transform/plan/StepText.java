package revenant.transform.plan;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.objectweb.asm.Type;
import revenant.RevenantException;
import revenant.detail.Tilt.Part;
import revenant.transform.Code;
import revenant.transform.analyse.Cell;
import revenant.transform.analyse.Expression;
import revenant.transform.analyse.Expression.Factor;
import revenant.transform.analyse.Expression.Term;
import revenant.transform.analyse.Flow.Assignment;
import revenant.transform.analyse.Value;
import revenant.transform.plan.Step.Saved;

/**
 * A step as a string of words, which is all that the user's class holds of it. Each value and each
 * lookup is spelt out where it first appears, and after that it is a number.
 */
public final class StepText {
  /** Change it whenever classes that were transformed ahead of time would no longer work. */
  private static final String VERSION = "2";

  private StepText() {}

  public static String write(Step step) {
    var writer = new Writer();
    writer.word(VERSION).word(step.frameSize()).word(step.isBatched());
    writer.list(step.assignments(), writer::assignment);
    writer.list(step.inputs(), writer::source);
    writer.list(step.remembered(), writer::saved);
    writer.list(step.pushed(), writer::saved);
    return writer.text.toString();
  }

  /** Its values have no producers, and its fields have numbers in place of getters. */
  public static Step read(String text) {
    var reader = new Reader(List.of(text.split(" ")).iterator(), new ArrayList<>());
    if (!reader.words.next().equals(VERSION)) {
      throw new RevenantException(
          "this class was transformed by another revenant.jar: transform the original again");
    }
    int frameSize = reader.number();
    return Step.of(
        frameSize,
        Boolean.parseBoolean(reader.words.next()),
        reader.list(reader::assignment),
        reader.list(reader::value),
        reader.list(reader::saved),
        reader.list(reader::saved));
  }

  private static final class Writer {
    final StringBuilder text = new StringBuilder();
    private final Map<Object, Integer> known = new HashMap<>();

    Writer word(Object word) {
      text.append(word).append(' ');
      return this;
    }

    <T> void list(List<T> items, Consumer<T> write) {
      word(items.size());
      items.forEach(write);
    }

    void assignment(Assignment assignment) {
      cell(assignment.target());
      list(assignment.source().terms(), this::term);
    }

    void saved(Saved saved) {
      source(saved.source());
      word(saved.type()).word(saved.neededBy());
    }

    /** A value, a lookup or null. */
    void source(Object source) {
      if (source == null || source instanceof Cell.Frame) {
        word(source);
      } else if (known.containsKey(source)) {
        word(known.get(source));
      } else {
        spell(source);
        known.put(source, known.size());
      }
    }

    private void spell(Object source) {
      if (source instanceof Cell.Elements elements) {
        word("elements").source(elements.holder());
      } else if (source instanceof Cell.Fields fields) {
        word("fields").source(fields.holder());
      } else if (source instanceof Value value) {
        spellValue(value);
      } else {
        word("newborn");
      }
    }

    private void spellValue(Value value) {
      if (value.constant != null) {
        word(value.type.equals(Type.INT_TYPE) ? "int" : "double");
        word(value.constant.doubleValue());
      } else if (value.sum != null) {
        word("sum").word(value.sum.opcode()).source(value.sum.left());
        source(value.sum.right());
      } else {
        word(value.type.getDescriptor().charAt(0));
      }
    }

    private void term(Term term) {
      cell(term.operand());
      word(term.negated() ? "-" : "+");
      list(term.factors(), this::factor);
    }

    private void factor(Factor factor) {
      word(factor.divides() ? "/" : "*").word(factor.part().ordinal()).source(factor.value());
    }

    private void cell(Cell cell) {
      source(cell.lookup());
      word(cell.offset()).source(cell.index());
    }
  }

  private record Reader(Iterator<String> words, List<Object> known) {
    int number() {
      return Integer.parseInt(words.next());
    }

    <T> List<T> list(Supplier<T> read) {
      var items = new ArrayList<T>();
      for (int count = number(); count > 0; --count) items.add(read.get());
      return items;
    }

    Assignment assignment() {
      return new Assignment(cell(), new Expression(list(this::term)));
    }

    Saved saved() {
      return new Saved(source(), Type.getType(words.next()), number());
    }

    Value value() {
      return (Value) source();
    }

    private Object source() {
      String word = words.next();
      if (Character.isDigit(word.charAt(0))) return known.get(Integer.parseInt(word));
      if (word.equals("null")) return null;
      if (word.equals("OWN") || word.equals("CALLEE")) return Cell.Frame.valueOf(word);
      Object source =
          switch (word) {
            case "elements" -> new Cell.Elements(value());
            case "fields" -> new Cell.Fields(value(), known.size());
            case "newborn" -> new Cell.Newborn();
            case "int" -> new Value((int) Double.parseDouble(words.next()), Type.INT_TYPE);
            case "double" -> new Value(Double.parseDouble(words.next()), Type.DOUBLE_TYPE);
            case "sum" ->
                new Value(null, Type.INT_TYPE, false, new Value.Sum(number(), value(), value()));
            case "L" -> new Value(null, Code.OBJECT_TYPE, false, null);
            default -> new Value(null, Type.getType(word), false, null);
          };
      known.add(source);
      return source;
    }

    private Term term() {
      return new Term(cell(), words.next().equals("-"), list(this::factor));
    }

    private Factor factor() {
      boolean divides = words.next().equals("/");
      Part part = Part.values()[number()];
      return new Factor(value(), divides, part);
    }

    private Cell cell() {
      return new Cell((Cell.Lookup) source(), number(), value());
    }
  }
}

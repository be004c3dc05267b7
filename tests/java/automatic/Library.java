package automatic;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Functions to be used in a copy that is not transformed. */
public enum Library implements UnaryOperator<Object>, Consumer<Object> {
  DOUBLES,
  PARSES,
  PARSES_FILE,
  PARSES_KEPT,
  RUNS_ONCE;

  private Object kept;

  @Override
  public void accept(Object given) {
    kept = given;
  }

  @Override
  public Object apply(Object given) {
    return switch (this) {
      case DOUBLES -> 2 * (Double) given;
      case PARSES -> Double.valueOf((String) given);
      case PARSES_FILE -> Double.valueOf(read((Path) given));
      case PARSES_KEPT -> Double.valueOf((String) kept);
      case RUNS_ONCE -> (Runnable) () -> answerIfAsked((Mail) given);
    };
  }

  private static void answerIfAsked(Mail mail) {
    if (mail.isAsked) mail.answer = 2 * mail.array[0];
  }

  private static String read(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }
}

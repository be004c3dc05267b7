package revenant.detail;

import java.io.StreamTokenizer;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.TreeSet;
import revenant.transform.Coverage;

/**
 * The active numbers of one run that have been turned into text, on any thread. Text is not
 * followed, so a number that another thread parses is matched against them by value.
 */
final class Printed {
  private static final int MOST_NUMBERS = 100_000;
  private static final int MOST_OLDER_TEXTS = 64;
  private static final double SIX_DIGITS = 5.1e-6;

  /** Without signs, which a parser may read apart, or take from a dash before the number. */
  private final TreeSet<Double> sizes = new TreeSet<>();
  /** Strings that the run parsed before anything was printed, and so hold none of its numbers. */
  private final String[] olderTexts = new String[MOST_OLDER_TEXTS];

  /** For a number that another thread has read, and that only may have come from the text. */
  final Doubt doubt = new Doubt();

  private int nextText;
  private volatile boolean any;
  private volatile boolean matchesAll;
  private volatile boolean hasEscaped;

  boolean any() {
    return any;
  }

  /** Whether the numbers are not all known, so that there is no use in adding more. */
  boolean matchesAll() {
    return matchesAll;
  }

  /** Whether code without twins may have some of the text. Another thread may have written it. */
  boolean hasEscaped() {
    return any && (hasEscaped || doubt.hasSynchronised());
  }

  void noteEscape() {
    if (!hasEscaped) hasEscaped = true;
  }

  void noteSynchronisation() {
    if (any) doubt.noteSynchronisation();
  }

  synchronized void clear() {
    sizes.clear();
    Arrays.fill(olderTexts, null);
    any = matchesAll = hasEscaped = false;
    doubt.clear();
  }

  synchronized void add(double number) {
    any = true;
    if (matchesAll || !Double.isFinite(number)) return;
    sizes.add(Math.abs(number));
    if (sizes.size() > MOST_NUMBERS) matchesAll = true;
  }

  /** The active numbers of an array, a box or an object. Null stands for unknown ones. */
  void addWithin(Object holder) {
    any = true;
    if (Memory.isBox(holder)) {
      add(((Number) holder).doubleValue());
    } else if (Memory.holdsNumbers(holder)) {
      Chunk chunk = IdentityTable.chunkOf(holder);
      for (int k = 0; k < Array.getLength(holder) && !matchesAll; ++k) {
        if (Memory.activeIn(chunk, k, 1) != null) add(Array.getDouble(holder, k));
      }
    } else {
      List<Layout> layouts = holder == null ? null : Layout.allOf(holder);
      if (layouts == null || !layouts.stream().allMatch(at -> at.readActive(holder, this::add))) {
        matchesAll = true;
      }
    }
  }

  /** Call on the run's thread. It needs no lock: other threads look only after an add. */
  void noteParsed(Object source) {
    if (any || !(source instanceof String text)) return;
    olderTexts[nextText] = text;
    nextText = (nextText + 1) % MOST_OLDER_TEXTS;
  }

  /**
   * Whether what a parser made from the source may be one of the numbers or, at any scale, one of
   * them times a power of ten.
   */
  boolean mayHaveGiven(Object parsed, Object source, boolean atAnyScale) {
    if (parsed instanceof Object[] parts) {
      return Arrays.stream(parts).anyMatch(part -> mayHaveGiven(part, source, atAnyScale));
    }
    if (parsed instanceof StreamTokenizer tokens) {
      return tokens.ttype == StreamTokenizer.TT_NUMBER && matches(tokens.nval, source, atAnyScale);
    }
    // A number of the user's own class came from a parser of the user's, which is checked itself.
    return parsed instanceof Number number
        && (number instanceof BigDecimal || Coverage.isJdk(number.getClass()))
        && matches(number.doubleValue(), source, atAnyScale);
  }

  private synchronized boolean matches(double parsed, Object source, boolean atAnyScale) {
    double size = Math.abs(parsed);
    // How far away the original may lie, if six digits or six decimals were printed.
    double rounding = Math.max(SIX_DIGITS * size, Math.min(5.1e-7, size / 2));
    if (!matchesAll && !(atAnyScale ? hasDigitsOf(size) : hasNear(size, rounding))) return false;
    // Only the very same string will do: an equal one may have been printed since.
    return source == null || Arrays.stream(olderTexts).noneMatch(text -> text == source);
  }

  private boolean hasDigitsOf(double size) {
    Double least = sizes.ceiling(Double.MIN_NORMAL);
    if (least == null || size < Double.MIN_NORMAL || !Double.isFinite(size)) return false;
    double scaled = size;
    while (scaled > least) scaled /= 10;
    for (; scaled / 10 < sizes.last(); scaled *= 10) {
      if (hasNear(scaled, SIX_DIGITS * scaled)) return true;
    }
    return false;
  }

  private boolean hasNear(double size, double distance) {
    Double next = sizes.ceiling(size - distance);
    return next != null && next <= size + distance;
  }
}

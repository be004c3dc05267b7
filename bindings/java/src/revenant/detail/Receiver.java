package revenant.detail;

import java.io.DataOutput;
import java.io.Flushable;
import java.io.StringWriter;
import java.lang.reflect.Proxy;
import java.nio.channels.Channel;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import revenant.transform.Coverage;

/**
 * What a call on an object of one class may have the JDK do, whatever type the call names.
 *
 * @param synchronises pass objects to other threads, or take them
 * @param wraps call a function that it was given earlier
 * @param writes send text out of the heap
 */
record Receiver(boolean synchronises, boolean wraps, boolean writes) {
  private static final Pattern THREAD_SAFE =
      Pattern.compile(
          "java\\.util\\.(concurrent\\.(?!ThreadLocalRandom|TimeUnit).*|Vector|Hashtable|Timer"
              + "|Collections\\$(Synchronized|Checked|SetFromMap|AsLIFO).*)|java\\.lang\\.Thread");

  private static final ClassValue<Receiver> OF_CLASS =
      new ClassValue<>() {
        @Override
        protected Receiver computeValue(Class<?> type) {
          boolean isLambdaOfJdk = type.isHidden() && Coverage.isJdk(type);
          return new Receiver(
              isThreadSafe(type),
              isLambdaOfJdk || isAny(type, Proxy.class, Future.class, Thread.class),
              isAny(type, Flushable.class, DataOutput.class, Channel.class)
                  && type != StringWriter.class);
        }
      };

  static Receiver of(Object object) {
    return OF_CLASS.get(object.getClass());
  }

  boolean isPlain() {
    return !synchronises && !wraps && !writes;
  }

  private static boolean isThreadSafe(Class<?> type) {
    return type != null
        && (THREAD_SAFE.matcher(type.getName()).matches() || isThreadSafe(type.getSuperclass()));
  }

  private static boolean isAny(Class<?> type, Class<?>... kinds) {
    for (Class<?> kind : kinds) {
      if (kind.isAssignableFrom(type)) return true;
    }
    return false;
  }
}

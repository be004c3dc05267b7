package automatic;

import java.util.Collections;
import java.util.LinkedList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Makes a task that keeps moving its mail between its own hands and the middle of a long list. */
public enum Juggler implements Function<Mail, Runnable> {
  INSTANCE;

  @Override
  public Runnable apply(Mail mail) {
    Object[] near = {mail};
    Object[] far = {null};
    var places = new LinkedList<Object[]>(Collections.nCopies(5000, null));
    places.set(2500, far);
    return () -> {
      while (!answers(near, places.get(2500))) LockSupport.parkNanos(100_000);
    };
  }

  private static boolean answers(Object[] near, Object[] far) {
    var mail = (Mail) (near[0] == null ? far[0] : near[0]);
    far[0] = near[0];
    near[0] = far[0] == null ? mail : null;
    mail.isReady = true;
    if (mail.isAsked) mail.answer = 2 * mail.array[0];
    return mail.answer != null;
  }
}

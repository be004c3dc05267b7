package automatic;

import java.util.LinkedList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Makes a task that keeps moving its mail from one end of a long list to the other. */
public enum Juggler implements Function<Mail, Runnable> {
  INSTANCE;

  @Override
  public Runnable apply(Mail mail) {
    var places = new LinkedList<Object>();
    Object[] near = {mail};
    Object[] far = {null};
    for (int k = 0; k < 5000; ++k) places.add(k == 2500 ? far : null);
    return () -> {
      while (!places.isEmpty() && !answers(near, (Object[]) places.get(2500))) {
        LockSupport.parkNanos(100_000);
      }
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

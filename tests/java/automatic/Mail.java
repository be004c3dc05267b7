package automatic;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** What a run shares with a thread that is not transformed. */
public final class Mail {
  public interface Server {
    void serve(Mail mail) throws Exception;
  }

  public static final class Slot extends AtomicReference<Object> {
    private static final long serialVersionUID = 1;
  }

  public static volatile Object posted;

  public final BlockingQueue<Object> requests = new LinkedBlockingQueue<>();
  public final BlockingQueue<Object> replies = new LinkedBlockingQueue<>();
  public final List<Object> list = Collections.synchronizedList(new ArrayList<>());
  public final Slot slot = new Slot();
  public final Lock lock = new ReentrantLock();
  public final double[] array = new double[1];
  public Object guarded;
  public Path file;

  public volatile CompletableFuture<Object> next;
  public volatile Object object;
  public volatile double number;
  public volatile boolean isReady;
  public volatile boolean isAsked;
  public volatile Double answer;

  public synchronized void guard(Object value) {
    guarded = value;
  }

  public synchronized void guardAndThrow(Object value) throws TimeoutException {
    guarded = value;
    throw new TimeoutException();
  }

  public void post(Object value) {
    object = value;
  }

  public void setNumber(double value) {
    number = value;
  }

  double awaitAnswer() {
    while (answer == null) Thread.yield();
    return answer;
  }
}

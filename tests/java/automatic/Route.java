package automatic;

import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** Ways for a number to reach a thread that doubles it. The run sends, and a copy serves. */
public enum Route implements Mail.Server {
  QUEUE,
  TEXT_IN_A_QUEUE,
  ADD_ALL,
  SYNCHRONIZED_LIST,
  ATOMIC_SUBCLASS,
  VOLATILE_OBJECT,
  VOLATILE_NUMBER,
  VOLATILE_STATIC,
  VOLATILE_FLAG,
  MONITOR,
  MONITOR_WAIT,
  SYNCHRONIZED_METHOD,
  THROWING_BLOCK,
  THROWING_METHOD,
  LOCK,
  FUTURE_OF_THE_THREAD,
  TEXT_IN_A_FILE;

  void send(Mail mail, double number) throws Exception {
    switch (this) {
      case QUEUE -> mail.requests.put(number);
      case TEXT_IN_A_QUEUE -> mail.requests.put("" + number);
      case ADD_ALL -> Collections.addAll(mail.requests, number);
      case SYNCHRONIZED_LIST -> mail.list.add(number);
      case ATOMIC_SUBCLASS -> mail.slot.set(number);
      case VOLATILE_OBJECT -> mail.post(number);
      case VOLATILE_NUMBER -> mail.number = number;
      case VOLATILE_STATIC -> Mail.posted = number;
      case VOLATILE_FLAG -> {
        mail.array[0] = number;
        mail.isAsked = true;
      }
      case MONITOR, MONITOR_WAIT -> {
        synchronized (mail) {
          mail.guarded = number;
          while (this == MONITOR_WAIT && mail.guarded != null) mail.wait(1);
        }
      }
      case SYNCHRONIZED_METHOD -> mail.guard(number);
      case THROWING_BLOCK, THROWING_METHOD -> {
        try {
          if (this == THROWING_METHOD) mail.guardAndThrow(number);
          synchronized (mail) {
            mail.guarded = number;
            throw new TimeoutException();
          }
        } catch (TimeoutException expected) {
          return;
        }
      }
      case LOCK -> {
        mail.lock.lock();
        mail.guarded = number;
        mail.lock.unlock();
      }
      case FUTURE_OF_THE_THREAD -> {
        mail.isAsked = true;
        while (mail.next == null) Thread.yield();
        mail.next.complete(number);
      }
      case TEXT_IN_A_FILE -> {
        var draft = Files.writeString(mail.file.resolveSibling("draft"), "" + number);
        Files.move(draft, mail.file, StandardCopyOption.ATOMIC_MOVE);
      }
    }
  }

  @Override
  public void serve(Mail mail) throws Exception {
    mail.isReady = true;
    mail.answer = 2 * Double.parseDouble(poll(() -> receive(mail)).toString());
  }

  private Object receive(Mail mail) throws Exception {
    return switch (this) {
      case QUEUE, TEXT_IN_A_QUEUE, ADD_ALL -> mail.requests.take();
      case SYNCHRONIZED_LIST -> mail.list.isEmpty() ? null : mail.list.remove(0);
      case ATOMIC_SUBCLASS -> mail.slot.getAndSet(null);
      case VOLATILE_OBJECT -> mail.object;
      case VOLATILE_NUMBER -> mail.number == 0 ? null : mail.number;
      case VOLATILE_STATIC -> Mail.posted;
      case VOLATILE_FLAG -> mail.isAsked ? mail.array[0] : null;
      case MONITOR, MONITOR_WAIT, SYNCHRONIZED_METHOD, THROWING_BLOCK, THROWING_METHOD -> {
        synchronized (mail) {
          yield takeGuarded(mail);
        }
      }
      case LOCK -> {
        mail.lock.lock();
        Object taken = takeGuarded(mail);
        mail.lock.unlock();
        yield taken;
      }
      case FUTURE_OF_THE_THREAD ->
          mail.isAsked ? (mail.next = new CompletableFuture<>()).get() : null;
      case TEXT_IN_A_FILE -> Files.exists(mail.file) ? Files.readString(mail.file) : null;
    };
  }

  private static Object takeGuarded(Mail mail) {
    Object taken = mail.guarded;
    mail.guarded = null;
    return taken;
  }

  private static Object poll(Callable<Object> source) throws Exception {
    Object taken;
    while ((taken = source.call()) == null) Thread.sleep(1);
    return taken;
  }
}

package automatic;

import static automatic.Oracle.POINT;
import static automatic.Oracle.assertAccepted;
import static automatic.Oracle.assertRefused;
import static automatic.Oracle.assertSlopeOnce;
import static java.lang.invoke.MethodType.genericMethodType;
import static java.lang.invoke.MethodType.methodType;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Threads whose code is not transformed, and which the run never calls. */
@Tag("unseen")
class UnseenThreadTest {
  private final ScheduledExecutorService pool = Executors.newScheduledThreadPool(2);
  private Path folder;

  @BeforeEach
  void open(@TempDir Path folder) {
    this.folder = folder;
  }

  @AfterEach
  void close() throws InterruptedException {
    stop(pool);
  }

  private static void stop(ExecutorService threads) throws InterruptedException {
    threads.shutdownNow();
    threads.awaitTermination(1, TimeUnit.MINUTES);
  }

  /** Only the thread's own frames lead to the mail. */
  private Mail servedBy(Route route, String file) {
    var mail = new Mail();
    mail.file = folder.resolve(file);
    Mail.posted = null;
    pool.submit(serving(route, mail));
    while (!mail.isReady) Thread.yield();
    return mail;
  }

  private static Callable<Object> serving(Route route, Mail mail) {
    Mail.Server server = Untransformed.copyOf(route, Mail.Server.class);
    return () -> {
      server.serve(mail);
      return null;
    };
  }

  private static double ask(Route route, Mail mail, double number) throws Exception {
    route.send(mail, number);
    return mail.awaitAnswer();
  }

  private static void assertTaken(Oracle.Body body) {
    String message = Oracle.refusal(body);
    assertTrue(message.matches(".*[.]java:\\d+\\): another thread.*not transformed.*"), message);
  }

  @SuppressWarnings("unchecked")
  private static Runnable answering(Mail mail) {
    return (Runnable) Untransformed.copyOf(Library.RUNS_ONCE, Function.class).apply(mail);
  }

  @ParameterizedTest
  @EnumSource
  void everyRoute(Route route) {
    Mail mail = servedBy(route, "active");
    assertTaken(x -> ask(route, mail, x[0]));
    Mail other = servedBy(route, "passive");
    assertSlopeOnce(5, x -> x[0] * ask(route, other, 2.5));
  }

  @Test
  void aThreadThatRunsOnlyTheJdksCode() throws Exception {
    var mail = new Mail();
    var lookup = MethodHandles.publicLookup();
    var take = lookup.bind(mail.requests, "take", methodType(Object.class));
    var sine = lookup.findStatic(Math.class, "sin", methodType(double.class, double.class));
    var answer = MethodHandles.filterReturnValue(take, sine.asType(genericMethodType(1)));
    Callable<?> work = MethodHandleProxies.asInterfaceInstance(Callable.class, answer);
    Future<?> result = pool.submit(work);
    assertTaken(
        x -> {
          mail.requests.put(x[0]);
          return (Double) result.get();
        });
  }

  @Test
  void aTaskThatIsScheduledOnAnIdlePool() {
    var mail = new Mail();
    pool.scheduleWithFixedDelay(answering(mail), 200, 200, TimeUnit.MILLISECONDS);
    assertTaken(x -> ask(Route.VOLATILE_FLAG, mail, x[0]));
  }

  @RepeatedTest(8)
  void aTaskThatKeepsMovingBetweenItsQueueAndThreads() {
    var mail = new Mail();
    pool.scheduleWithFixedDelay(answering(mail), 0, 50, TimeUnit.MICROSECONDS);
    assertTaken(x -> ask(Route.VOLATILE_FLAG, mail, x[0]));
  }

  @RepeatedTest(8)
  @SuppressWarnings("unchecked")
  void aThreadThatMovesObjectsDuringTheSearch() {
    var mail = new Mail();
    pool.submit((Runnable) Untransformed.copyOf(Juggler.INSTANCE, Function.class).apply(mail));
    while (!mail.isReady) Thread.yield();
    assertTaken(x -> ask(Route.VOLATILE_FLAG, mail, x[0]));
  }

  @Test
  void aThreadThatWasMadeBeforeTheRun() {
    var mail = new Mail();
    var thread = new Thread(answering(mail));
    assertRefused(
        "Thread.start can reach",
        x -> {
          Route.VOLATILE_FLAG.send(mail, x[0]);
          thread.start();
          return mail.awaitAnswer();
        });
  }

  @Test
  void aThreadThatLeavesItsTwinsDuringTheRun() {
    var mail = new Mail();
    Callable<Object> serving = serving(Route.QUEUE, mail);
    assertTaken(
        x -> {
          new Thread(new FutureTask<>(serving)).start();
          while (!mail.isReady) Thread.yield();
          return ask(Route.QUEUE, mail, x[0]);
        });
  }

  @Test
  void aTaskThatAnotherThreadSubmitsAfterTheHandOver() {
    var mail = new Mail();
    Runnable task = answering(mail);
    Runnable submit = () -> pool.execute(task);
    pool.submit(
        () -> {
          while (!mail.isAsked) Thread.yield();
          submit.run();
        });
    assertRefused("another thread", x -> ask(Route.VOLATILE_FLAG, mail, x[0]));
  }

  @Test
  void aTransformedThreadThatPassesTheValueOn() {
    Mail mail = servedBy(Route.QUEUE, "none");
    var relay = new Mail();
    pool.submit(
        () -> {
          relay.isReady = true;
          mail.requests.put(relay.requests.take());
          return relay.replies.add(mail.awaitAnswer());
        });
    while (!relay.isReady) Thread.yield();
    assertTaken(
        x -> {
          relay.requests.put(x[0]);
          return (Double) relay.replies.take();
        });
  }

  @Test
  void aBusyThreadThatSharesNothingWithTheRun() {
    servedBy(Route.VOLATILE_OBJECT, "none");
    assertAccepted(
        x -> {
          var own = new Mail();
          var cache = new ConcurrentHashMap<Integer, Double>();
          for (int k = 0; k < 1000; ++k) {
            cache.put(k, own.number = k * x[0]);
            own.guard("" + x[1]);
            own.requests.put(x[2]);
          }
          Thread.sleep(5);
          return cache.get(3) * own.number * (Double) own.requests.take();
        });
  }

  private static final ConcurrentHashMap<Integer, Double> TABLE = new ConcurrentHashMap<>();
  private static volatile boolean isCancelled;

  @Test
  void aBusyThreadAndStaticsThatAreOnlyRead() {
    servedBy(Route.VOLATILE_OBJECT, "none");
    TABLE.put(0, 2.0);
    assertAccepted(
        x -> {
          double sum = 0;
          for (int k = 0; k < 1000 && !isCancelled; ++k) {
            if (!Thread.currentThread().isInterrupted()) sum += TABLE.get(0) * x[0];
          }
          Thread.sleep(5);
          return sum;
        });
  }

  @Test
  void aThreadThatSleepsThroughTheRun() throws InterruptedException {
    Mail mail = servedBy(Route.QUEUE, "none");
    Thread.sleep(300);
    assertAccepted(
        x -> {
          for (int k = 0; k < 100_000; ++k) mail.number = x[0] * x[1];
          return mail.number;
        });
  }

  @Test
  void aThreadThatOnlyLogs() {
    Mail mail = servedBy(Route.TEXT_IN_A_QUEUE, "none");
    assertSlopeOnce(
        2 * POINT[0],
        x -> {
          mail.requests.put("" + x[0]);
          Thread.sleep(20);
          return x[0] * x[0];
        });
  }
}

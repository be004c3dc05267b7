package automatic;

import static automatic.Oracle.assertRefused;
import static automatic.Oracle.check;
import static automatic.Oracle.expect;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.geom.Path2D;
import java.awt.geom.PathIterator;
import java.io.IOException;
import java.lang.invoke.CallSite;
import java.lang.invoke.ConstantCallSite;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import revenant.Revenant;

/** Code that has no twins, and finds an active value by some way other than its arguments. */
@Tag("unseen")
class UnseenCodeTest {
  static {
    System.loadLibrary("java_test_keeper");
  }

  enum Access {
    REGION,
    ELEMENTS,
    CRITICAL,
    WRITE,
    FIELD,
    STATIC,
    BOX
  }

  static final class State {
    static float shared;
    final double[] array = new double[1];
    double value;
    Double box;

    double set(double number) {
      shared = (float) number;
      return box = array[0] = value = number;
    }
  }

  private static native void keep(Object object);

  private static native double useKept(int access);

  enum Call {
    COPY,
    CLONE,
    PRINT,
    PRINT_LIST,
    WRAP,
    CONSTRUCT,
    READ_TEXT,
    READ_TEXT_CRITICALLY,
    PARSE_TEXT,
    APPLY
  }

  /** Its only number is in the first element of what is kept. */
  private static native double callWithKept(int call);

  private static native int countKept();

  private static native void runKept();

  enum Reply {
    FIELD,
    CALL,
    BUFFER
  }

  /** Starts a thread that waits for the file, parses it, and replies through the mail. */
  private static native void watchFile(String path, int reply, Mail mail, ByteBuffer buffer);

  private static double askByFile(Reply reply, Path file, double number) throws IOException {
    var mail = new Mail();
    var buffer = ByteBuffer.allocateDirect(Double.BYTES).order(ByteOrder.nativeOrder());
    watchFile(file.toString(), reply.ordinal(), mail, buffer);
    Files.move(Files.writeString(file.resolveSibling("draft"), "" + number), file);
    while (!mail.isReady) Thread.yield();
    return reply == Reply.BUFFER ? buffer.getDouble(0) : mail.number;
  }

  @ParameterizedTest
  @EnumSource
  void aNativeThreadThatReadsAFile(Reply reply, @TempDir Path folder) {
    String message = Oracle.refusal(x -> askByFile(reply, folder.resolve("active"), x[0]));
    assertTrue(message.matches(".*native code.* text.*"), message);
    Oracle.assertSlopeOnce(2.5, x -> x[0] * askByFile(reply, folder.resolve("passive"), 2.5));
  }

  private static double store(Call call, double number, double[] array, Object[] kept) {
    array[0] = number;
    kept[0] =
        switch (call) {
          case PRINT_LIST, CONSTRUCT -> List.of(number);
          case READ_TEXT, READ_TEXT_CRITICALLY, PARSE_TEXT -> "" + number;
          case APPLY -> number;
          default -> array;
        };
    return number;
  }

  @ParameterizedTest
  @EnumSource
  void aNativeLibraryThatHasJavaReadItsNumbers(Call call) {
    var array = new double[1];
    Object[] kept = {null, Untransformed.copyOf(Library.DOUBLES, Function.class)};
    keep(kept);
    int how = call.ordinal();
    assertRefused("callWithKept", x -> store(call, x[0], array, kept) * callWithKept(how));
    check(x -> x[0] * store(call, 3, array, kept) * callWithKept(how));
  }

  @Test
  void aNativeLibraryThatCallsTwinsOrOnlyCounts() {
    var state = new State();
    keep((Runnable) () -> state.value *= state.value);
    check(
        x -> {
          state.value = x[0];
          runKept();
          return state.value;
        });
    var list = new ArrayList<Double>(List.of(0.0, 1.0));
    keep(list);
    check(
        x -> {
          list.set(0, x[0]);
          return countKept() * list.get(0);
        });
  }

  private static double peek() {
    return useKept(Access.REGION.ordinal());
  }

  @ParameterizedTest
  @EnumSource
  void aNativeLibraryThatKeptAReference(Access access) {
    var state = new State();
    keep(access.compareTo(Access.FIELD) < 0 ? state.array : state);
    int how = access.ordinal();
    assertRefused("UnseenCodeTest.useKept uses", x -> state.set(x[0]) * useKept(how));
    assertRefused("useKept uses", x -> state.set(x[0]) * elsewhere(() -> useKept(how)));
    check(x -> x[0] * state.set(3) * useKept(how));
  }

  @Test
  void nativeCodeThatLeavesActiveValuesAloneOrIsPassive() {
    var state = new State();
    keep(new double[] {5});
    expect(x -> state.set(x[0]) * useKept(0), Oracle.POINT, 5, 0, 0);
    keep(state.array);
    Revenant.passive(UnseenCodeTest.class, "peek");
    expect(x -> state.set(x[0]) * peek(), Oracle.POINT, Oracle.POINT[0], 0, 0);
  }

  private static double elsewhere(Callable<Double> work) throws Exception {
    var task = new FutureTask<>(work);
    new Thread(task).start();
    return task.get();
  }

  @Test
  void jdkObjectsOfAnyKindLeadToWhatTheyHold() throws Exception {
    var isNull = Objects.class.getMethod("isNull", Object.class);
    List<Function<Object, Object>> wrappers =
        List.of(
            WeakReference::new,
            CompletableFuture::completedFuture,
            held -> List.of(held).iterator(),
            held -> new AtomicReferenceArray<>(new Object[] {held}),
            held -> {
              var local = new ThreadLocal<>();
              local.set(held);
              return local;
            });
    for (var wrap : wrappers) {
      Oracle.assertAccepted(x -> (Boolean) isNull.invoke(null, wrap.apply(1.0)) ? 0 : x[0]);
      assertRefused("Method.invoke", x -> (Boolean) isNull.invoke(null, wrap.apply(x)) ? 0 : x[0]);
    }
  }

  @Test
  void aHandleThatWasBoundBeforeTheRun() throws Exception {
    var state = new State();
    var field = MethodHandles.lookup().findGetter(State.class, "value", double.class).bindTo(state);
    assertRefused("invokeExact", x -> (state.value = x[0]) * (double) field.invokeExact());
    Oracle.assertAccepted(x -> x[0] * (double) field.invokeExact());
  }

  @Test
  void reflectionThatStoresAnInteger() throws Exception {
    var state = new State();
    var value = State.class.getDeclaredField("value");
    assertRefused(
        "Field.setInt",
        x -> {
          state.value = x[0];
          value.setInt(state, 1);
          return state.value;
        });
  }

  static CallSite linkSine(MethodHandles.Lookup caller, String name, MethodType type)
      throws ReflectiveOperationException {
    MethodType scalar = MethodType.methodType(double.class, double.class);
    return new ConstantCallSite(caller.findStatic(Math.class, "sin", scalar).asType(type));
  }

  /** As the compilers of dynamic languages write every call. */
  @Test
  void aDynamicCallWithItsOwnBootstrapMethod() throws Exception {
    MethodType bootstrap =
        MethodType.methodType(
            CallSite.class, MethodHandles.Lookup.class, String.class, MethodType.class);
    var link =
        new Handle(
            Opcodes.H_INVOKESTATIC,
            "automatic/UnseenCodeTest",
            "linkSine",
            bootstrap.toMethodDescriptorString(),
            false);
    String generic = MethodType.genericMethodType(1).toMethodDescriptorString();
    var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    String[] interfaces = {"java/util/function/Function"};
    writer.visit(Opcodes.V17, 0, "automatic/Dynamic", null, "java/lang/Object", interfaces);
    var code = writer.visitMethod(0, "<init>", "()V", null, null);
    code.visitVarInsn(Opcodes.ALOAD, 0);
    code.visitMethodInsn(Opcodes.INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
    code.visitInsn(Opcodes.RETURN);
    code.visitMaxs(0, 0);
    code = writer.visitMethod(Opcodes.ACC_PUBLIC, "apply", generic, null, null);
    code.visitVarInsn(Opcodes.ALOAD, 1);
    code.visitInvokeDynamicInsn("sine", generic, link);
    code.visitInsn(Opcodes.ARETURN);
    code.visitMaxs(0, 0);
    Class<?> dynamic = MethodHandles.lookup().defineClass(writer.toByteArray());
    @SuppressWarnings("unchecked")
    var sine = (Function<Double, Double>) dynamic.getDeclaredConstructor().newInstance();
    assertTrue(Oracle.refusal(x -> sine.apply(x[0])).contains("Dynamic.apply"));
    check(x -> x[0] * sine.apply(2.0));
  }

  @Test
  void reflectionOnAnotherThread() throws Exception {
    var state = new State();
    var shared = State.class.getDeclaredField("shared");
    assertRefused(
        "another thread", x -> state.set(x[0]) * elsewhere(() -> shared.getDouble(null)));

    var value = State.class.getDeclaredField("value");
    Worker worker =
        mail -> {
          mail.put(0.0);
          mail.take();
          mail.put(value.getDouble(state));
        };
    assertRefused("another thread", withWaiting(worker, state));
  }

  /** It says that it has begun, takes a message, and gives a number. */
  private interface Worker {
    void serve(SynchronousQueue<Object> mail) throws Exception;
  }

  private static Oracle.Body withWaiting(Worker worker, State state) throws Exception {
    var mail = new SynchronousQueue<Object>();
    Callable<Object> work =
        () -> {
          worker.serve(mail);
          return null;
        };
    new Thread(new FutureTask<>(work)).start();
    mail.take();
    return x -> {
      mail.put("" + state.set(x[0]));
      return (Double) mail.take();
    };
  }

  @Test
  void textThatCrossesThreads() throws Exception {
    assertRefused(
        "parses text",
        x -> {
          String text = "" + x[0];
          return elsewhere(() -> Double.parseDouble(text));
        });
    assertRefused(
        "parses text",
        x -> {
          List<Double> boxes = List.of(x[0]);
          String text = CompletableFuture.supplyAsync(boxes::toString).join();
          return Double.parseDouble(text.substring(1, 4));
        });
    Worker worker =
        mail -> {
          mail.put(0.0);
          mail.put(Double.parseDouble((String) mail.take()));
        };
    assertRefused("parses text", withWaiting(worker, new State()));
  }

  private record Segment(double end, int[] visited) implements PathIterator {
    @Override
    public int currentSegment(double[] coordinates) {
      coordinates[0] = end;
      return SEG_MOVETO;
    }

    @Override
    public int currentSegment(float[] coordinates) {
      throw new UnsupportedOperationException();
    }

    @Override
    public int getWindingRule() {
      return WIND_EVEN_ODD;
    }

    @Override
    public boolean isDone() {
      return visited[0] > 0;
    }

    @Override
    public void next() {
      ++visited[0];
    }
  }

  private static double endOfPath(double end) {
    var path = new Path2D.Double();
    path.append(new Segment(end, new int[1]), false);
    return path.getCurrentPoint().getX();
  }

  @Test
  void aCallbackThatFillsTheJdksArray() {
    assertRefused("Path2D$Double.append has kept", x -> endOfPath(x[0]));
    check(x -> x[0] * endOfPath(2));
  }

  private static void dropHolderOf(double number, CompletableFuture<Double> last, boolean cleans) {
    double[] array = {number};
    if (cleans) {
      Cleaner.create().register(new Object(), () -> last.complete(array[0]));
      return;
    }
    new Object() {
      @Override
      @SuppressWarnings("deprecation")
      protected void finalize() {
        last.complete(array[0]);
      }
    };
  }

  @Test
  void finalizersAndCleaners() {
    check(x -> x[0]);
    var older = Thread.getAllStackTraces().keySet();
    for (boolean cleans : new boolean[] {false, true}) {
      assertRefused(
          "another thread",
          x -> {
            var last = new CompletableFuture<Double>();
            dropHolderOf(x[0], last, cleans);
            while (!last.isDone()) System.gc();
            return last.get();
          });
    }
    // While it lives, a cleaner's thread counts against the runs of later tests.
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (older.contains(thread)) continue;
      while (thread.getName().startsWith("Cleaner-") && thread.isAlive()) System.gc();
    }
  }
}

package revenant.detail;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodHandles.Lookup;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoubleConsumer;
import org.objectweb.asm.Type;
import revenant.transform.Coverage;

/**
 * The fields that one class was given, for the numbers that it declares: either those of its
 * objects, or its statics. Each handle takes the object first, or null for statics.
 *
 * @param cells the names of those numbers, by offset
 */
public record Layout(
    Class<?> owner,
    List<String> cells,
    boolean isStatic,
    MethodHandle getChunk,
    MethodHandle getAddress,
    MethodHandle setChunk,
    MethodHandle setAddress) {
  /** No field's name can hold it. */
  public static final String SEPARATOR = ";";

  /** The added fields. They are private, so that they change no class's serialVersionUID. */
  public enum Added {
    /** The pseudo-address of the first cell. */
    ADDRESS,
    /** Keeps the chunk alive, and tells which run the pseudo-address belongs to. */
    CHUNK,
    /** A constant that lists the cells. */
    CELLS;

    public String fieldName(boolean isStatic) {
      return "revenant$" + (isStatic ? "STATIC_" : "") + name();
    }
  }

  private static final ClassValue<List<Layout>> OF_OBJECTS =
      new ClassValue<>() {
        @Override
        protected List<Layout> computeValue(Class<?> type) {
          var layouts = new ArrayList<Layout>();
          try {
            for (; type != null && !Coverage.isJdk(type); type = type.getSuperclass()) {
              Layout own = of(type, false, MethodHandles.lookup());
              if (own != null) layouts.add(own);
            }
          } catch (IllegalAccessException closedModule) {
            return null;
          }
          return layouts;
        }
      };

  /** One for each superclass that declares numbers. Null if one of them is in a closed package. */
  static List<Layout> allOf(Object object) {
    return OF_OBJECTS.get(object.getClass());
  }

  /** Null if the class declares no such numbers, or is not transformed. */
  static Layout of(Class<?> owner, boolean isStatic, Lookup caller) throws IllegalAccessException {
    boolean isLeftAlone =
        Coverage.isJdk(owner) || Coverage.isNeverTransformed(Type.getInternalName(owner));
    if (isLeftAlone && !Coverage.isStandIn(owner)) return null;
    Lookup inside = MethodHandles.privateLookupIn(owner, caller);
    try {
      MethodHandle cells =
          inside.findStaticGetter(owner, Added.CELLS.fieldName(isStatic), String.class);
      if (inside.revealDirect(cells).getDeclaringClass() != owner) return null;
      return new Layout(
          owner,
          List.of(((String) call(MethodHandles.dropArguments(cells, 0, Object.class), null))
              .split(SEPARATOR)),
          isStatic,
          access(inside, Added.CHUNK, isStatic, false),
          access(inside, Added.ADDRESS, isStatic, false),
          access(inside, Added.CHUNK, isStatic, true),
          access(inside, Added.ADDRESS, isStatic, true));
    } catch (NoSuchFieldException | IllegalAccessException noneOfItsOwn) {
      return null;
    }
  }

  boolean declares(Field field) {
    return field.getDeclaringClass() == owner && cells.contains(field.getName());
  }

  Chunk chunkOf(Object holder) {
    return (Chunk) call(getChunk, holder);
  }

  int offsetOf(Object holder) {
    return (int) (long) call(getAddress, holder);
  }

  /** The task that has made one of these numbers active, or null. */
  Task activeIn(Object holder) {
    return Memory.activeIn(chunkOf(holder), offsetOf(holder), cells.size());
  }

  /** Gives the action each of an object's active numbers. Says whether it could read them. */
  boolean readActive(Object holder, DoubleConsumer action) {
    try {
      for (int k = 0; k < cells.size(); ++k) {
        if (Memory.activeIn(chunkOf(holder), offsetOf(holder) + k, 1) == null) continue;
        Field field = owner.getDeclaredField(cells.get(k));
        field.setAccessible(true);
        action.accept(field.getDouble(holder));
      }
      return true;
    } catch (ReflectiveOperationException | LinkageError unreadable) {
      // Reflection loads the class of every field, and one may be missing.
      return false;
    }
  }

  /** For an object that no constructor placed in this run. Another run may be trying too. */
  void birth(Object holder, Task task) {
    long address = task.heap.place(cells.size());
    synchronized (Layout.class) {
      Memory.requireNoOtherRun(chunkOf(holder), task);
      set(holder, task.heap.shared, address);
    }
    if (isStatic) task.statics.add(this);
  }

  void set(Object holder, Chunk chunk, long address) {
    try {
      setAddress.invokeExact(holder, address);
      setChunk.invokeExact(holder, chunk);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private static Object call(MethodHandle getter, Object holder) {
    try {
      return getter.invoke(holder);
    } catch (Throwable thrown) {
      throw unchecked(thrown);
    }
  }

  private static RuntimeException unchecked(Throwable thrown) {
    if (thrown instanceof Error error) throw error;
    return thrown instanceof RuntimeException known
        ? known
        : new UndeclaredThrowableException(thrown);
  }

  private static MethodHandle access(Lookup inside, Added field, boolean isStatic, boolean writes)
      throws NoSuchFieldException, IllegalAccessException {
    Class<?> owner = inside.lookupClass();
    String name = field.fieldName(isStatic);
    Class<?> type = field == Added.CHUNK ? Chunk.class : long.class;
    if (isStatic) {
      MethodHandle access =
          writes
              ? inside.findStaticSetter(owner, name, type)
              : inside.findStaticGetter(owner, name, type);
      return MethodHandles.dropArguments(access, 0, Object.class);
    }
    MethodHandle access =
        writes ? inside.findSetter(owner, name, type) : inside.findGetter(owner, name, type);
    MethodType erased = access.type().changeParameterType(0, Object.class);
    return access.asType(erased);
  }
}

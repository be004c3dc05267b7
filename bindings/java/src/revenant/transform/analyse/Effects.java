package revenant.transform.analyse;

import static org.objectweb.asm.Opcodes.DALOAD;
import static org.objectweb.asm.Opcodes.DASTORE;
import static org.objectweb.asm.Opcodes.FALOAD;
import static org.objectweb.asm.Opcodes.FASTORE;
import static org.objectweb.asm.Opcodes.GETFIELD;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.MONITOREXIT;
import static org.objectweb.asm.Opcodes.NEW;
import static org.objectweb.asm.Opcodes.PUTSTATIC;

import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import revenant.transform.Coverage;
import revenant.transform.prepare.Lambdas;

/** The table of library effects, and the instructions and methods that may meet an active value. */
public record Effects(Hierarchy hierarchy) {
  /** Matches the descriptors of the functions that the JDK is given. */
  public static final String FUNCTION =
      "Ljava/(util/function/\\w*|util/stream/Collector|lang/Runnable|util/concurrent/Callable);";

  /**
   * Starts the names of the JDK's classes that this table does not describe one by one. Those may
   * do anything with a box or an array that they are given as an object.
   */
  public static final String UNFAMILIAR =
      "(?!java/(lang|util|io|nio|text|math|time)/|java/beans/PropertyChange"
          + "|java/security/AccessController|revenant/|\\[)";

  private static final String MAY_HIDE_NUMBERS =
      "Ljava/(lang/(Object|Number|Double|Float|Comparable)|io/Serializable|util/\\w*);";

  /** A call with none is given no number, and its own twin, if any, looks after the heap. */
  public enum Effect {
    /** It is offered the cells of its arguments. */
    FOLLOWED,
    /** The JDK moves numbers, and the method of that name in Models moves their cells. */
    MODELLED(
        "java/lang/System\\.arraycopy.*",
        "java/util/Arrays\\.(copyOf|copyOfRange|fill|sort)\\(\\[[DF].*",
        "\\[[DF]\\.clone.*",
        "revenant/detail/Models\\.(shortcut|ratio|convergence|step|search|allowed|cancellation).*",
        "java/lang/(Double|Float)\\.valueOf\\([DF].*"),
    /** It can read whatever its arguments lead to, unseen. */
    EXPOSING(
        "java/lang/reflect/(Field|Array)\\.(get(Double|Float)?|set(?!Accessible)\\w*)\\(.*",
        "java/lang/reflect/(Method\\.invoke|Constructor\\.newInstance).*",
        "java/lang/invoke/(MethodHandle\\.invoke|VarHandle\\.).*",
        "java/lang/invoke/MethodHandles\\.(constant|insertArguments).*",
        UNFAMILIAR + "[^(]*(?<!\\.equals)\\(.*" + MAY_HIDE_NUMBERS + ".*",
        "sun/misc/Unsafe\\..*",
        "java/io/ObjectOutput(Stream)?\\.write(Object|Unshared).*",
        "java/beans/(XMLEncoder\\.write|Expression\\.getValue|(Expression|Statement)\\.execute).*"),
    /** It can use static numbers too. */
    FINDS_STATICS("sun/misc/Unsafe\\.(get|put).*"),

    /** It is native, or its class was left untransformed. */
    HAS_NO_TWIN,
    /** Its receiver's class decides whether it is exposing. */
    DISPATCHED,
    /** The JDK is given a function, and may call it with anything. */
    CALLS_BACK("java/.*\\(.*" + FUNCTION + ".*\\).*"),

    /** It gives another thread work, or waits for one. */
    SHARES_WORK(
        "java/util/concurrent/(?!atomic/|Concurrent|CopyOnWrite|ThreadLocalRandom|TimeUnit"
            + "|locks/\\w*Lock\\b).*",
        "java/lang/(Thread\\.(<init>|start|join)|Object\\.(wait|notify|notifyAll))\\(.*",
        "java/util/.*\\.parallel(Stream)?\\(.*"),
    /** It synchronises on the first object that it is given. Receiver has the virtual calls. */
    SYNCHRONISES(
        "java/util/concurrent/(?!ThreadLocalRandom|TimeUnit|.*<init>).*",
        "java/lang/(Thread\\.(join|isAlive)|Object\\.wait)\\(.*",
        "java/lang/invoke/VarHandle\\..*",
        "java/util/Collections\\.addAll.*"),
    /** It writes a file, with no stream for Receiver to see. */
    WRITES_FILE("java/nio/file/Files\\.(write|copy).*"),
    /** It gives a logger text, which that may write to a file. */
    LOGS(
        "java/(util/logging/|lang/System\\$)Logger\\.(log\\w*|severe|warning|info|config|fine\\w*"
            + "|entering|exiting|throwing)\\(.*",
        "java/util/logging/\\w*Handler\\.publish.*"),
    /** It makes a number from bytes. */
    DECODES(
        "java/(io/\\w*(Input|InputStream|File)\\.read|nio/\\w*ByteBuffer\\.get)(Double|Float).*",
        "java/io/ObjectInput(Stream)?\\.read(Object|Unshared).*",
        "java/nio/(Double|Float)Buffer\\.get.*",
        "java/lang/invoke/VarHandle\\.get\\w*\\((\\[B|Ljava/nio/).*\\)[DF]",
        "sun/misc/Unsafe\\.get(Double|Float).*",
        "java/lang/(Double\\.longBitsToDouble|Float\\.intBitsToFloat).*"),
    /** It hashes the numbers in its operand. LibraryRules has the calls that are given numbers. */
    HASHES_WITHIN("java/util/Arrays\\.deepHashCode.*"),
    /** It shows a number's bits if it meets a box. */
    HASHES_OBJECTS(
        "java/(lang/(Object|Number|Double|Float|Record)|util/.*)"
            + "\\.(hash|hashCode|deepHashCode)\\((\\)|\\[?L).*"),
    /** It turns a double or a float into text. LibraryRules declares those that are harmless. */
    PRINTS_NUMBERS(
        "java/(lang/(String|invoke/String)|io/Print|text/)\\w*\\.(append|insert|valueOf|format"
            + "|print|println|makeConcat\\w*)\\((\\[*+(L[^;]*;|[^L)]))*?[DF].*",
        "java/lang/(Double|Float)\\.to(Hex)?String\\([DF].*"),
    /** It turns objects into text. */
    PRINTS(
        "java/(lang|io|text|util)/.*\\.(append|insert|valueOf|format|formatted|print|println|printf"
            + "|toString|deepToString|makeConcat|makeConcatWithConstants)"
            + "\\(.*(\\[[DF]|Ljava/(?!lang/String;)).*\\).*",
        "java/(lang/(Object|Number|Double|Float)|(util|beans)/.*)\\.toString\\(\\).*",
        "java/lang/AssertionError\\.<init>\\(Ljava/lang/Object;.*",
        "java/(util/logging/|lang/System\\$)Logger\\.log\\w*\\(.*Ljava/lang/Object;.*",
        "java/util/logging/LogRecord\\.setParameters.*"),
    /** The JDK writes a record's toString. */
    PRINTS_FIELDS,
    /** It turns text into a number. */
    PARSES(
        "java/lang/(Double|Float)\\.(parseDouble|parseFloat|valueOf|<init>)\\(Ljava/lang/String;.*",
        "java/math/BigDecimal\\.<init>\\((Ljava/lang/String;|\\[C).*",
        "java/util/Scanner\\.next(Double|Float|BigDecimal).*",
        "java/text/(Number|Decimal|CompactNumber|Choice|Message|)Format\\.parse.*",
        "java/util/prefs/\\w*Preferences\\.get(Double|Float).*",
        "java/io/StreamTokenizer\\.nextToken.*");

    /** Matches the keys of the JDK's methods that have this effect. */
    private final Pattern inJdk;

    Effect(String... patterns) {
      inJdk = Pattern.compile(String.join("|", patterns));
    }
  }

  private static final Set<String> OF_PURE_FUNCTIONS =
      Set.of(
          "java/lang/Math",
          "java/lang/StrictMath",
          "revenant/detail/Models",
          "revenant/detail/Sides",
          "revenant/detail/Ties");
  private static final Set<String> CATCH_ERRORS =
      Set.of(
          "java/lang/Throwable",
          "java/lang/Error",
          "java/lang/VirtualMachineError",
          "java/lang/StackOverflowError",
          "java/lang/OutOfMemoryError");
  private static final Map<String, Set<Effect>> OF_JDK = new ConcurrentHashMap<>();

  public static boolean isNumber(Type type) {
    return type.getSort() == Type.DOUBLE || type.getSort() == Type.FLOAT;
  }

  public static boolean isArrayOfNumbers(Type type) {
    return type.getSort() == Type.ARRAY && isNumber(type.getElementType());
  }

  /** Whether a call with this descriptor is followed. */
  public static boolean passesNumbers(String descriptor) {
    return isNumber(Type.getReturnType(descriptor))
        || Arrays.stream(Type.getArgumentTypes(descriptor))
            .anyMatch(type -> isNumber(type) || isArrayOfNumbers(type));
  }

  public static boolean passesArrays(String descriptor) {
    return Arrays.stream(Type.getArgumentTypes(descriptor)).anyMatch(Effects::isArrayOfNumbers);
  }

  public static boolean accessesElement(AbstractInsnNode instruction) {
    return switch (instruction.getOpcode()) {
      case DALOAD, FALOAD, DASTORE, FASTORE -> true;
      default -> false;
    };
  }

  public static boolean accessesField(AbstractInsnNode instruction) {
    return instruction instanceof FieldInsnNode field && isNumber(Type.getType(field.desc));
  }

  public static boolean loadsNumber(AbstractInsnNode instruction) {
    return switch (instruction.getOpcode()) {
      case DALOAD, FALOAD -> true;
      case GETFIELD, GETSTATIC -> accessesField(instruction);
      default -> false;
    };
  }

  public static String keyOf(MethodInsnNode call) {
    return call.owner + "." + call.name + call.desc;
  }

  public static boolean isCall(AbstractInsnNode instruction) {
    return instruction instanceof MethodInsnNode || instruction instanceof InvokeDynamicInsnNode;
  }

  /** A dynamic call counts as a call of its bootstrap method, or of its lambda's constructor. */
  public static MethodInsnNode targetOf(AbstractInsnNode call) {
    if (!(call instanceof InvokeDynamicInsnNode site)) return (MethodInsnNode) call;
    if (Lambdas.isRedirected(site)) return Lambdas.constructorOf(site);
    return new MethodInsnNode(INVOKESTATIC, site.bsm.getOwner(), site.bsm.getName(), site.desc);
  }

  /** The numbers that a record's own equals compares. */
  public static List<Handle> fieldsComparedBy(AbstractInsnNode call) {
    if (!(call instanceof InvokeDynamicInsnNode site)
        || !site.bsm.getOwner().endsWith("/ObjectMethods")
        || !site.name.equals("equals")) {
      return List.of();
    }
    return Stream.of(site.bsmArgs)
        .filter(each -> each instanceof Handle field && field.getDesc().matches("[DF]"))
        .map(Handle.class::cast)
        .toList();
  }

  /** Whether it touches no number in the heap, and runs no twin. */
  static boolean isPure(MethodInsnNode call) {
    return OF_PURE_FUNCTIONS.contains(call.owner) && !call.desc.contains("L");
  }

  /** It is one instruction of the processor's, so it is worth treating as arithmetic. */
  static boolean isSquareRoot(MethodInsnNode call) {
    return isPure(call) && call.name.equals("sqrt");
  }

  /** Whether it may run the static initialiser of another of the user's classes. */
  boolean mayInitialise(AbstractInsnNode instruction, String ownClass) {
    String named =
        switch (instruction.getOpcode()) {
          case NEW -> ((TypeInsnNode) instruction).desc;
          case GETSTATIC, PUTSTATIC -> ((FieldInsnNode) instruction).owner;
          default -> ownClass;
        };
    return !named.equals(ownClass) && !Coverage.isNeverTransformed(named);
  }

  public boolean accessesVolatile(AbstractInsnNode instruction) {
    return instruction instanceof FieldInsnNode field
        && Modifier.isVolatile(hierarchy.accessOf(field));
  }

  public Set<Effect> of(AbstractInsnNode instruction) {
    if (!isCall(instruction)) return Set.of();
    MethodInsnNode call = targetOf(instruction);
    var effects = EnumSet.noneOf(Effect.class);
    if (Coverage.isNeverTransformed(call.owner)) {
      effects.addAll(ofJdk(call.owner, call));
    } else if (instruction != call) {
      // The user's own bootstrap method may link any method handle.
      effects.addAll(Set.of(Effect.EXPOSING, Effect.FINDS_STATICS));
    } else if (hierarchy.hasNoTwin(call)) {
      effects.addAll(Set.of(Effect.EXPOSING, Effect.HAS_NO_TWIN));
    } else {
      String ancestor = hierarchy.inheritedFromJdk(call);
      if (ancestor != null) effects.addAll(ofJdk(ancestor, call));
    }
    if (instruction instanceof InvokeDynamicInsnNode site) {
      // A lambda only keeps the functions that it captures.
      effects.remove(Effect.CALLS_BACK);
      if (call.owner.endsWith("/ObjectMethods") && site.name.equals("toString")) {
        effects.add(Effect.PRINTS_FIELDS);
      }
      if (call.owner.endsWith("/ObjectMethods") && site.name.equals("hashCode")) {
        effects.addAll(Set.of(Effect.HASHES_WITHIN, Effect.HASHES_OBJECTS));
      }
    }
    if (effects.contains(Effect.MODELLED)) return effects;
    // A literal was not printed in this run.
    if (instruction.getPrevious() instanceof LdcInsnNode load) {
      if (load.cst instanceof String) effects.remove(Effect.PARSES);
      if (call.name.contains("BitsTo")) effects.remove(Effect.DECODES);
    }
    boolean isVirtual = call.getOpcode() == INVOKEVIRTUAL || call.getOpcode() == INVOKEINTERFACE;
    if (isVirtual && !effects.contains(Effect.EXPOSING) && hierarchy.mayBeOverridden(call)) {
      effects.add(Effect.DISPATCHED);
      effects.remove(Effect.SYNCHRONISES);
    }
    if (effects.contains(Effect.EXPOSING) || passesNumbers(call.desc)) effects.add(Effect.FOLLOWED);
    return effects;
  }

  public boolean needsTwin(MethodNode method) {
    if (method.instructions.size() == 0) return false;
    if (passesNumbers(method.desc) || Modifier.isSynchronized(method.access)) return true;
    for (AbstractInsnNode instruction : method.instructions) {
      if (accessesElement(instruction) || accessesField(instruction)) return true;
      if (instruction.getOpcode() == MONITOREXIT || accessesVolatile(instruction)) return true;
      if (!of(instruction).isEmpty() || !fieldsComparedBy(instruction).isEmpty()) return true;
      // What a static initialiser calls could disturb the call that it interrupts.
      if (method.name.equals("<clinit>") && instruction instanceof MethodInsnNode) return true;
    }
    return method.tryCatchBlocks.stream()
        .anyMatch(block -> block.type != null && CATCH_ERRORS.contains(block.type));
  }

  private static Set<Effect> ofJdk(String owner, MethodInsnNode call) {
    return OF_JDK.computeIfAbsent(owner + "." + call.name + call.desc, Effects::matching);
  }

  private static Set<Effect> matching(String key) {
    var effects = EnumSet.allOf(Effect.class);
    effects.removeIf(effect -> !effect.inJdk.matcher(key).matches());
    return effects;
  }
}

package revenant.transform.analyse;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.transform.Coverage;

/** What the transformer needs to know of other classes. It reads their files, and loads none. */
public class Hierarchy {
  public static final String OBJECT = "java/lang/Object";

  private static final int LOW_BYTE_OF_VERSION = 7;

  /**
   * @param members the access flags of each field and method, by name and descriptor
   * @param contacts each method's contacts
   */
  private record Outline(
      int access,
      String parent,
      Map<String, Integer> members,
      Map<String, List<AbstractInsnNode>> contacts) {
    static Outline of(ClassNode type) {
      var outline = new Outline(type.access, type.superName, new HashMap<>(), new HashMap<>());
      type.fields.forEach(own -> outline.members.put(own.name + ":" + own.desc, own.access));
      for (MethodNode method : type.methods) {
        var contacts = new ArrayList<AbstractInsnNode>();
        for (AbstractInsnNode instruction : method.instructions) {
          if (isContact(instruction)) contacts.add(instruction.clone(Map.of()));
        }
        outline.members.put(method.name + method.desc, method.access);
        outline.contacts.put(method.name + method.desc, contacts);
      }
      return outline;
    }
  }

  private final WeakReference<ClassLoader> loader;
  private final boolean transformsUnseenClasses;
  private SoftReference<Map<String, Optional<Outline>>> cache = new SoftReference<>(null);

  protected Hierarchy(ClassLoader loader, boolean transformsUnseenClasses) {
    this.loader = new WeakReference<>(loader);
    this.transformsUnseenClasses = transformsUnseenClasses;
  }

  /** A class that has no file will still pass through the agent. */
  public static Hierarchy ofRunningProgram(ClassLoader loader) {
    return new Hierarchy(loader, true);
  }

  public static Hierarchy ofInputs(ClassLoader loader) {
    return new Hierarchy(loader, false);
  }

  /** Keep the result for as long as the class must be known: it may have no file. */
  public Object add(ClassNode type) {
    Map<String, Optional<Outline>> outlines = outlines();
    outlines.put(type.name, Optional.of(Outline.of(type)));
    return outlines;
  }

  /** Whether the call goes to a native method of the user's, or to a class left untransformed. */
  public boolean hasNoTwin(MethodInsnNode call) {
    for (String name = call.owner; !Coverage.isNeverTransformed(name); ) {
      Outline outline = outlineOf(name);
      if (outline == null) return !transformsUnseenClasses;
      Integer access = outline.members.get(call.name + call.desc);
      if (access != null) return Modifier.isNative(access);
      name = outline.parent;
    }
    return false;
  }

  public Stream<String> nativeMethodsOf(String type) {
    return Stream.ofNullable(outlineOf(type))
        .flatMap(outline -> outline.members.entrySet().stream())
        .filter(member -> Modifier.isNative(member.getValue()))
        .map(member -> member.getKey().substring(0, member.getKey().indexOf('(')));
  }

  public boolean knowsAncestorsOf(String type) {
    return ancestors(type).contains(OBJECT);
  }

  public String commonSuperclass(String first, String second) {
    List<String> shared = ancestors(first);
    shared.retainAll(ancestors(second));
    return shared.isEmpty() ? OBJECT : shared.get(0);
  }

  /** Whether it calls, locks, touches a field or a number in an array, or stores a reference. */
  static boolean isContact(AbstractInsnNode instruction) {
    int opcode = instruction.getOpcode();
    return Effects.isCall(instruction)
        || instruction instanceof FieldInsnNode
        || Effects.accessesElement(instruction)
        || opcode == Opcodes.AASTORE
        || opcode == Opcodes.MONITORENTER
        || opcode == Opcodes.MONITOREXIT;
  }

  /** For a virtual call. */
  boolean mayBeOverridden(MethodInsnNode call) {
    if (call.owner.startsWith("[") || call.owner.startsWith("revenant/")) return false;
    Outline named = outlineOf(call.owner);
    if (named != null && Modifier.isFinal(named.access)) return false;
    Outline owner = declaring(call.owner, call.name + call.desc);
    int access = owner == null ? 0 : owner.members.get(call.name + call.desc);
    return !Modifier.isFinal(access) && !Modifier.isPrivate(access);
  }

  /** The JDK's class from which the call's class may inherit the method, or null. */
  String inheritedFromJdk(MethodInsnNode call) {
    String name = call.owner;
    while (!Coverage.isNeverTransformed(name)) {
      Outline outline = outlineOf(name);
      if (outline == null || outline.members.containsKey(call.name + call.desc)) return null;
      name = outline.parent;
    }
    return declaring(name, call.name + call.desc) == null ? null : name;
  }

  /** A field that cannot be found may be volatile. */
  int accessOf(FieldInsnNode field) {
    String member = field.name + ":" + field.desc;
    Outline owner = declaring(field.owner, member);
    return owner == null ? Opcodes.ACC_VOLATILE : owner.members.get(member);
  }

  /** Null unless the call is sure to run that bytecode, and takes no lock to do so. */
  List<AbstractInsnNode> contactsOf(MethodInsnNode call) {
    boolean isVirtual =
        call.getOpcode() == Opcodes.INVOKEVIRTUAL || call.getOpcode() == Opcodes.INVOKEINTERFACE;
    Outline owner = declaring(call.owner, call.name + call.desc);
    if (owner == null || (isVirtual && mayBeOverridden(call))) return null;
    int hidden = Opcodes.ACC_NATIVE | Opcodes.ACC_ABSTRACT | Opcodes.ACC_SYNCHRONIZED;
    boolean isPlain = (owner.members.get(call.name + call.desc) & hidden) == 0;
    return isPlain ? owner.contacts.get(call.name + call.desc) : null;
  }

  private Outline declaring(String type, String member) {
    Outline outline = outlineOf(type);
    while (outline != null && !outline.members.containsKey(member)) {
      outline = outline.parent == null ? null : outlineOf(outline.parent);
    }
    return outline;
  }

  private List<String> ancestors(String type) {
    var names = new ArrayList<String>();
    for (String name = type; name != null; ) {
      names.add(name);
      Outline outline = outlineOf(name);
      name = outline == null ? null : outline.parent;
    }
    return names;
  }

  /** Null if the class has no file. */
  private Outline outlineOf(String name) {
    Optional<Outline> known = outlines().get(name);
    if (known == null) {
      // Outside the map's lock: the loader is the user's code.
      known = Optional.ofNullable(read(name));
      outlines().put(name, known);
    }
    return known.orElse(null);
  }

  private Outline read(String name) {
    ClassNode type = codeOf(name);
    if (type == null) return null;
    Outline outline = Outline.of(type);
    if (Coverage.isNeverTransformed(name)) outline.contacts.clear();
    return outline;
  }

  /** Read anew, with no frames or lines. Null if the class has no file. */
  public ClassNode codeOf(String name) {
    try (InputStream file = loader.get().getResourceAsStream(name + ".class")) {
      if (file == null) return null;
      var type = new ClassNode();
      boolean isJdk = Coverage.isNeverTransformed(name);
      int skipped = isJdk ? ClassReader.SKIP_CODE : ClassReader.SKIP_FRAMES;
      byte[] bytes = file.readAllBytes();
      // A JDK may be newer than ASM, which can still read its members.
      if (isJdk) bytes[LOW_BYTE_OF_VERSION] = Opcodes.V17;
      new ClassReader(bytes).accept(type, skipped | ClassReader.SKIP_DEBUG);
      return type;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private synchronized Map<String, Optional<Outline>> outlines() {
    Map<String, Optional<Outline>> outlines = cache.get();
    if (outlines == null) cache = new SoftReference<>(outlines = new ConcurrentHashMap<>());
    return outlines;
  }
}

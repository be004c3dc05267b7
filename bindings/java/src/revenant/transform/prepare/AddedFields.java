package revenant.transform.prepare;

import static org.objectweb.asm.Opcodes.ACC_FINAL;
import static org.objectweb.asm.Opcodes.ACC_INTERFACE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACC_TRANSIENT;

import java.util.List;
import java.util.regex.Pattern;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FieldNode;
import revenant.detail.Layout;
import revenant.detail.Layout.Added;
import revenant.transform.Code;
import revenant.transform.analyse.Effects;

/** Gives a class the fields of a {@link Layout}, in which it carries its pseudo-addresses. */
public final class AddedFields {
  /** The JDK clones these out of sight, and a clone would share the pseudo-address. */
  private static final Pattern CLONED_BY_JDK =
      Pattern.compile(
          "java/(text/.*|util/\\w*(Calendar|Date|TimeZone)|awt/geom/AffineTransform)");

  private AddedFields() {}

  /** The numbers that the class declares, by offset. An interface can be given no field. */
  public static List<String> cellsOf(ClassNode type, boolean isStatic) {
    if ((type.access & ACC_INTERFACE) != 0) return List.of();
    if (!isStatic && CLONED_BY_JDK.matcher(String.valueOf(type.superName)).matches()) {
      return List.of();
    }
    return type.fields.stream()
        .filter(field -> ((field.access & ACC_STATIC) != 0) == isStatic)
        .filter(field -> Effects.isNumber(Type.getType(field.desc)))
        .map(field -> field.name)
        .toList();
  }

  /** The same access, to the field at offset 0. Null unless the class gave this field a cell. */
  public static FieldInsnNode firstCellOf(ClassNode type, FieldInsnNode access) {
    List<String> cells = cellsOf(type, Code.isStatic(access));
    if (!access.owner.equals(type.name) || !cells.contains(access.name)) return null;
    FieldNode first =
        type.fields.stream().filter(field -> field.name.equals(cells.get(0))).findFirst().get();
    return new FieldInsnNode(access.getOpcode(), type.name, first.name, first.desc);
  }

  /** Says whether it changed the class. */
  public static boolean add(ClassNode type) {
    return add(type, false) | add(type, true);
  }

  private static boolean add(ClassNode type, boolean isStatic) {
    List<String> cells = cellsOf(type, isStatic);
    if (cells.isEmpty()) return false;
    int access = Code.HIDDEN | ACC_TRANSIENT | (isStatic ? ACC_STATIC : 0);
    type.visitField(access, Added.ADDRESS.fieldName(isStatic), "J", null, null);
    type.visitField(
        access, Added.CHUNK.fieldName(isStatic), Code.CHUNK.getDescriptor(), null, null);
    type.visitField(
        Code.HIDDEN | ACC_STATIC | ACC_FINAL,
        Added.CELLS.fieldName(isStatic),
        Type.getDescriptor(String.class),
        null,
        String.join(Layout.SEPARATOR, cells));
    return true;
  }
}

package revenant.transform.prepare;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import revenant.transform.analyse.Hierarchy;

/** A count is only a <i>tally</i> if all that may read it is in sight, and counts or prints. */
final class Tallies implements Opcodes {
  private static final Pattern PRINTERS =
      Pattern.compile("java/io/Print.*|java/lang/String(Builder|Buffer)?|.*Logger");

  private final ClassNode type;
  private final Hierarchy hierarchy;

  Tallies(ClassNode type, Hierarchy hierarchy) {
    this.type = type;
    this.hierarchy = hierarchy;
  }

  static boolean isTally(IincInsnNode count, InsnList code) {
    return Stream.of(code.toArray())
        .filter(node -> node.getOpcode() == ILOAD && ((VarInsnNode) node).var == count.var)
        .allMatch(Tallies::isPrinted);
  }

  boolean isTally(FieldInsnNode store) {
    if (!addsOne(store)) return false;
    List<ClassNode> nest = nest();
    return nest.stream().anyMatch(each -> hides(each, store))
        && nest.stream()
            .flatMap(each -> each.methods.stream())
            .flatMap(method -> Stream.of(method.instructions.toArray()))
            .filter(node -> node.getOpcode() == GETFIELD || node.getOpcode() == GETSTATIC)
            .filter(read -> ((FieldInsnNode) read).name.equals(store.name))
            .allMatch(read -> isCounted(read) || isPrinted(read));
  }

  /** The classes that share this one's private members. Empty if any has no file. */
  private List<ClassNode> nest() {
    ClassNode host = hierarchy.codeOf(type.nestHostClass != null ? type.nestHostClass : type.name);
    // Older compilers name no nests.
    if (host == null || (host.version & 0xffff) < V11) return List.of();
    var nest = new ArrayList<>(List.of(host));
    if (host.nestMembers != null) {
      host.nestMembers.forEach(each -> nest.add(hierarchy.codeOf(each)));
    }
    return nest.contains(null) ? List.of() : nest;
  }

  /** Whether it declares the field, and only its nest can name that. */
  private static boolean hides(ClassNode owner, FieldInsnNode field) {
    boolean isPrivateClass =
        owner.innerClasses.stream()
            .anyMatch(each -> each.name.equals(owner.name) && (each.access & ACC_PRIVATE) != 0);
    return owner.name.equals(field.owner)
        && owner.fields.stream()
            .filter(each -> each.name.equals(field.name))
            .anyMatch(each -> isPrivateClass || (each.access & ACC_PRIVATE) != 0);
  }

  private static boolean addsOne(AbstractInsnNode store) {
    AbstractInsnNode sum = store.getPrevious();
    return List.of(IADD, LADD).contains(sum.getOpcode())
        && List.of(ICONST_1, LCONST_1).contains(sum.getPrevious().getOpcode());
  }

  private static boolean isCounted(AbstractInsnNode read) {
    AbstractInsnNode store = read;
    for (int k = 0; k < 3 && store != null; ++k) store = store.getNext();
    return store instanceof FieldInsnNode field
        && field.getOpcode() == read.getOpcode() + 1
        && field.name.equals(((FieldInsnNode) read).name)
        && addsOne(field);
  }

  /** Only loads, and the boxing of arguments, may come before the call. */
  private static boolean isPrinted(AbstractInsnNode read) {
    for (AbstractInsnNode node = read.getNext(); ; node = node.getNext()) {
      if (node instanceof InvokeDynamicInsnNode call) return call.name.startsWith("makeConcat");
      if (node instanceof MethodInsnNode call) {
        if (PRINTERS.matcher(call.owner).matches()) return true;
        if (!call.name.equals("valueOf")) return false;
      } else if (node instanceof JumpInsnNode || !mayPrecedePrinting(node.getOpcode())) {
        return false;
      }
    }
  }

  private static boolean mayPrecedePrinting(int opcode) {
    return opcode <= ALOAD || List.of(DUP, AASTORE, GETFIELD, GETSTATIC).contains(opcode);
  }
}

package revenant.transform.prepare;

import java.util.Collections;
import java.util.HashSet;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.commons.JSRInlinerAdapter;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FrameNode;
import revenant.transform.analyse.Hierarchy;

/** Before Java 7, a class may have subroutines, and need not have stack map frames. */
public final class OldClasses extends ClassVisitor {
  private static final int MAJOR_VERSION_OFFSET = 6;

  private OldClasses(ClassVisitor next) {
    super(Opcodes.ASM9, next);
  }

  public static ClassReader withFrames(ClassReader reader, Hierarchy hierarchy) {
    if (reader.readUnsignedShort(MAJOR_VERSION_OFFSET) >= Opcodes.V1_7) return reader;
    var merged = new HashSet<String>();
    ClassWriter writer =
        new ClassWriter(ClassWriter.COMPUTE_FRAMES) {
          @Override
          protected String getCommonSuperClass(String first, String second) {
            Collections.addAll(merged, first, second);
            return hierarchy.commonSuperclass(first, second);
          }
        };
    reader.accept(new OldClasses(writer), ClassReader.SKIP_FRAMES);
    // Those of a Java 6 class may be stale, but are better than a guess at a missing library.
    if (!merged.stream().allMatch(hierarchy::knowsAncestorsOf) && hasFrames(reader)) {
      writer = new ClassWriter(0);
      reader.accept(new OldClasses(writer), 0);
    }
    return new ClassReader(writer.toByteArray());
  }

  private static boolean hasFrames(ClassReader reader) {
    var type = new ClassNode();
    reader.accept(type, ClassReader.SKIP_DEBUG);
    return type.methods.stream()
        .flatMap(method -> Stream.of(method.instructions.toArray()))
        .anyMatch(FrameNode.class::isInstance);
  }

  @Override
  public void visit(
      int version, int access, String name, String generic, String parent, String[] interfaces) {
    // Old compilers set flags on interfaces that newer versions forbid.
    boolean isInterface = (access & Opcodes.ACC_INTERFACE) != 0;
    int flags = isInterface ? (access | Opcodes.ACC_ABSTRACT) & ~Opcodes.ACC_SUPER : access;
    super.visit(Opcodes.V1_7, flags, name, generic, parent, interfaces);
  }

  @Override
  public MethodVisitor visitMethod(
      int access, String name, String descriptor, String generic, String[] thrown) {
    MethodVisitor next = super.visitMethod(access, name, descriptor, generic, thrown);
    return new JSRInlinerAdapter(next, access, name, descriptor, generic, thrown);
  }
}

package revenant.transform.prepare;

import static revenant.transform.prepare.Sources.mayCall;

import java.util.List;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * A smooth function may be made of the kinks of several methods of a class: a caller's, and those
 * of all that it calls.
 */
record RelatedKinks(ClassNode type) {
  /** Whether one of them would take another side at zero than the method's own do. */
  boolean clashWith(MethodNode method, int side) {
    List<MethodNode> callers =
        type.methods.stream()
            .filter(each -> isSame(each, method) || callsIn(each).anyMatch(x -> mayCall(x, method)))
            .toList();
    List<MethodInsnNode> calls = callers.stream().flatMap(this::callsIn).toList();
    // As in positivePart(x) - positivePart(-x).
    boolean isMirrored =
        calls.stream()
            .filter(call -> mayCall(call, method))
            .anyMatch(call -> call.getPrevious().getOpcode() == Opcodes.DNEG);
    return isMirrored
        || type.methods.stream()
            .filter(each -> !isSame(each, method) && Kinks.areIn(each))
            .filter(it -> callers.contains(it) || calls.stream().anyMatch(x -> mayCall(x, it)))
            .flatMap(each -> new Kinks(each, Sources.in(type.name, each)).sidesAtZero().stream())
            .anyMatch(other -> other != side);
  }

  private Stream<MethodInsnNode> callsIn(MethodNode caller) {
    return Stream.of(caller.instructions.toArray())
        .filter(node -> node instanceof MethodInsnNode call && call.owner.equals(type.name))
        .map(MethodInsnNode.class::cast);
  }

  /** The one that is being lowered is a copy. */
  private static boolean isSame(MethodNode a, MethodNode b) {
    return a.name.equals(b.name) && a.desc.equals(b.desc);
  }
}

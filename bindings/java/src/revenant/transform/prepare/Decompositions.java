package revenant.transform.prepare;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import revenant.transform.Coverage;

/**
 * Commons Math's decompositions iterate until their values have converged, which the slopes may not
 * have. So each constructor ends by taking those from the defining equations. The fields are those
 * of version 3.6.
 */
final class Decompositions implements Opcodes {
  private static final String LINEAR = "org/apache/commons/math3/linear/";
  private static final String EIGEN = LINEAR + "EigenDecomposition";
  private static final String SINGULAR = LINEAR + "SingularValueDecomposition";
  private static final String MATRIX = LINEAR + "RealMatrix";
  private static final String VECTORS = "[L" + LINEAR + "ArrayRealVector;";
  private static final String FROM_MATRIX = "(L" + MATRIX + ";)V";
  private static final String FROM_DIAGONALS = "([D[D)V";

  private final ClassNode type;
  private final MethodNode code = new MethodNode();

  private Decompositions(ClassNode type) {
    this.type = type;
  }

  /**
   * Whether the slopes of this method's results are replaced, so that its shortcuts are harmless.
   */
  static boolean replaces(ClassNode type, MethodNode method) {
    return switch (type.name) {
      case EIGEN -> hasFields(type) && method.name.equals("findEigenVectors");
      case SINGULAR -> hasFields(type) && method.name.equals("<init>");
      default -> type.name.equals(LINEAR + "TriDiagonalTransformer");
    };
  }

  private static boolean hasFields(ClassNode type) {
    String last = type.name.equals(EIGEN) ? "isSymmetric" : "singularValues";
    return type.fields.stream().anyMatch(field -> field.name.equals(last));
  }

  static void attachSlopes(ClassNode type, MethodNode method) {
    boolean isEigen = type.name.equals(EIGEN);
    if (!(isEigen || type.name.equals(SINGULAR)) || !method.name.equals("<init>")) return;
    boolean takesMatrix = method.desc.equals(FROM_MATRIX);
    if (!hasFields(type) || !(takesMatrix || method.desc.equals(FROM_DIAGONALS))) return;
    for (AbstractInsnNode node : method.instructions.toArray()) {
      if (node.getOpcode() != RETURN) continue;
      var ending = new Decompositions(type);
      ending.loadMatrix(takesMatrix);
      if (isEigen) {
        ending.attachEigen();
      } else {
        ending.attachSingular(method.maxLocals);
      }
      method.instructions.insertBefore(node, ending.code.instructions);
    }
    method.maxLocals += 2;
    method.maxStack += 6;
  }

  private void loadMatrix(boolean takesMatrix) {
    code.visitVarInsn(ALOAD, 1);
    if (takesMatrix) {
      callMatrix("getData", "()[[D");
      return;
    }
    code.visitVarInsn(ALOAD, 2);
    callStandIn("EigenSlopes", "tridiagonal", "([D[D)[[D");
  }

  private void attachEigen() {
    loadField("realEigenvalues", "[D");
    loadField("imagEigenvalues", "[D");
    loadField("eigenvectors", VECTORS);
    loadField("isSymmetric", "Z");
    code.visitLdcInsn(type.name.replace('/', '.'));
    callStandIn("EigenSlopes", "attach", "([[D[D[D[Ljava/lang/Object;ZLjava/lang/String;)V");
  }

  private void attachSingular(int firstFree) {
    String[] factors = {"cachedU", "cachedV"};
    loadField("singularValues", "[D");
    for (int k = 0; k < factors.length; ++k) {
      loadField(factors[k], "L" + MATRIX + ";");
      callMatrix("getData", "()[[D");
      code.visitInsn(DUP);
      code.visitVarInsn(ASTORE, firstFree + k);
    }
    code.visitLdcInsn(type.name.replace('/', '.'));
    callStandIn("SingularSlopes", "attach", "([[D[D[[D[[DLjava/lang/String;)V");
    for (int k = 0; k < factors.length; ++k) {
      loadField(factors[k], "L" + MATRIX + ";");
      code.visitVarInsn(ALOAD, firstFree + k);
      code.visitInsn(ICONST_0);
      code.visitInsn(ICONST_0);
      callMatrix("setSubMatrix", "([[DII)V");
    }
  }

  private void loadField(String name, String descriptor) {
    code.visitVarInsn(ALOAD, 0);
    code.visitFieldInsn(GETFIELD, type.name, name, descriptor);
  }

  private void callMatrix(String name, String descriptor) {
    code.visitMethodInsn(INVOKEINTERFACE, MATRIX, name, descriptor, true);
  }

  private void callStandIn(String owner, String name, String descriptor) {
    code.visitMethodInsn(INVOKESTATIC, Coverage.STAND_INS + owner, name, descriptor, false);
  }
}

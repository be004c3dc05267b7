// The native methods of automatic.UnseenCodeTest: a library that finds its numbers itself.
#include <jni.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

namespace {

jobject kept;

// As in the test.
enum class Access { kRegion, kElements, kCritical, kWrite, kField, kStatic, kBox };
enum class Reply { kField, kCall, kBuffer };
enum class Call {
  kCopy,
  kClone,
  kPrint,
  kPrintList,
  kWrap,
  kConstruct,
  kReadText,
  kReadTextCritically,
  kParseText,
  kApply
};

double readCritically(JNIEnv* env, jarray array) {
  jarray other = env->NewByteArray(1);
  void* numbers = env->GetPrimitiveArrayCritical(array, nullptr);
  void* bytes = env->GetPrimitiveArrayCritical(other, nullptr);
  const double first = *static_cast<double*>(numbers);
  env->ReleasePrimitiveArrayCritical(array, numbers, JNI_ABORT);
  env->ReleasePrimitiveArrayCritical(other, bytes, JNI_ABORT);
  return first;
}

jmethodID methodOf(JNIEnv* env, const char* type, const char* name, const char* descriptor) {
  return env->GetMethodID(env->FindClass(type), name, descriptor);
}

// -Xcheck:jni wants each call followed by a look for an exception.
jobject checked(JNIEnv* env, jobject result) {
  return env->ExceptionCheck() == JNI_FALSE ? result : nullptr;
}

jobject callStatic(JNIEnv* env, const char* owner, const char* name, const char* descriptor,
                   jobject argument) {
  jclass type = env->FindClass(owner);
  const jvalue boxed{.l = argument};
  return checked(env, env->CallStaticObjectMethodA(
                          type, env->GetStaticMethodID(type, name, descriptor), &boxed));
}

double firstOf(JNIEnv* env, jobject array) {
  double number = 0;
  env->GetDoubleArrayRegion(static_cast<jdoubleArray>(array), 0, 1, &number);
  return number;
}

double parse(JNIEnv* env, jobject text) {
  const char* letters = env->GetStringUTFChars(static_cast<jstring>(text), nullptr);
  const double number = std::strtod(*letters == '[' ? letters + 1 : letters, nullptr);
  env->ReleaseStringUTFChars(static_cast<jstring>(text), letters);
  return number;
}

double printAndParse(JNIEnv* env, jobject object) {
  jmethodID print = methodOf(env, "java/lang/Object", "toString", "()Ljava/lang/String;");
  return parse(env, checked(env, env->CallObjectMethod(object, print)));
}

double copyFirst(JNIEnv* env, jobject array) {
  jclass system = env->FindClass("java/lang/System");
  jobject copy = env->NewDoubleArray(1);
  const char* descriptor = "(Ljava/lang/Object;ILjava/lang/Object;II)V";
  env->CallStaticVoidMethod(system, env->GetStaticMethodID(system, "arraycopy", descriptor), array,
                            0, copy, 0, 1);
  return firstOf(env, checked(env, copy));
}

void answerFile(JavaVM* machine, const std::string& path, Reply reply, jobject mail,
                double* buffer) {
  double number = 0;
  while (!(std::ifstream(path) >> number)) std::this_thread::yield();
  JNIEnv* env = nullptr;
  machine->AttachCurrentThread(reinterpret_cast<void**>(&env), nullptr);
  jclass type = env->GetObjectClass(mail);
  if (reply == Reply::kField) {
    env->SetDoubleField(mail, env->GetFieldID(type, "number", "D"), number);
  } else if (reply == Reply::kCall) {
    env->CallVoidMethod(mail, env->GetMethodID(type, "setNumber", "(D)V"), number);
    env->ExceptionCheck();
  } else {
    *buffer = number;
  }
  env->SetBooleanField(mail, env->GetFieldID(type, "isReady", "Z"), JNI_TRUE);
  env->DeleteGlobalRef(mail);
  machine->DetachCurrentThread();
}

}  // namespace

extern "C" {

JNIEXPORT void Java_automatic_UnseenCodeTest_keep(JNIEnv* env, jclass /*type*/, jobject object) {
  if (kept != nullptr) env->DeleteGlobalRef(kept);
  kept = env->NewGlobalRef(object);
}

JNIEXPORT jdouble Java_automatic_UnseenCodeTest_useKept(JNIEnv* env, jclass /*type*/, jint access) {
  auto* const array = static_cast<jdoubleArray>(kept);
  jclass type = env->GetObjectClass(kept);
  double number = 0;
  switch (static_cast<Access>(access)) {
    case Access::kRegion:
      env->GetDoubleArrayRegion(array, 0, 1, &number);
      return number;
    case Access::kElements: {
      double* elements = env->GetDoubleArrayElements(array, nullptr);
      number = *elements;
      env->ReleaseDoubleArrayElements(array, elements, JNI_ABORT);
      return number;
    }
    case Access::kCritical:
      return readCritically(env, array);
    case Access::kWrite:
      env->SetDoubleArrayRegion(array, 0, 1, &number);
      return number;
    case Access::kField:
      return env->GetDoubleField(kept, env->GetFieldID(type, "value", "D"));
    case Access::kStatic:
      return env->GetStaticFloatField(type, env->GetStaticFieldID(type, "shared", "F"));
    case Access::kBox: {
      jobject box = env->GetObjectField(kept, env->GetFieldID(type, "box", "Ljava/lang/Double;"));
      return env->CallDoubleMethod(
          box, env->GetMethodID(env->GetObjectClass(box), "doubleValue", "()D"));
    }
  }
  return number;
}

JNIEXPORT jdouble Java_automatic_UnseenCodeTest_callWithKept(JNIEnv* env, jclass /*type*/,
                                                             jint call) {
  jobject first = env->GetObjectArrayElement(static_cast<jobjectArray>(kept), 0);
  switch (static_cast<Call>(call)) {
    case Call::kCopy:
      return copyFirst(env, first);
    case Call::kClone: {
      jmethodID clone = methodOf(env, "java/lang/Object", "clone", "()Ljava/lang/Object;");
      jclass type = env->FindClass("java/lang/Object");
      return firstOf(env, checked(env, env->CallNonvirtualObjectMethod(first, type, clone)));
    }
    case Call::kPrint:
      return parse(
          env, callStatic(env, "java/util/Arrays", "toString", "([D)Ljava/lang/String;", first));
    case Call::kPrintList:
      return printAndParse(env, first);
    case Call::kWrap: {
      const char* type = "java/nio/DoubleBuffer";
      jobject buffer = callStatic(env, type, "wrap", "([D)Ljava/nio/DoubleBuffer;", first);
      return env->CallDoubleMethod(buffer, methodOf(env, type, "get", "(I)D"), 0);
    }
    case Call::kConstruct: {
      const char* type = "java/lang/AssertionError";
      jmethodID make = methodOf(env, type, "<init>", "(Ljava/lang/Object;)V");
      jobject error = checked(env, env->NewObject(env->FindClass(type), make, first));
      jmethodID message = methodOf(env, type, "getMessage", "()Ljava/lang/String;");
      return parse(env, checked(env, env->CallObjectMethod(error, message)));
    }
    case Call::kReadText:
      return parse(env, first);
    case Call::kReadTextCritically: {
      const jchar* letters = env->GetStringCritical(static_cast<jstring>(first), nullptr);
      const double digit = *letters - '0';
      env->ReleaseStringCritical(static_cast<jstring>(first), letters);
      return digit;
    }
    case Call::kParseText:
      return printAndParse(env, callStatic(env, "java/lang/Double", "valueOf",
                                           "(Ljava/lang/String;)Ljava/lang/Double;", first));
    case Call::kApply: {
      jobject function = env->GetObjectArrayElement(static_cast<jobjectArray>(kept), 1);
      jmethodID apply = methodOf(env, "java/util/function/Function", "apply",
                                 "(Ljava/lang/Object;)Ljava/lang/Object;");
      return printAndParse(env, checked(env, env->CallObjectMethod(function, apply, first)));
    }
  }
  return 0;
}

JNIEXPORT jint Java_automatic_UnseenCodeTest_countKept(JNIEnv* env, jclass /*type*/) {
  return env->CallIntMethod(kept, methodOf(env, "java/util/List", "size", "()I"));
}

JNIEXPORT void Java_automatic_UnseenCodeTest_runKept(JNIEnv* env, jclass /*type*/) {
  env->CallVoidMethod(kept, methodOf(env, "java/lang/Runnable", "run", "()V"));
}

JNIEXPORT void Java_automatic_UnseenCodeTest_watchFile(JNIEnv* env, jclass /*type*/, jstring path,
                                                       jint reply, jobject mail, jobject buffer) {
  JavaVM* machine = nullptr;
  env->GetJavaVM(&machine);
  const char* letters = env->GetStringUTFChars(path, nullptr);
  std::thread(answerFile, machine, std::string(letters), static_cast<Reply>(reply),
              env->NewGlobalRef(mail), static_cast<double*>(env->GetDirectBufferAddress(buffer)))
      .detach();
  env->ReleaseStringUTFChars(path, letters);
}

}  // extern "C"

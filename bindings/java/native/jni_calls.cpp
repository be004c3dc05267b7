// Native code can have Java read numbers for it, so JniWatch hears of the objects in each call.
#include <cstdarg>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "jni_watch.hpp"
#include "tool_interface.hpp"

namespace revenant::detail {
namespace {

constexpr jint kLocalReferences = 8;

jmethodID calledMethod;

// A letter of the descriptor for each parameter, with 'L' for arrays too.
std::string kindsOfParameters(const char* descriptor) {
  std::string kinds;
  for (const char* at = descriptor + 1; *at != ')'; ++at) {
    kinds += *at == '[' ? 'L' : *at;
    at += std::strspn(at, "[");
    if (*at == 'L') at = std::strchr(at, ';');
  }
  return kinds;
}

void addObjects(const std::string& kinds, const jvalue* arguments, std::vector<jobject>& objects) {
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    if (kinds[k] == 'L') objects.push_back(arguments[k].l);
  }
}

void addObjects(const std::string& kinds, std::va_list arguments, std::vector<jobject>& objects) {
  std::va_list copy;
  va_copy(copy, arguments);
  for (const char kind : kinds) {
    jvalue argument{};
    if (kind == 'L') {
      objects.push_back(va_arg(copy, jobject));
    } else if (kind == 'D' || kind == 'F') {
      argument.d = va_arg(copy, jdouble);
    } else {
      argument.j = kind == 'J' ? va_arg(copy, jlong) : va_arg(copy, jint);
    }
  }
  va_end(copy);
}

// What comes before the method, in each of the three forms of call.
struct Target {
  explicit Target(jobject receiver) : receiver(receiver), isVirtual(true) {}
  Target(jobject receiver, jclass /*owner*/) : receiver(receiver) {}
  explicit Target(jclass /*owner*/) {}

  jobject receiver = nullptr;
  bool isVirtual = false;
};

template <class Arguments>
void reportInFrame(JNIEnv* env, Target target, jmethodID method, Arguments arguments) {
  ToolMemory<char> name(env);
  ToolMemory<char> descriptor(env);
  if (tools(env).GetMethodName(method, &name.data, &descriptor.data, nullptr) != 0) return;
  if (target.isVirtual && target.receiver != nullptr) {
    jclass type = env->GetObjectClass(target.receiver);
    if (jmethodID chosen = env->GetMethodID(type, name.data, descriptor.data)) method = chosen;
    env->ExceptionClear();
  }
  jclass owner = nullptr;
  if (tools(env).GetMethodDeclaringClass(method, &owner) != 0) return;
  std::vector<jobject> objects{owner, target.receiver};
  const std::string kinds = kindsOfParameters(descriptor.data);
  addObjects(kinds, arguments, objects);

  const auto count = static_cast<jsize>(objects.size());
  jobjectArray operands = env->NewObjectArray(count, env->GetSuperclass(javaSide), nullptr);
  jstring text = operands == nullptr ? nullptr : env->NewStringUTF(name.data);
  if (text == nullptr) return;
  for (jsize k = 0; k < count; ++k) env->SetObjectArrayElement(operands, k, objects[k]);
  const jint passesNumbers = kinds.find_first_of("DF") == std::string::npos ? JNI_FALSE : JNI_TRUE;
  original.CallStaticVoidMethod(env, javaSide, calledMethod, operands, text, passesNumbers);
}

template <class Arguments>
void report(JNIEnv* env, void* caller, Target target, jmethodID method, Arguments arguments) {
  if (!isWatchedCaller(env, caller) || env->ExceptionCheck() != JNI_FALSE) return;
  if (env->PushLocalFrame(kLocalReferences) != 0) return;
  reportInFrame(env, target, method, arguments);
  env->ExceptionCheck();  // For -Xcheck:jni. An error stays pending, for the caller to find.
  env->PopLocalFrame(nullptr);
}

template <class Result, class... Targets>
struct Family {
  template <auto Entry, class Arguments>
  static Result call(JNIEnv* env, Targets... targets, jmethodID method, Arguments arguments) {
    report(env, __builtin_return_address(0), Target(targets...), method, arguments);
    return (original.*Entry)(env, targets..., method, arguments);
  }

  template <auto ListEntry>
  static Result callVariadic(JNIEnv* env, Targets... targets, jmethodID method, ...) {
    std::va_list arguments;
    va_start(arguments, method);
    report(env, __builtin_return_address(0), Target(targets...), method, arguments);
    if constexpr (std::is_void_v<Result>) {
      (original.*ListEntry)(env, targets..., method, arguments);
      va_end(arguments);
    } else {
      Result result = (original.*ListEntry)(env, targets..., method, arguments);
      va_end(arguments);
      return result;
    }
  }

  template <auto VariadicEntry, auto ListEntry, auto ArrayEntry>
  static void wrap(Table& table) {
    table.*VariadicEntry = callVariadic<ListEntry>;
    table.*ListEntry = call<ListEntry>;
    table.*ArrayEntry = call<ArrayEntry>;
  }
};

}  // namespace

#define REVENANT_ENTRIES(name) &Table::name, &Table::name##V, &Table::name##A
#define REVENANT_WRAP_CALLS(Result, Name)                                          \
  Family<Result, jobject>::wrap<REVENANT_ENTRIES(Call##Name##Method)>(table);      \
  Family<Result, jclass>::wrap<REVENANT_ENTRIES(CallStatic##Name##Method)>(table); \
  Family<Result, jobject, jclass>::wrap<REVENANT_ENTRIES(CallNonvirtual##Name##Method)>(table)

void wrapCalls(JNIEnv* env, Table& table) {
  calledMethod =
      env->GetStaticMethodID(javaSide, "called", "([Ljava/lang/Object;Ljava/lang/String;Z)V");
  Family<jobject, jclass>::wrap<REVENANT_ENTRIES(NewObject)>(table);
  REVENANT_WRAP_CALLS(void, Void);
  REVENANT_WRAP_CALLS(jobject, Object);
  REVENANT_WRAP_CALLS(jboolean, Boolean);
  REVENANT_WRAP_CALLS(jbyte, Byte);
  REVENANT_WRAP_CALLS(jchar, Char);
  REVENANT_WRAP_CALLS(jshort, Short);
  REVENANT_WRAP_CALLS(jint, Int);
  REVENANT_WRAP_CALLS(jlong, Long);
  REVENANT_WRAP_CALLS(jfloat, Float);
  REVENANT_WRAP_CALLS(jdouble, Double);
}

}  // namespace revenant::detail

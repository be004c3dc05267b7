// The native method of revenant.detail.JniWatch. Native code can reach a Java number only through
// JNI's table of functions, however it found the holder, so wrapping those shows every use.
#include "jni_watch.hpp"

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

jmethodID usedMethod;
jmethodID readTextMethod;
jclass doubleArray;
jclass floatArray;

// No other call is allowed inside a critical region, so its arrays are reported when it ends.
thread_local int criticalDepth;
thread_local std::vector<jarray> releasedArrays;

void report(JNIEnv* env, jmethodID listener, jobject holder) {
  if (!isWatching) return;
  // An array may be released while an exception is pending, when Java must not be called.
  jthrowable pending = env->ExceptionOccurred();
  env->ExceptionClear();
  original.CallStaticVoidMethod(env, javaSide, listener, holder);
  if (env->ExceptionCheck() == JNI_FALSE && pending != nullptr) env->Throw(pending);
  env->DeleteLocalRef(pending);
}

template <auto Entry, class Result, class Holder, class... Rest>
Result reportThenCall(JNIEnv* env, Holder holder, Rest... rest) {
  report(env, usedMethod, holder);
  return (original.*Entry)(env, holder, rest...);
}

template <auto... Entries>
void wrap(Table& table) {
  ((table.*Entries = reportThenCall<Entries>), ...);
}

template <auto Entry, class Result, class Holder, class... Rest>
Result reportTextThenCall(JNIEnv* env, Holder text, Rest... rest) {
  if (isWatchedCaller(env, __builtin_return_address(0))) report(env, readTextMethod, text);
  return (original.*Entry)(env, text, rest...);
}

template <auto... Entries>
void wrapText(Table& table) {
  ((table.*Entries = reportTextThenCall<Entries>), ...);
}

template <auto Entry, class Result, class Holder>
Result enterCritical(JNIEnv* env, Holder holder, jboolean* isCopy) {
  if (criticalDepth == 0 && isWatchedCaller(env, __builtin_return_address(0))) {
    report(env, readTextMethod, holder);
  }
  Result elements = (original.*Entry)(env, holder, isCopy);
  if (elements != nullptr) ++criticalDepth;
  return elements;
}

// The array is null for a string.
void leaveCritical(JNIEnv* env, jarray array) {
  if (criticalDepth == 0) return;  // It was entered before the table was wrapped.
  if (isWatching && array != nullptr) releasedArrays.push_back(array);
  if (--criticalDepth > 0) return;
  while (!releasedArrays.empty()) {
    jarray released = releasedArrays.back();
    releasedArrays.pop_back();
    if (env->IsInstanceOf(released, doubleArray) != JNI_FALSE ||
        env->IsInstanceOf(released, floatArray) != JNI_FALSE) {
      report(env, usedMethod, released);
    }
  }
}

void releaseCriticalArray(JNIEnv* env, jarray array, void* elements, jint mode) {
  original.ReleasePrimitiveArrayCritical(env, array, elements, mode);
  leaveCritical(env, array);
}

void releaseCriticalString(JNIEnv* env, jstring text, const jchar* letters) {
  original.ReleaseStringCritical(env, text, letters);
  leaveCritical(env, nullptr);
}

jclass keep(JNIEnv* env, jclass type) { return static_cast<jclass>(env->NewGlobalRef(type)); }

void wrapTable(JNIEnv* env, jclass type) {
  // This reference also keeps the library loaded for as long as the table points into it.
  javaSide = keep(env, type);
  usedMethod = env->GetStaticMethodID(type, "used", "(Ljava/lang/Object;)V");
  readTextMethod = env->GetStaticMethodID(type, "readText", "(Ljava/lang/Object;)V");
  doubleArray = keep(env, env->FindClass("[D"));
  floatArray = keep(env, env->FindClass("[F"));

  // It is changed in the JVM's own copy, since a later JVM's table is longer than ours.
  ToolMemory<Table> copy(env);
  require(tools(env).GetJNIFunctionTable(&copy.data));
  Table& table = *copy.data;
  original = table;
  wrap<&Table::GetDoubleField, &Table::SetDoubleField, &Table::GetStaticDoubleField,
       &Table::SetStaticDoubleField, &Table::GetDoubleArrayRegion, &Table::SetDoubleArrayRegion,
       &Table::GetDoubleArrayElements, &Table::ReleaseDoubleArrayElements>(table);
  wrap<&Table::GetFloatField, &Table::SetFloatField, &Table::GetStaticFloatField,
       &Table::SetStaticFloatField, &Table::GetFloatArrayRegion, &Table::SetFloatArrayRegion,
       &Table::GetFloatArrayElements, &Table::ReleaseFloatArrayElements>(table);
  wrapText<&Table::GetStringChars, &Table::GetStringUTFChars, &Table::GetStringRegion,
           &Table::GetStringUTFRegion, &Table::GetByteArrayElements, &Table::GetByteArrayRegion,
           &Table::GetCharArrayElements, &Table::GetCharArrayRegion>(table);
  wrapCalls(env, table);
  table.GetPrimitiveArrayCritical = enterCritical<&Table::GetPrimitiveArrayCritical>;
  table.GetStringCritical = enterCritical<&Table::GetStringCritical>;
  table.ReleasePrimitiveArrayCritical = releaseCriticalArray;
  table.ReleaseStringCritical = releaseCriticalString;
  require(tools(env).SetJNIFunctionTable(&table));
}

bool isInJdk(JNIEnv* env, void* address) {
  ToolMemory<char> home(env);
  Dl_info library{};
  return tools(env).GetSystemProperty("java.home", &home.data) == JVMTI_ERROR_NONE &&
         dladdr(address, &library) != 0 &&
         std::string_view(library.dli_fname).starts_with(std::string(home.data) + '/');
}

}  // namespace

bool revenant::detail::isWatchedCaller(JNIEnv* env, void* address) {
  if (!isWatching) return false;
  // dladdr reads a whole table of symbols.
  thread_local std::unordered_map<void*, bool> isJdks;
  const auto [known, isNew] = isJdks.try_emplace(address);
  if (isNew) known->second = isInJdk(env, address);
  return !known->second;
}

// The caller holds a lock.
extern "C" JNIEXPORT void Java_revenant_detail_JniWatch_setWatching(JNIEnv* env, jclass type,
                                                                    jboolean watches) {
  guarded(env, [&] {
    [[maybe_unused]] static const bool isWrapped = (wrapTable(env, type), true);
    isWatching = watches != JNI_FALSE;
  });
}

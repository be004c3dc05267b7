// The native methods of revenant.detail.References.
#include <span>
#include <vector>

#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

constexpr jint kStaticModifier = 0x8;

bool holdsReference(JNIEnv* env, jclass type, jfieldID field) {
  ToolMemory<char> descriptor(env);
  require(tools(env).GetFieldName(type, field, nullptr, &descriptor.data, nullptr));
  return *descriptor.data == 'L' || *descriptor.data == '[';
}

}  // namespace

extern "C" {

JNIEXPORT jlongArray Java_revenant_detail_References_fieldsOf(JNIEnv* env, jclass /*self*/,
                                                              jclass type, jboolean areStatic) {
  return guarded(env, [&] {
    ToolMemory<jfieldID> fields(env);
    jint count = 0;
    require(tools(env).GetClassFields(type, &count, &fields.data));
    std::vector<jlong> chosen;
    for (jfieldID field : std::span(fields.data, count)) {
      jint modifiers = 0;
      require(tools(env).GetFieldModifiers(type, field, &modifiers));
      const bool isStatic = (modifiers & kStaticModifier) != 0;
      if (isStatic == (areStatic != JNI_FALSE) && holdsReference(env, type, field)) {
        chosen.push_back(reinterpret_cast<jlong>(field));
      }
    }
    const auto size = static_cast<jsize>(chosen.size());
    jlongArray result = env->NewLongArray(size);
    if (result != nullptr) env->SetLongArrayRegion(result, 0, size, chosen.data());
    return result;
  });
}

JNIEXPORT jobject Java_revenant_detail_References_read(JNIEnv* env, jclass /*self*/, jclass type,
                                                       jobject holder, jlong handle) {
  auto* const field = reinterpret_cast<jfieldID>(handle);
  return holder == nullptr ? env->GetStaticObjectField(type, field)
                           : env->GetObjectField(holder, field);
}

JNIEXPORT jobjectArray Java_revenant_detail_References_preparedClasses(JNIEnv* env, jclass self) {
  return guarded(env, [&] {
    jclass classOfClasses = env->GetObjectClass(self);
    ToolMemory<jclass> loaded(env);
    jint count = 0;
    require(tools(env).GetLoadedClasses(&count, &loaded.data));
    admitReferences(env, count);
    jobjectArray result = env->NewObjectArray(count, classOfClasses, nullptr);
    for (jint k = 0; result != nullptr && k < count; ++k) {
      jint status = 0;
      require(tools(env).GetClassStatus(loaded.data[k], &status));
      if ((status & JVMTI_CLASS_STATUS_PREPARED) != 0) {
        env->SetObjectArrayElement(result, k, loaded.data[k]);
      }
    }
    return result;
  });
}

}  // extern "C"

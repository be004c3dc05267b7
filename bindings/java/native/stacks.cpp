// The native methods of revenant.detail.Stacks. A running JVM grants the capabilities they need.
#include <span>
#include <vector>

#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

constexpr jlong kThreadTag = 1;
constexpr jlong kLocalTag = 2;

jvmtiEnv& capableTools(JNIEnv* env) {
  [[maybe_unused]] static const bool isCapable = [&] {
    jvmtiCapabilities wanted{};
    wanted.can_tag_objects = 1;
    wanted.can_get_thread_cpu_time = 1;
    require(tools(env).AddCapabilities(&wanted));
    return true;
  }();
  return tools(env);
}

// It follows no reference, and stops after the stacks: the JVM then need not pass over the heap.
jint tagLocal(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* place, jlong /*classTag*/,
              jlong /*referrerClassTag*/, jlong /*size*/, jlong* tag, jlong* /*referrerTag*/,
              jint /*length*/, void* data) {
  bool& hasMetStacks = *static_cast<bool*>(data);
  if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL) {
    hasMetStacks = true;
    if (place->stack_local.thread_tag == kThreadTag && *tag == 0) *tag = kLocalTag;
    return 0;
  }
  const bool isOfStacks =
      kind == JVMTI_HEAP_REFERENCE_THREAD || kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL;
  return hasMetStacks && !isOfStacks ? JVMTI_VISIT_ABORT : 0;
}

}  // namespace

extern "C" {

JNIEXPORT jobjectArray Java_revenant_detail_Stacks_classesOf(JNIEnv* env, jclass self,
                                                             jthread thread) {
  return guarded(env, [&] {
    std::vector<jvmtiFrameInfo> frames(32);
    jint count = 0;
    do {
      frames.resize(2 * frames.size());
      const auto room = static_cast<jint>(frames.size());
      if (tools(env).GetStackTrace(thread, 0, room, frames.data(), &count) != JVMTI_ERROR_NONE) {
        count = 0;  // It has ended.
      }
    } while (count == std::ssize(frames));
    jobjectArray result = env->NewObjectArray(count, env->GetObjectClass(self), self);
    for (jint k = 0; result != nullptr && k < count; ++k) {
      jclass type = nullptr;
      // A class may have been unloaded since.
      if (tools(env).GetMethodDeclaringClass(frames[k].method, &type) != JVMTI_ERROR_NONE) continue;
      env->SetObjectArrayElement(result, k, type);
      env->DeleteLocalRef(type);
    }
    return result;
  });
}

// The caller holds a lock, since the tags are shared.
JNIEXPORT jobjectArray Java_revenant_detail_Stacks_localsOf(JNIEnv* env, jclass self,
                                                            jthread thread) {
  return guarded(env, [&] {
    jvmtiEnv& heap = capableTools(env);
    jvmtiHeapCallbacks callbacks{};
    callbacks.heap_reference_callback = tagLocal;
    bool hasMetStacks = false;
    require(heap.SetTag(thread, kThreadTag));
    require(heap.FollowReferences(0, nullptr, nullptr, &callbacks, &hasMetStacks));
    require(heap.SetTag(thread, 0));

    ToolMemory<jobject> locals(env);
    jint count = 0;
    require(heap.GetObjectsWithTags(1, &kLocalTag, &count, &locals.data, nullptr));
    admitReferences(env, count);
    for (jobject local : std::span(locals.data, count)) require(heap.SetTag(local, 0));
    jobjectArray result = env->NewObjectArray(count, env->GetSuperclass(self), nullptr);
    for (jint k = 0; result != nullptr && k < count; ++k) {
      env->SetObjectArrayElement(result, k, locals.data[k]);
    }
    return result;
  });
}

JNIEXPORT jlong Java_revenant_detail_Stacks_timeOf(JNIEnv* env, jclass /*self*/, jthread thread) {
  return guarded(env, [&] {
    jlong time = 0;
    return capableTools(env).GetThreadCpuTime(thread, &time) == JVMTI_ERROR_NONE ? time : -1;
  });
}

}  // extern "C"

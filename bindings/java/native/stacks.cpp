// The native methods of revenant.detail.Stacks. A running JVM grants the capabilities they need.
#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

enum Tag : jlong { kNone, kFound, kChosen, kClosed };

// An environment for one search, whose tags end with it.
class Search {
 public:
  explicit Search(JNIEnv* env) : env_(env), tools_(newTools(env)) {
    jvmtiCapabilities wanted{};
    wanted.can_tag_objects = 1;
    require(tools_.AddCapabilities(&wanted));
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() { tools_.DisposeEnvironment(); }

  void mark(jobject object, Tag tag) { require(tools_.SetTag(object, tag)); }

  void markEach(jobjectArray objects, Tag tag) {
    for (jsize k = 0, count = env_->GetArrayLength(objects); k < count; ++k) {
      jobject object = env_->GetObjectArrayElement(objects, k);
      mark(object, tag);
      env_->DeleteLocalRef(object);
    }
  }

  // Gives what the visitor tags as found. No thread runs while it visits.
  jobjectArray run(jvmtiHeapReferenceCallback visitor, void* data) {
    jclass element = env_->FindClass("java/lang/Object");
    jvmtiHeapCallbacks callbacks{};
    callbacks.heap_reference_callback = visitor;
    require(tools_.FollowReferences(0, nullptr, nullptr, &callbacks, data));

    ToolMemory<jobject> found(env_);
    const jlong tag = kFound;
    jint count = 0;
    require(tools_.GetObjectsWithTags(1, &tag, &count, &found.data, nullptr));
    admitReferences(env_, count);
    jobjectArray result = env_->NewObjectArray(count, element, nullptr);
    for (jint k = 0; result != nullptr && k < count; ++k) {
      env_->SetObjectArrayElement(result, k, found.data[k]);
    }
    return result;
  }

 private:
  JNIEnv* env_;
  jvmtiEnv& tools_;
};

// It follows no reference, and stops after the stacks: the JVM then need not pass over the heap.
jint tagLocal(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* place, jlong /*classTag*/,
              jlong /*referrerClassTag*/, jlong /*size*/, jlong* tag, jlong* /*referrerTag*/,
              jint /*length*/, void* data) {
  bool& hasMetStacks = *static_cast<bool*>(data);
  if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL) {
    hasMetStacks = true;
    if (place->stack_local.thread_tag == kChosen && *tag == kNone) *tag = kFound;
    return 0;
  }
  const bool isOfStacks =
      kind == JVMTI_HEAP_REFERENCE_THREAD || kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL;
  return hasMetStacks && !isOfStacks ? JVMTI_VISIT_ABORT : 0;
}

// It starts from what is chosen and from each thread that is not closed, and enters no instance of
// a closed class.
jint tagReached(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* place, jlong classTag,
                jlong /*referrerClassTag*/, jlong /*size*/, jlong* tag, jlong* /*referrerTag*/,
                jint /*length*/, void* /*data*/) {
  if (*tag == kChosen) return JVMTI_VISIT_OBJECTS;
  const bool leadsOn =
      kind == JVMTI_HEAP_REFERENCE_FIELD || kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD ||
      kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT || kind == JVMTI_HEAP_REFERENCE_THREAD ||
      (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL && place->stack_local.thread_tag != kClosed);
  if (!leadsOn || *tag != kNone) return 0;
  *tag = kFound;
  return classTag == kClosed ? 0 : JVMTI_VISIT_OBJECTS;
}

}  // namespace

extern "C" {

JNIEXPORT jobjectArray Java_revenant_detail_Stacks_localsOf(JNIEnv* env, jclass /*self*/,
                                                            jthread thread) {
  return guarded(env, [&] {
    Search search(env);
    search.mark(thread, kChosen);
    bool hasMetStacks = false;
    return search.run(tagLocal, &hasMetStacks);
  });
}

JNIEXPORT jobjectArray Java_revenant_detail_Stacks_reachAtOnce(JNIEnv* env, jclass /*self*/,
                                                               jobjectArray withStatics,
                                                               jobjectArray closed) {
  return guarded(env, [&] {
    Search search(env);
    search.markEach(closed, kClosed);
    search.markEach(withStatics, kChosen);
    // Unlike an argument, a local reference is among the JVM's roots.
    search.mark(env->NewLocalRef(withStatics), kChosen);
    return search.run(tagReached, nullptr);
  });
}

JNIEXPORT jlong Java_revenant_detail_Stacks_timeOf(JNIEnv* env, jclass /*self*/, jthread thread) {
  return guarded(env, [&] {
    jvmtiCapabilities wanted{};
    wanted.can_get_thread_cpu_time = 1;
    [[maybe_unused]] static const bool isCapable =
        (require(tools(env).AddCapabilities(&wanted)), true);
    jlong time = 0;
    return tools(env).GetThreadCpuTime(thread, &time) == JVMTI_ERROR_NONE ? time : -1;
  });
}

}  // extern "C"

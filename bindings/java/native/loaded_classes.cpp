// The native method of revenant.detail.LoadedClasses.
#include <atomic>

#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

std::atomic<jlong> preparedCount;

void startCounting(JNIEnv* env) {
  jvmtiEventCallbacks callbacks{};
  callbacks.ClassPrepare = [](jvmtiEnv*, JNIEnv*, jthread, jclass) { ++preparedCount; };
  require(tools(env).SetEventCallbacks(&callbacks, sizeof callbacks));
  require(tools(env).SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, nullptr));
}

}  // namespace

extern "C" JNIEXPORT jlong Java_revenant_detail_LoadedClasses_preparedCount(JNIEnv* env,
                                                                            jclass /*self*/) {
  return guarded(env, [&] {
    [[maybe_unused]] static const bool isCounting = (startCounting(env), true);
    return preparedCount.load();
  });
}

// The native method of revenant.detail.Cleanups.
#include "jni_support.hpp"
#include "tool_interface.hpp"

using namespace revenant::detail;

namespace {

jclass cleanups = nullptr;
jmethodID started = nullptr;

void tellOfStart(jvmtiEnv* /*tools*/, JNIEnv* env, jthread thread) {
  env->CallStaticVoidMethod(cleanups, started, thread);
  // The user's thread must not begin with an exception of ours.
  env->ExceptionClear();
}

}  // namespace

extern "C" JNIEXPORT void Java_revenant_detail_Cleanups_hearOfStarts(JNIEnv* env, jclass self) {
  guarded(env, [&] {
    cleanups = static_cast<jclass>(env->NewGlobalRef(self));
    started = env->GetStaticMethodID(self, "started", "(Ljava/lang/Thread;)V");
    jvmtiEnv& own = newTools(env);
    jvmtiEventCallbacks callbacks{};
    callbacks.ThreadStart = tellOfStart;
    require(own.SetEventCallbacks(&callbacks, sizeof callbacks));
    require(own.SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_THREAD_START, nullptr));
  });
}

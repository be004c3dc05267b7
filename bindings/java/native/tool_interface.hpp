// The JVM's tool interface. What we use of it needs no native agent.
#pragma once

#include <jvmti.h>

#include <stdexcept>
#include <string>

namespace revenant::detail {

inline void require(jint error) {
  if (error == 0) return;
  throw std::runtime_error("this JVM's tool interface failed with error " + std::to_string(error) +
                           ": use a JVM that has JVM TI, such as OpenJDK's server VM");
}

inline jvmtiEnv& newTools(JNIEnv* env) {
  JavaVM* machine = nullptr;
  void* made = nullptr;
  require(env->GetJavaVM(&machine));
  require(machine->GetEnv(&made, JVMTI_VERSION_1_2));
  return *static_cast<jvmtiEnv*>(made);
}

inline jvmtiEnv& tools(JNIEnv* env) {
  static jvmtiEnv& shared = newTools(env);
  return shared;
}

// For the local references that one of its functions has made. This only tells -Xcheck:jni of them.
inline void admitReferences(JNIEnv* env, jint count) {
  env->EnsureLocalCapacity(count + 2);
  env->ExceptionClear();
}

// Owns what one of its functions allocates.
template <class Element>
class ToolMemory {
 public:
  explicit ToolMemory(JNIEnv* env) : tools_(tools(env)) {}
  ToolMemory(const ToolMemory&) = delete;
  ToolMemory& operator=(const ToolMemory&) = delete;
  ~ToolMemory() { tools_.Deallocate(reinterpret_cast<unsigned char*>(data)); }

  Element* data = nullptr;

 private:
  jvmtiEnv& tools_;
};

}  // namespace revenant::detail

// What the wrappers of JNI's functions share.
#pragma once

#include <jni.h>

#include <atomic>

namespace revenant::detail {

using Table = JNINativeInterface_;

inline Table original;
inline std::atomic<bool> isWatching;
// The class revenant.detail.JniWatch.
inline jclass javaSide;

// Whether a run is going, and the code at the address is not the JDK's. That makes calls and reads
// text for its own ends, as when it loads a class.
bool isWatchedCaller(JNIEnv* env, void* address);

// Wraps the functions that call a method or a constructor.
void wrapCalls(JNIEnv* env, Table& table);

}  // namespace revenant::detail

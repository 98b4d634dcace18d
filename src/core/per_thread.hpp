#pragma once

#include <cstddef>
#include <new>

namespace reaxis {

/// The calling thread's `T`. Unlike a plain `thread_local`, it may still be used from an exit
/// handler or a static's destructor: when the thread ends it is emptied, not destroyed.
template <class T>
T& per_thread() {
  alignas(T) thread_local std::byte storage[sizeof(T)];
  thread_local T* value = nullptr;
  if (value == nullptr) {
    value = new (storage) T();
    struct Emptier {
      ~Emptier() { *value = T(); }
    };
    thread_local const Emptier emptier;
  }
  return *value;
}

}  // namespace reaxis

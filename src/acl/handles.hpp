#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <new>
#include <optional>

namespace reaxis::acl {

/// The one `T` of the process. It is never destroyed, because programs call ACL from the
/// destructors of their own statics.
template <class T>
T& lasting() {
  alignas(T) static std::byte storage[sizeof(T)];
  static T* const instance = new (storage) T;
  return *instance;
}

/// A number that no handle of any kind has had before.
std::uintptr_t new_handle();

/// The live objects of one kind. Handles are never reused or dereferenced, so one that is stale or
/// of another kind is simply not found.
template <class Value>
class Handles {
 public:
  void* add(Value value) {
    void* handle = reinterpret_cast<void*>(new_handle());
    const std::lock_guard lock(mutex_);
    values_.emplace(handle, std::move(value));
    return handle;
  }

  std::optional<Value> find(const void* handle) const {
    const std::lock_guard lock(mutex_);
    const auto entry = values_.find(handle);
    if (entry == values_.end()) return std::nullopt;
    return entry->second;
  }

  /// These two return whether the handle was live.
  bool replace(const void* handle, Value value) {
    const std::lock_guard lock(mutex_);
    const auto entry = values_.find(handle);
    if (entry != values_.end()) entry->second = std::move(value);
    return entry != values_.end();
  }

  bool remove(const void* handle) {
    const std::lock_guard lock(mutex_);
    return values_.erase(handle) != 0;
  }

 private:
  mutable std::mutex mutex_;
  std::map<const void*, Value> values_;
};

}  // namespace reaxis::acl

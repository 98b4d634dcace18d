// Device memory is host memory whose blocks are on record, so that overruns can be refused.
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "acl/boundary.hpp"
#include "acl/handles.hpp"
#include "acl/runtime.hpp"
#include "core/host_buffer.hpp"

namespace reaxis::acl {
namespace {

// More than any machine can address. Below it, sizes are safe to add as `Index`.
constexpr std::size_t kMostBytes = std::size_t{1} << 56;

struct Allocator {
  const char* allocate;
  const char* free;
};
constexpr Allocator kDevice{"aclrtMalloc", "aclrtFree"};
constexpr Allocator kHost{"aclrtMallocHost", "aclrtFreeHost"};

struct Block {
  HostBuffer memory;
  const Allocator* allocator;
};

struct Heap {
  std::mutex mutex;
  std::map<std::uintptr_t, Block> blocks;
};

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

std::string spell(const void* pointer) {
  char text[24];
  std::snprintf(text, sizeof text, "%p", pointer);
  return text;
}

aclError allocate(const Allocator& allocator, void** result, std::size_t size) {
  return runtime_call(allocator.allocate, [&] {
    required(result, "the pointer to the result", ACL_ERROR_INVALID_PARAM);
    if (size == 0) reject(ACL_ERROR_INVALID_PARAM, "size is 0");
    if (size > kMostBytes)
      reject(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot allocate ", size, " bytes");
    HostBuffer memory(static_cast<Index>(size), "a block");
    void* start = memory.data();
    auto& heap = lasting<Heap>();
    const std::lock_guard lock(heap.mutex);
    heap.blocks.emplace(address_of(start), Block{std::move(memory), &allocator});
    *result = start;
  });
}

aclError release(const Allocator& allocator, void* start) {
  return runtime_call(allocator.free, [&] {
    required(start, "the pointer", ACL_ERROR_INVALID_PARAM);
    auto& heap = lasting<Heap>();
    const std::lock_guard lock(heap.mutex);
    const auto entry = heap.blocks.find(address_of(start));
    if (entry == heap.blocks.end()) {
      reject(ACL_ERROR_RT_PARAM_INVALID, spell(start), " is not from ", allocator.allocate,
             ", or has been freed");
    }
    if (const Allocator* source = entry->second.allocator; source != &allocator) {
      reject(ACL_ERROR_RT_PARAM_INVALID, spell(start), " is from ", source->allocate,
             ", and needs ", source->free);
    }
    heap.blocks.erase(entry);
  });
}

void check_access(const void* pointer, std::size_t count, const char* name) {
  if (count > kMostBytes) reject(ACL_ERROR_RT_PARAM_INVALID, "count ", count, " is too large");
  check_block(pointer, {0, static_cast<Index>(count)}, name, ACL_ERROR_RT_PARAM_INVALID);
}

void check_room(std::size_t count, std::size_t room, const char* name) {
  if (count > room)
    reject(ACL_ERROR_RT_PARAM_INVALID, "count ", count, " exceeds ", name, " ", room);
}

void copy(void* dst, std::size_t room, const void* src, std::size_t count, aclrtMemcpyKind kind,
          aclrtStream stream) {
  if (count == 0) return;
  required(dst, "dst", ACL_ERROR_INVALID_PARAM);
  required(src, "src", ACL_ERROR_INVALID_PARAM);
  if (kind < ACL_MEMCPY_HOST_TO_HOST || kind > ACL_MEMCPY_INTER_DEVICE_TO_DEVICE) {
    reject(ACL_ERROR_INVALID_PARAM, kind, " is no aclrtMemcpyKind");
  }
  check_room(count, room, "destMax");
  check_stream(stream, ACL_ERROR_RT_PARAM_INVALID);
  check_access(dst, count, "dst");
  check_access(src, count, "src");
  std::memmove(dst, src, count);
}

void fill(void* dst, std::size_t room, int value, std::size_t count, aclrtStream stream) {
  if (count == 0) return;
  required(dst, "devPtr", ACL_ERROR_INVALID_PARAM);
  check_room(count, room, "maxCount");
  check_stream(stream, ACL_ERROR_RT_PARAM_INVALID);
  check_access(dst, count, "devPtr");
  std::memset(dst, value, count);
}

}  // namespace

void check_block(const void* base, Range bytes, const char* name, int status) {
  auto& heap = lasting<Heap>();
  const std::lock_guard lock(heap.mutex);
  const auto next = heap.blocks.upper_bound(address_of(base));
  if (bytes.empty() || next == heap.blocks.begin()) return;
  const auto& [start, block] = *std::prev(next);
  const auto offset = static_cast<Index>(address_of(base) - start);
  const Index size = block.memory.size();
  if (offset < 0 || offset >= size) return;
  if (offset + bytes.begin < 0 || offset + bytes.end > size) {
    reject(status, name, " reaches outside its ", block.allocator->allocate, " block of ", size,
           " bytes: it spans bytes ", offset + bytes.begin, " to ", offset + bytes.end - 1);
  }
}

}  // namespace reaxis::acl

using namespace reaxis::acl;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return allocate(kDevice, devPtr, size);
}

aclError aclrtFree(void* devPtr) { return release(kDevice, devPtr); }

aclError aclrtMallocHost(void** hostPtr, size_t size) { return allocate(kHost, hostPtr, size); }

aclError aclrtFreeHost(void* hostPtr) { return release(kHost, hostPtr); }

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind kind) {
  return runtime_call(__func__, [&] { copy(dst, destMax, src, count, kind, nullptr); });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream) {
  return runtime_call(__func__, [&] { copy(dst, destMax, src, count, kind, stream); });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return runtime_call(__func__, [&] { fill(devPtr, maxCount, value, count, nullptr); });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream) {
  return runtime_call(__func__, [&] { fill(devPtr, maxCount, value, count, stream); });
}

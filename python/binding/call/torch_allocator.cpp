// The result cache as an allocator for PyTorch. A storage over foreign memory cannot be resized,
// but `torch.UntypedStorage(size, allocator=address)` makes an ordinary one.
//
// reaxis is built without PyTorch, so the two types of c10/core/Allocator.h are restated here, and
// are offered only if the library that is loaded proves to lay them out in the same way.
#include "binding/call/torch_allocator.hpp"

#include <dlfcn.h>

#include <cstring>

#include "reaxis/runtime.hpp"

#ifdef __GLIBC__
#include <link.h>
#endif

namespace reaxis::python {
namespace {

using TorchDeleter = void (*)(void*);

struct TorchDataPtr {
  void* data;
  std::unique_ptr<void, TorchDeleter> context;
  std::int8_t device_type = 0;  // the CPU
  std::int8_t device_index = -1;
};

// Of the same virtual functions as c10::Allocator, in the same order. It is never destroyed.
class TorchAllocator {
 public:
  virtual ~TorchAllocator() = default;

  virtual TorchDataPtr allocate(std::size_t bytes) {
    void* const data = bytes == 0 ? nullptr : allocate_result(static_cast<Index>(bytes)).release();
    return {data, {data, release}};
  }
  [[nodiscard]] virtual bool is_simple_data_ptr(const TorchDataPtr& pointer) const {
    return pointer.data == pointer.context.get();
  }
  [[nodiscard]] virtual TorchDeleter raw_deleter() const { return release; }
  virtual void copy_data(void* dst, const void* src, std::size_t bytes) const {
    std::memcpy(dst, src, bytes);
  }

 private:
  static void release(void* data) { FreeResult()(data); }
};

#if defined(__GLIBC__) && defined(__GLIBCXX__)

// A class's table has two entries of type information, and two for a virtual destructor.
enum TableEntry : int { kAllocate = 4, kIsSimpleDataPtr, kRawDeleter, kCopyData, kTableEntries };
constexpr int kEntriesBeforeFunctions = 2;

bool has_our_virtual_functions(void* c10) {
  auto* const table = static_cast<void**>(dlsym(c10, "_ZTVN3c109AllocatorE"));
  Dl_info info;
  void* symbol = nullptr;
  return table != nullptr && dladdr1(table, &info, &symbol, RTLD_DL_SYMENT) != 0 &&
         symbol != nullptr &&
         static_cast<const ElfW(Sym)*>(symbol)->st_size == kTableEntries * sizeof(void*) &&
         table[kAllocate] == table[kCopyData] &&  // both are pure
         table[kIsSimpleDataPtr] ==
             dlsym(c10, "_ZNK3c109Allocator18is_simple_data_ptrERKNS_7DataPtrE");
}

// Has PyTorch's own allocator return a pointer, into a place with room for a larger type.
bool has_our_data_ptr(void* c10) {
  struct Roomy {
    TorchDataPtr pointer;
    std::byte room[256];
  };
  const auto default_allocator =
      reinterpret_cast<void** const* (*)()>(dlsym(c10, "_ZN3c1022GetDefaultCPUAllocatorEv"));
  if (default_allocator == nullptr) return false;
  void** const* const allocator = default_allocator();
  void* const* const functions = *allocator;
  const auto allocate = reinterpret_cast<Roomy (*)(const void*, std::size_t)>(
      functions[kAllocate - kEntriesBeforeFunctions]);
  const auto raw_deleter = reinterpret_cast<TorchDeleter (*)(const void*)>(
      functions[kRawDeleter - kEntriesBeforeFunctions]);

  Roomy made = allocate(allocator, 1);
  TorchDataPtr& pointer = made.pointer;
  const bool same = pointer.data != nullptr && pointer.context.get() == pointer.data &&
                    pointer.context.get_deleter() == raw_deleter(allocator) &&
                    pointer.device_type == 0 && pointer.device_index == -1;
  // A byte is lost rather than an unknown word called.
  if (!same) static_cast<void>(pointer.context.release());  // NOLINT(*-unused-return-value)
  return same;
}

bool torch_takes_our_allocator() {
  void* const c10 = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
  if (c10 == nullptr) return false;
  const bool takes = has_our_virtual_functions(c10) && has_our_data_ptr(c10);
  dlclose(c10);
  return takes;
}

#else

bool torch_takes_our_allocator() { return false; }

#endif

}  // namespace

std::uintptr_t torch_allocator() {
  static const TorchAllocator* const allocator = new TorchAllocator;
  return torch_takes_our_allocator() ? reinterpret_cast<std::uintptr_t>(allocator) : 0;
}

}  // namespace reaxis::python

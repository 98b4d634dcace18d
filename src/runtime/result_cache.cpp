// Keeps the memory of freed results. Fresh pages must be faulted in and zeroed by the system, which
// takes longer than the permutation that fills them.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>

#include "core/byte_count.hpp"
#include "core/cache_line.hpp"
#include "core/checks.hpp"
#include "core/integer.hpp"
#include "core/text.hpp"
#include "reaxis/runtime.hpp"
#include "runtime/kept_pages.hpp"
#include "runtime/pages.hpp"

namespace reaxis {
namespace {

// Below this, malloc reuses memory well enough, and a mapping for each result would use up the
// system's count of them.
constexpr Index kMinCachedBytes = Index{1} << 20;

// Room for a few of a model's largest tensors, on a machine that will not miss it.
constexpr Index kDefaultCacheLimit = Index{1} << 30;
constexpr Index kMemoryPerCachedByte = 8;

// Sizes are rounded up to one of this many steps between powers of two, so that results whose
// shapes vary a little leave no scraps. At most an eighth is wasted.
constexpr Index kSizesPerDoubling = 8;

Index block_size_for(Index bytes) {
  return round_up(bytes, std::bit_floor(static_cast<std::uint64_t>(bytes)) / kSizesPerDoubling);
}

Index default_cache_limit() {
  const char* const text = std::getenv("REAXIS_CACHE_LIMIT");
  if (text != nullptr && *text != '\0') {
    if (const std::optional<Index> limit = parse_byte_count(text)) return *limit;
    refuse("REAXIS_CACHE_LIMIT must be a size such as 0, 256M or 2G, not ", quote(text));
  }
  return std::min(kDefaultCacheLimit, memory_ceiling() / kMemoryPerCachedByte);
}

// Nothing is allocated under the lock, so that a failed allocation can always take it.
class ResultCache {
 public:
  std::byte* lend(Index bytes) try {
    const bool mapped = detail::is_worth_caching(bytes);
    KeptPages::Spares spares;
    for (int i = mapped ? 0 : 2; i < 3; ++i) spares[i] = Extents{{nullptr, {}}}.extract(nullptr);
    if (mapped) drop_kept_when_new_fails();
    const auto take = [&] {
      return mapped ? kept_.take(block_size_for(bytes), spares)
                    : from_heap(round_up(bytes, kLineBytes), spares[2]);
    };
    const std::lock_guard lock(mutex_);
    Extents::node_type extent = take();
    if (!extent) {
      kept_.shrink_to(0);
      extent = take();
    }
    return extent ? lent_.insert(std::move(extent)).position->first : nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  void take_back(std::byte* memory) noexcept {
    const std::lock_guard lock(mutex_);
    Extents::node_type extent = lent_.extract(memory);
    if (extent.mapped().mapping == 0) return std::free(memory);
    kept_.keep(std::move(extent), limit_.load());
  }

  Index capacity(std::byte* memory) {
    const std::lock_guard lock(mutex_);
    return lent_.find(memory)->second.bytes;
  }

  Index limit() {
    if (Index unknown = kUnknown; limit_.load() == unknown) {
      limit_.compare_exchange_strong(unknown, default_cache_limit());
    }
    return limit_.load();
  }

  void set_limit(Index bytes) {
    const std::lock_guard lock(mutex_);
    limit_.store(bytes);
    kept_.shrink_to(bytes);
  }

  Index kept_bytes() {
    const std::lock_guard lock(mutex_);
    return kept_.bytes();
  }

  // Returns whether anything was kept.
  bool drop_kept() {
    const std::lock_guard lock(mutex_);
    const bool any = kept_.bytes() > 0;
    kept_.shrink_to(0);
    return any;
  }

  // Never destroyed: results may be freed while the process exits.
  static ResultCache& instance() {
    static ResultCache& cache = *new ResultCache;
    return cache;
  }

  // A child drops what was kept. Sharing it would cost both sides a copy of each page they write.
  static int register_fork_handlers() {
    return pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                          [] {
                            instance().kept_.shrink_to(0);
                            instance().mutex_.unlock();
                          });
  }

 private:
  static constexpr Index kUnknown = -1;

  static Extents::node_type from_heap(Index bytes, Extents::node_type& spare) {
    spare.key() = static_cast<std::byte*>(std::aligned_alloc(kLineBytes, bytes));
    spare.mapped() = {bytes};
    return spare.key() == nullptr ? Extents::node_type{} : std::move(spare);
  }

  // `new` calls its handler until it succeeds, wherever in the process it is. The handler that was
  // there before has its turn once nothing is kept.
  static void drop_kept_when_new_fails() {
    static constinit std::atomic<bool> is_set{false};
    static constinit std::atomic<std::new_handler> earlier{nullptr};
    if (is_set.exchange(true)) return;
    earlier = std::set_new_handler([] {
      if (instance().drop_kept()) return;
      const std::new_handler next = earlier;
      next != nullptr ? next() : throw std::bad_alloc();
    });
  }

  std::mutex mutex_;
  Extents lent_;
  KeptPages kept_;
  std::atomic<Index> limit_{kUnknown};
};

const int result_cache_fork_handlers = ResultCache::register_fork_handlers();

}  // namespace

ResultMemory allocate_result(Index bytes) {
  if (bytes < 0) refuse("a result cannot have ", bytes, " bytes");
  std::byte* const memory =
      bytes < kMaxOffset ? ResultCache::instance().lend(std::max<Index>(bytes, 1)) : nullptr;
  if (memory == nullptr) {
    fail(ErrorCode::out_of_memory, "cannot allocate ", bytes, " bytes for a result");
  }
  return ResultMemory(memory);
}

void FreeResult::operator()(void* memory) const noexcept {
  if (memory != nullptr) ResultCache::instance().take_back(static_cast<std::byte*>(memory));
}

Index cache_limit() { return ResultCache::instance().limit(); }

void set_cache_limit(Index bytes) {
  if (bytes < 0) refuse("the cache limit must be 0 or more bytes, not ", bytes);
  ResultCache::instance().set_limit(bytes);
}

Index cached_bytes() { return ResultCache::instance().kept_bytes(); }

void empty_cache() { ResultCache::instance().drop_kept(); }

bool detail::is_worth_caching(Index bytes) { return bytes >= kMinCachedBytes && cache_limit() > 0; }

Index detail::result_capacity(const void* memory) {
  return ResultCache::instance().capacity(static_cast<std::byte*>(const_cast<void*>(memory)));
}

}  // namespace reaxis

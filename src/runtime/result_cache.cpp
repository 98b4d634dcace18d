// Keeps the memory of freed results. Fresh pages must be faulted in and zeroed by the system, which
// takes longer than the permutation that fills them.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <list>
#include <mutex>
#include <new>
#include <sstream>
#include <string_view>
#include <unordered_map>

#include "core/cache_line.hpp"
#include "core/checks.hpp"
#include "core/integer.hpp"
#include "core/text.hpp"
#include "reaxis/runtime.hpp"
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
// shapes vary a little share blocks. At most an eighth is wasted.
constexpr Index kSizesPerDoubling = 8;

// The newest blocks, up to this much, are not yet offered to the system. An offer interrupts every
// thread of the process, and slows the next write of each page. glibc's malloc holds as much.
constexpr Index kUnofferedBytes = Index{32} << 20;

Index block_size_for(Index bytes) {
  return round_up(bytes, std::bit_floor(static_cast<std::uint64_t>(bytes)) / kSizesPerDoubling);
}

// As the command line reads sizes: 4096, 256M, 1.5G or 512MiB.
Index parse_cache_limit(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  std::istringstream stream{std::string(digits)};
  stream.imbue(std::locale::classic());
  double number = 0;
  const bool is_number = stream >> number && stream.eof();
  std::string unit = to_upper(text.substr(digits.size()));
  if (unit.ends_with('B')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('I')) unit.pop_back();
  for (const std::string_view known : {"", "K", "M", "G", "T"}) {
    if (is_number && unit == known && number < kMaxOffset) return static_cast<Index>(number);
    number *= 1024;
  }
  refuse("REAXIS_CACHE_LIMIT must be a size such as 0, 256M or 2G, not ", quote(text));
}

Index default_cache_limit() {
  const char* const text = std::getenv("REAXIS_CACHE_LIMIT");
  if (text != nullptr && *text != '\0') return parse_cache_limit(text);
  return std::min(kDefaultCacheLimit, memory_ceiling() / kMemoryPerCachedByte);
}

struct ResultBlock {
  std::byte* data = nullptr;
  Index bytes = 0;
  bool mapped = false;  // or else from the heap, and never kept
  bool offered = false;

  static ResultBlock from_system(Index bytes, bool mapped) {
    void* const memory = mapped ? map_pages(bytes) : std::aligned_alloc(kLineBytes, bytes);
    return {static_cast<std::byte*>(memory), bytes, mapped};
  }
  void return_to_system() const { mapped ? unmap_pages(data, bytes) : std::free(data); }
};

class ResultCache {
 public:
  std::byte* lend(Index bytes) {
    const bool mapped = detail::is_worth_caching(bytes);
    const Index size = mapped ? block_size_for(bytes) : round_up(bytes, kLineBytes);
    const std::lock_guard lock(mutex_);
    ResultBlock block = mapped ? take_kept(size) : ResultBlock{};
    if (block.data == nullptr) block = ResultBlock::from_system(size, mapped);
    if (block.data == nullptr) {
      shrink_to(0);
      block = ResultBlock::from_system(size, mapped);
      if (block.data == nullptr) return nullptr;
    }
    try {
      lent_.emplace(block.data, block);
    } catch (const std::bad_alloc&) {
      block.return_to_system();
      return nullptr;
    }
    return block.data;
  }

  void take_back(const void* memory) noexcept {
    const std::lock_guard lock(mutex_);
    const ResultBlock block = lent_.extract(memory).mapped();
    const Index limit = limit_.load();
    if (!block.mapped || block.bytes > limit) return block.return_to_system();
    shrink_to(limit - block.bytes);
    try {
      kept_.push_front(block);
    } catch (const std::bad_alloc&) {
      return block.return_to_system();
    }
    kept_bytes_ += block.bytes;
    offer_older_blocks();
  }

  Index capacity(const void* memory) {
    const std::lock_guard lock(mutex_);
    return lent_.at(memory).bytes;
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
    shrink_to(bytes);
  }

  Index kept_bytes() {
    const std::lock_guard lock(mutex_);
    return kept_bytes_;
  }

  void drop_kept() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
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
                            instance().shrink_to(0);
                            instance().mutex_.unlock();
                          });
  }

 private:
  static constexpr Index kUnknown = -1;

  // The newest block of this size, which is likeliest to be in the processor's cache; or else one
  // that is a single step larger.
  ResultBlock take_kept(Index size) {
    for (const Index wanted : {size, block_size_for(size + 1)}) {
      const auto found = std::ranges::find(kept_, wanted, &ResultBlock::bytes);
      if (found == kept_.end()) continue;
      const ResultBlock block{found->data, wanted, true};
      const bool whole = !found->offered || withdraw_pages(block.data, wanted);
      kept_.erase(found);
      kept_bytes_ -= wanted;
      if (whole) return block;
      block.return_to_system();
    }
    return {};
  }

  void shrink_to(Index bytes) noexcept {
    while (kept_bytes_ > bytes) {
      kept_bytes_ -= kept_.back().bytes;
      kept_.back().return_to_system();
      kept_.pop_back();
    }
  }

  // Under the lock, since an offer that came after the block was lent again would lose its data.
  void offer_older_blocks() noexcept {
    Index held = 0;
    for (ResultBlock& block : kept_) {
      if (block.offered) continue;
      block.offered = held + block.bytes > kUnofferedBytes;
      if (block.offered) {
        offer_pages(block.data, block.bytes);
      } else {
        held += block.bytes;
      }
    }
  }

  std::mutex mutex_;
  std::unordered_map<const void*, ResultBlock> lent_;
  std::list<ResultBlock> kept_;  // newest first
  Index kept_bytes_ = 0;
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
  if (memory != nullptr) ResultCache::instance().take_back(memory);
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
  return ResultCache::instance().capacity(memory);
}

}  // namespace reaxis

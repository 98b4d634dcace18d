// Cycle following for long runs, on many threads and without listing the cycles first.
//
// One place in every 256, chosen by a hash, is a cut, and its run is saved. That breaks each long
// cycle into chains from one cut to the next, which are independent. The cycles that no cut touches
// are short; each is then moved by whoever comes upon its lowest place.
#include <algorithm>
#include <cstring>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "inplace/phases.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::inplace {
namespace {

constexpr int kGroupBits = 8;
constexpr Index kGroupPlaces = Index{1} << kGroupBits;
// Longer runs are moved in slices, so that a few huge runs need little scratch and use all threads.
constexpr Index kMaxSliceBytes = Index{16} << 10;
// Fetching this far ahead covers the latency of memory.
constexpr Index kBytesAhead = 4096;
// Past the start of a run the hardware's prefetcher takes over.
constexpr Index kMaxPrefetchBytes = 2048;
// A task is long enough that draining its queue does not matter.
constexpr Index kTaskBytes = Index{1} << 20;

Index cut_of(Index group) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = static_cast<std::uint64_t>(group) * kGoldenRatio;
  hash = (hash ^ hash >> 32) * kGoldenRatio;
  return group * kGroupPlaces + static_cast<Index>(hash >> (64 - kGroupBits));
}

bool is_cut(Index place) { return cut_of(place >> kGroupBits) == place; }

// Carries out copies in the order given, each a little after its source was prefetched.
class CopyQueue {
 public:
  explicit CopyQueue(Index typical_bytes)
      : depth_(std::clamp(kBytesAhead / typical_bytes, Index{1}, kCapacity - 1)) {}

  void push(std::byte* to, const std::byte* from, Index bytes) {
    const Index ahead = std::min(bytes, kMaxPrefetchBytes);
    for (Index i = 0; i < ahead; i += kLineBytes) __builtin_prefetch(from + i);
    __builtin_prefetch(from + ahead - 1);
    copies_[pushed_++ % kCapacity] = {to, from, bytes};
    if (pushed_ - done_ > depth_) pop();
  }

  void drain() {
    while (done_ < pushed_) pop();
  }

 private:
  static constexpr Index kCapacity = 16;
  struct Copy {
    std::byte* to;
    const std::byte* from;
    Index bytes;
  };

  void pop() {
    const Copy& copy = copies_[done_++ % kCapacity];
    std::memcpy(copy.to, copy.from, copy.bytes);
  }

  Copy copies_[kCapacity] = {};
  Index depth_;
  Index pushed_ = 0;
  Index done_ = 0;
};

// Places are numbered run by run within a slice, and then slice by slice.
class CyclePhase final : public Phase {
 public:
  CyclePhase(const Permutation& permutation, int workers)
      : run_bytes_(permutation.width),
        runs_(permutation.batch * permutation.tensor_bytes() / run_bytes_),
        slice_bytes_(
            round_up(ceil_div(run_bytes_, ceil_div(run_bytes_, kMaxSliceBytes)), kLineBytes)),
        places_(runs_ * ceil_div(run_bytes_, slice_bytes_)),
        groups_(ceil_div(places_, kGroupPlaces)),
        workers_(workers) {
    for (int i = permutation.axes.size() - 1; i >= 0; --i) {
      digits_.push_back({permutation.axes[i].extent, permutation.axes[i].src_stride / run_bytes_});
    }
    if (permutation.batch > 1) {
      digits_.push_back({permutation.batch, permutation.tensor_bytes() / run_bytes_});
    }
  }

  [[nodiscard]] Index scratch_bytes() const override {
    return (groups_ + workers_) * slice_bytes_ + groups_ * kGroupPlaces;
  }

  void run(std::byte* data, std::byte* scratch) const override {
    std::byte* spares = scratch + groups_ * slice_bytes_;
    const Memory memory{data, scratch,
                        reinterpret_cast<std::uint8_t*>(spares + workers_ * slice_bytes_)};
    const Index task_places = ceil_div(kTaskBytes, slice_bytes_);

    for_each(groups_, task_places, [&](Index group, CopyQueue& queue, int /*worker*/) {
      std::memset(memory.moved + group * kGroupPlaces, 0, kGroupPlaces);
      if (const Index cut = cut_of(group); cut < places_) {
        const Slice slice = slice_of(cut, memory);
        queue.push(memory.saved + group * slice_bytes_, slice.at(cut), slice.bytes);
      }
    });
    for_each(groups_, ceil_div(task_places, kGroupPlaces),
             [&](Index group, CopyQueue& queue, int /*worker*/) {
               if (const Index cut = cut_of(group); cut < places_) move_chain(cut, memory, queue);
             });
    for_each(places_, task_places, [&](Index place, CopyQueue& queue, int worker) {
      if (__atomic_load_n(memory.moved + place, __ATOMIC_RELAXED) == 0) {
        move_cycle_if_lowest(place, memory, spares + worker * slice_bytes_, queue);
      }
    });
  }

 private:
  struct Digit {
    Index radix;
    Index source_step;
  };

  struct Memory {
    std::byte* data;
    std::byte* saved;     // the run of each cut
    std::uint8_t* moved;  // a flag for each place
  };

  struct Slice {
    std::byte* data;
    Index first_place;
    Index pitch;
    Index bytes;

    [[nodiscard]] std::byte* at(Index place) const { return data + (place - first_place) * pitch; }
  };

  template <class Visit>
  void for_each(Index count, Index grain, Visit visit) const {
    parallel_for(count, workers_, grain, [&](Range items, int worker) {
      CopyQueue queue(slice_bytes_);
      for (Index i = items.begin; i < items.end; ++i) visit(i, queue, worker);
      queue.drain();
    });
  }

  [[nodiscard]] Slice slice_of(Index place, const Memory& memory) const {
    const Index slice = place / runs_;
    const Index skipped = slice * slice_bytes_;
    return {memory.data + skipped, slice * runs_, run_bytes_,
            std::min(slice_bytes_, run_bytes_ - skipped)};
  }

  // The place whose run belongs at `place`.
  [[nodiscard]] Index source_of(Index place, const Slice& slice) const {
    Index rest = place - slice.first_place;
    Index source = slice.first_place;
    for (int i = 0; i + 1 < digits_.size(); ++i) {
      source += rest % digits_[i].radix * digits_[i].source_step;
      rest /= digits_[i].radix;
    }
    return source + rest * digits_.back().source_step;
  }

  // Fills `place`, then its source, and so on; returns the first place whose source `ends` it.
  template <class Ends>
  Index follow(Index place, const Slice& slice, const Memory& memory, CopyQueue& queue,
               Ends ends) const {
    while (true) {
      __atomic_store_n(memory.moved + place, 1, __ATOMIC_RELAXED);
      const Index source = source_of(place, slice);
      if (ends(source)) return place;
      queue.push(slice.at(place), slice.at(source), slice.bytes);
      place = source;
    }
  }

  void move_chain(Index cut, const Memory& memory, CopyQueue& queue) const {
    const Slice slice = slice_of(cut, memory);
    const Index last = follow(cut, slice, memory, queue, is_cut);
    const Index next_group = source_of(last, slice) >> kGroupBits;
    queue.push(slice.at(last), memory.saved + next_group * slice_bytes_, slice.bytes);
  }

  void move_cycle_if_lowest(Index first, const Memory& memory, std::byte* spare,
                            CopyQueue& queue) const {
    const Slice slice = slice_of(first, memory);
    Index place = source_of(first, slice);
    if (place == first) return;
    while (place > first) place = source_of(place, slice);
    if (place != first) return;
    queue.push(spare, slice.at(first), slice.bytes);
    const Index last =
        follow(first, slice, memory, queue, [&](Index source) { return source == first; });
    queue.push(slice.at(last), spare, slice.bytes);
  }

  Index run_bytes_;
  Index runs_;
  Index slice_bytes_;
  Index places_;
  Index groups_;
  int workers_;
  PerAxis<Digit, kMaxMoveRank> digits_;  // the result's axes, fastest first
};

}  // namespace

std::unique_ptr<Phase> along_cycles(const Permutation& permutation, Budget budget) {
  return std::make_unique<CyclePhase>(permutation, budget.workers);
}

}  // namespace reaxis::inplace

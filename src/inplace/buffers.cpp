// Tensors that fit a buffer are copied into it and permuted back, over lines that the copy has just
// brought into the cache.
#include <algorithm>
#include <optional>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "inplace/phases.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::inplace {
namespace {

// Small tensors go through the buffer together, up to a size of which two copies stay in L2.
constexpr Index kGroupBytes = Index{128} << 10;

Axes with_batch(const Permutation& permutation, Index count) {
  Axes axes = permutation.axes;
  axes.push_back({count, permutation.tensor_bytes(), permutation.tensor_bytes()});
  return axes;
}

class RoundTrip {
 public:
  RoundTrip(const Permutation& permutation, Index count, int threads)
      : bytes_(count * permutation.tensor_bytes()),
        out_({{bytes_, 1, 1}}, 1, threads),
        back_(with_batch(permutation, count), permutation.width, threads) {}

  [[nodiscard]] Index scratch_bytes() const {
    return round_up(bytes_, kLineBytes) + std::max(out_.workspace_bytes(), back_.workspace_bytes());
  }

  void run(std::byte* data, std::byte* scratch) const {
    std::byte* workspace = scratch + round_up(bytes_, kLineBytes);
    out_.run(data, scratch, workspace);
    back_.run(scratch, data, workspace);
  }

 private:
  Index bytes_;
  Mover out_;
  Mover back_;
};

class BufferPhase final : public Phase {
 public:
  // Either each of `buffers` workers has a buffer, or `threads` work together in one.
  BufferPhase(const Permutation& permutation, int buffers, int threads)
      : group_(std::clamp(kGroupBytes / permutation.tensor_bytes(), Index{1}, permutation.batch)),
        group_bytes_(group_ * permutation.tensor_bytes()),
        whole_groups_(permutation.batch / group_),
        groups_(ceil_div(permutation.batch, group_)),
        buffers_(static_cast<int>(std::min<Index>(buffers, groups_))),
        whole_(permutation, group_, threads) {
    if (groups_ > whole_groups_) last_.emplace(permutation, permutation.batch % group_, threads);
    buffer_bytes_ = std::max(whole_.scratch_bytes(), last_ ? last_->scratch_bytes() : 0);
  }

  [[nodiscard]] Index scratch_bytes() const override { return buffers_ * buffer_bytes_; }

  void run(std::byte* data, std::byte* scratch) const override {
    const auto run_groups = [&](Range groups, int worker) {
      for (Index group = groups.begin; group < groups.end; ++group) {
        const RoundTrip& trip = group == whole_groups_ && last_ ? *last_ : whole_;
        trip.run(data + group * group_bytes_, scratch + worker * buffer_bytes_);
      }
    };
    if (buffers_ == 1) return run_groups({0, groups_}, 0);
    parallel_for(groups_, buffers_, 1, run_groups);
  }

 private:
  Index group_;
  Index group_bytes_;
  Index whole_groups_;
  Index groups_;
  int buffers_;
  RoundTrip whole_;
  std::optional<RoundTrip> last_;
  Index buffer_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Phase> through_buffers(const Permutation& permutation, Budget budget) {
  if (permutation.batch >= budget.workers) {
    auto separate = std::make_unique<BufferPhase>(permutation, budget.workers, 1);
    if (separate->scratch_bytes() <= budget.bytes) return separate;
  }
  return std::make_unique<BufferPhase>(permutation, 1, budget.workers);
}

}  // namespace reaxis::inplace

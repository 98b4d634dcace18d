// A matrix whose sides have no useful factors loses a strip of its longer side, which waits in
// scratch. That costs one more pass: to close the gaps that a strip of columns leaves, or to open
// those that a strip of rows will fill.
#include <algorithm>
#include <cstring>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "inplace/phases.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::inplace {
namespace {

// Moves rows between a packed form and one with a gap after each. Every worker takes a share of the
// packed bytes, and first saves the end of it that a neighbour will overwrite.
class Gaps {
 public:
  Gaps(Index rows, Index row_bytes, Index gap_bytes, Budget budget)
      : bytes_(rows * row_bytes),
        row_bytes_(row_bytes),
        gap_bytes_(gap_bytes),
        furthest_(rows * gap_bytes),
        workers_(static_cast<int>(std::min<Index>(budget.workers, 1 + budget.bytes / furthest_))) {}

  [[nodiscard]] Index scratch_bytes() const { return (workers_ - 1) * furthest_; }

  void open(std::byte* data, std::byte* scratch) const {
    const auto endangered = [&](int worker) {
      const Range all = share(worker);
      return Range{all.begin, std::min(all.end, spaced(all.begin))};
    };
    run_workers(workers_ - 1, [&](int before) {
      const Range saved = endangered(before + 1);
      std::memcpy(scratch + before * furthest_, data + saved.begin, saved.size());
    });
    run_workers(workers_, [&](int worker) {
      const Range saved = endangered(worker);
      spread({saved.end, share(worker).end}, data + saved.end, data);
      if (worker > 0) spread(saved, scratch + (worker - 1) * furthest_, data);
    });
  }

  void close(std::byte* data, std::byte* scratch) const {
    const auto endangered = [&](int worker) {
      const Range all = share(worker);
      const Index shift = worker + 1 < workers_ ? spaced(all.end) - all.end : 0;
      return Range{std::max(all.begin, all.end - shift), all.end};
    };
    run_workers(workers_ - 1,
                [&](int worker) { pack(endangered(worker), data, scratch + worker * furthest_); });
    run_workers(workers_, [&](int worker) {
      const Range saved = endangered(worker);
      const Index begin = share(worker).begin;
      pack({begin, saved.begin}, data, data + begin);
      if (!saved.empty()) {
        std::memcpy(data + saved.begin, scratch + worker * furthest_, saved.size());
      }
    });
  }

 private:
  [[nodiscard]] Range share(int worker) const {
    return {share_begin(bytes_, workers_, worker), share_begin(bytes_, workers_, worker + 1)};
  }

  [[nodiscard]] Index spaced(Index packed) const {
    return packed + packed / row_bytes_ * gap_bytes_;
  }

  // From the last row to the first, since they move up.
  void spread(Range part, const std::byte* packed, std::byte* data) const {
    for (Index end = part.end; end > part.begin;) {
      const Index begin = std::max(part.begin, round_down(end - 1, row_bytes_));
      std::memmove(data + spaced(begin), packed + (begin - part.begin), end - begin);
      end = begin;
    }
  }

  void pack(Range part, const std::byte* data, std::byte* packed) const {
    for (Index begin = part.begin; begin < part.end;) {
      const Index end = std::min(part.end, round_up(begin + 1, row_bytes_));
      std::memmove(packed + (begin - part.begin), data + spaced(begin), end - begin);
      begin = end;
    }
  }

  Index bytes_;
  Index row_bytes_;
  Index gap_bytes_;
  Index furthest_;
  int workers_;
};

class StripPhase final : public Phase {
 public:
  StripPhase(const Permutation& matrices, Index excess, Phases rest, Budget budget)
      : batch_(matrices.batch),
        matrix_bytes_(matrices.tensor_bytes()),
        tall_(matrices.axes[1].extent >= matrices.axes[0].extent),
        short_side_(matrices.axes[tall_ ? 0 : 1].extent),
        long_bytes_(matrix_bytes_ / short_side_),
        kept_bytes_(long_bytes_ - excess * matrices.width),
        strip_bytes_(short_side_ * excess * matrices.width),
        strip_(strip_axes(excess, matrices.width), matrices.width, 1),
        gaps_(short_side_, kept_bytes_, long_bytes_ - kept_bytes_,
              {budget.workers, budget.bytes - round_up(strip_bytes_, kLineBytes)}),
        rest_(std::move(rest)) {}

  [[nodiscard]] Index scratch_bytes() const override {
    return round_up(strip_bytes_, kLineBytes) +
           std::max({strip_.workspace_bytes(), gaps_.scratch_bytes(), rest_.scratch_bytes()});
  }

  void run(std::byte* data, std::byte* scratch) const override {
    std::byte* strip = scratch;
    std::byte* spare = scratch + round_up(strip_bytes_, kLineBytes);
    for (Index i = 0; i < batch_; ++i) {
      std::byte* matrix = data + i * matrix_bytes_;
      std::byte* last_rows = matrix + matrix_bytes_ - strip_bytes_;
      if (tall_) {
        std::memcpy(strip, last_rows, strip_bytes_);
        rest_.run(matrix, spare);
        gaps_.open(matrix, spare);
        strip_.run(strip, matrix + kept_bytes_, spare);
      } else {
        strip_.run(matrix + kept_bytes_, strip, spare);
        gaps_.close(matrix, spare);
        rest_.run(matrix, spare);
        std::memcpy(last_rows, strip, strip_bytes_);
      }
    }
  }

 private:
  // Between the strip, as `excess` dense rows, and the ends of the long rows.
  [[nodiscard]] Axes strip_axes(Index excess, Index width) const {
    if (tall_) return {{short_side_, width, long_bytes_}, {excess, short_side_ * width, width}};
    return {{short_side_, long_bytes_, width}, {excess, width, short_side_ * width}};
  }

  Index batch_;
  Index matrix_bytes_;
  bool tall_;
  Index short_side_;
  Index long_bytes_;
  Index kept_bytes_;
  Index strip_bytes_;
  Mover strip_;
  Gaps gaps_;
  Phases rest_;
};

}  // namespace

std::unique_ptr<Phase> without_strip(const Permutation& matrices, Index excess, Phases rest,
                                     Budget budget) {
  return std::make_unique<StripPhase>(matrices, excess, std::move(rest), budget);
}

}  // namespace reaxis::inplace

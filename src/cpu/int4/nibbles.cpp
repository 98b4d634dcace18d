// A move of 4-bit elements becomes a move of bytes, in the first of three ways that fits:
//
//   1. It keeps the two elements of each byte together.
//   2. It transposes whole bytes, after which pairs of rows exchange halves:
//        a0 a1 | a2 a3    bytes move    a0 a1 | c0 c1    halves swap    a0 b0 | c0 d0
//        b0 b1 | b2 b3        ->        b0 b1 | d0 d1        ->         a1 b1 | c1 d1
//   3. Each tile is unpacked to a byte for each element, moved, and packed again.
#include "cpu/int4/nibbles.hpp"

#include <algorithm>
#include <optional>

#include "core/fail.hpp"
#include "core/simplify.hpp"
#include "cpu/int4/unpacked.hpp"
#include "cpu/run/tiled_moves.hpp"
#include "runtime/scratch.hpp"

namespace reaxis::cpu {
namespace {

// Each row of a pair is written on its own, so short ones would be written in crumbs.
constexpr Index kMinPairedRowElements = 128;

// Turns the nibbles of a move into bytes, and notes whether they were all whole.
struct Halver {
  bool even = true;

  void operator()(Index& value) {
    even &= value % 2 == 0;
    value /= 2;
  }
};

std::optional<Job> as_bytes(Move move) {
  if (move.axes.empty() || move.axes.back().dst_stride != 1) return std::nullopt;
  Axis& last = move.axes.back();
  Axis& first = *std::ranges::min_element(move.axes, {}, [&](const Axis& axis) {
    return axis.src_stride != 1 ? 2 : &axis == &last ? 0 : 1;
  });
  const bool transposes = &first != &last;
  if (first.src_stride != 1 ||
      (transposes && (move.has_padding() || last.extent < kMinPairedRowElements))) {
    return std::nullopt;
  }
  Halver halve;
  Axis pair(2, last.src_stride, first.dst_stride);
  halve(move.src_offset);
  halve(move.dst_offset);
  for (Axis& axis : move.axes) {
    const bool in_pairs = &axis == &first || &axis == &last;
    halve(in_pairs ? axis.extent : axis.src_stride);
    halve(in_pairs ? axis.padding : axis.dst_stride);
  }
  if (transposes) {
    halve(pair.src_stride);
    halve(pair.dst_stride);
  }
  if (!halve.even) return std::nullopt;
  if (!transposes) return Job{simplify(move), 1, 1};

  move.axes.push_back(pair);
  drop_unit_axes(move);
  sort_by_destination(move);
  const auto place = static_cast<int>(std::ranges::find(move.axes, pair) - move.axes.begin());
  return Job{.move = move, .src_width = 1, .dst_width = 1, .pair_axis = place};
}

// A description of a move of bytes, in nibbles.
PlanInfo in_nibbles(PlanInfo info) {
  info.move.src_offset *= 2;
  info.move.dst_offset *= 2;
  for (Axis& axis : info.move.axes) {
    axis.src_stride *= 2;
    axis.dst_stride *= 2;
  }
  info.tile_order.push_back(info.move.axes.size());
  info.tile.push_back(2);
  info.move.axes.push_back({2, 1, 1});
  info.kernel += ", on pairs of 4-bit elements";
  return info;
}

class NibbleExecutor final : public Executor {
 public:
  NibbleExecutor(const Problem& problem, const PlanOptions& options, unsigned variant) {
    std::vector<Job> jobs;
    Index largest = 0;
    for (const Move& move : problem.moves) {
      const std::optional<Job> job = as_bytes(move);
      if (move.element_count() > largest) {
        largest = move.element_count();
        largest_unpacked_ = job ? std::nullopt : std::optional(unpacked_.size());
      }
      job ? jobs.push_back(*job) : unpack_in_tiles(move, options, unpacked_);
    }
    if (!jobs.empty())
      bytes_.emplace(std::move(jobs), Setting{&active_isa(), caches(), options}, variant);
    for (const Unpacked& part : unpacked_)
      scratch_bytes_ = std::max(scratch_bytes_, part.scratch_bytes());
  }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    const ScratchLoan scratch(workspace_bytes(), options.workspace);
    if (bytes_) {
      bytes_->run({src, dst, nullptr},
                  {scratch.data(), static_cast<std::size_t>(bytes_->workspace_bytes())});
    }
    for (const Unpacked& part : unpacked_) part.run(src, dst, scratch.data());
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info =
        largest_unpacked_ ? unpacked_[*largest_unpacked_].info() : in_nibbles(bytes_->info());
    info.workspace_bytes = workspace_bytes();
    return info;
  }

  [[nodiscard]] Index workspace_bytes() const override {
    const Index bytes = std::max(scratch_bytes_, bytes_ ? bytes_->workspace_bytes() : 0);
    return bytes == 0 ? 0 : bytes + kLineBytes;
  }

 private:
  std::optional<TiledMoves> bytes_;
  std::vector<Unpacked> unpacked_;
  std::optional<std::size_t> largest_unpacked_;
  Index scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executor> compile_nibbles(const Problem& problem, const PlanOptions& options,
                                          unsigned variant) {
  return std::make_unique<NibbleExecutor>(problem, options, variant);
}

}  // namespace reaxis::cpu

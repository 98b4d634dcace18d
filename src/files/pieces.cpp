#include "files/pieces.hpp"

#include <algorithm>
#include <cmath>

#include "core/integer.hpp"

namespace reaxis::files {
namespace {

// Larger slabs gain nothing once their runs are long, and delay the first write.
constexpr Index kAmpleSlab = Index{8} << 20;
constexpr Index kLongRun = Index{128} << 10;

// A system call costs about as much as copying a page, so shorter gaps are read through.
constexpr Index kRunCost = 4096;

// Odd nibble strides up to this are left within a run.
constexpr Index kShortOddStride = 64;
// Each split doubles the moves. Four serve any permutation's two fast axes on each side.
constexpr int kMaxParitySplits = 4;

// Runs of 4-bit elements must all begin in the same half of a byte. Along an axis with an odd
// stride, the even and the odd positions therefore become two moves.
void split_by_parity(const Move& move, int splits, Moves& result) {
  const auto is_awkward = [](Index stride) {
    return stride % 2 != 0 && magnitude(stride) > kShortOddStride;
  };
  for (int i = move.axes.size() - 1; splits > 0 && i >= 0; --i) {
    const Axis& axis = move.axes[i];
    if (axis.extent < 2 || !(is_awkward(axis.src_stride) || is_awkward(axis.dst_stride))) continue;
    for (const Index parity : {0, 1}) {
      Move half = restrict_axis(move, i, {parity, axis.extent});
      const Index extent = ceil_div(half.axes[i].extent, 2);
      half.axes[i] = {extent, 2 * axis.src_stride, 2 * axis.dst_stride,
                      extent - ceil_div(half.axes[i].valid(), 2)};
      split_by_parity(half, splits - 1, result);
    }
    return;
  }
  result.push_back(move);
}

}  // namespace

Pieces::Pieces(const Problem& problem, Index capacity, InMemory in_memory)
    : src_dtype_(problem.src_dtype),
      dst_dtype_(problem.dst_dtype),
      in_memory_(in_memory),
      capacity_(capacity),
      // Gaps must stay small beside the side of a square slab, or they would fill the buffer.
      run_cost_(std::min(kRunCost, static_cast<Index>(std::sqrt(capacity)) / 2)) {
  const bool fits_whole =
      source_bytes(problem).size() <= capacity && destination_bytes(problem).size() <= capacity;
  const int splits = src_dtype_.is_nibble() && !fits_whole ? kMaxParitySplits : 0;
  Moves moves;
  for (const Move& move : problem.moves) split_by_parity(move, splits, moves);

  const pipeline::SlabGoal goal{src_dtype_.width(), dst_dtype_.width(), kAmpleSlab, kLongRun};
  std::vector<Moves> families = pipeline::families(moves);
  // Each would be written around the others, so they stay together if they can.
  if (families.size() > 1 && fits(frame(moves))) {
    whole_ = std::move(moves);
    waiting_.push_back(whole_);
    return;
  }
  for (Moves& family : families) {
    families_.emplace_back(std::move(family), goal,
                           [&](const Moves& slab) { return fits(frame(slab)); });
  }
}

Piece Pieces::frame(const Moves& slab) const {
  return {{slab, src_dtype_, dst_dtype_},
          in_memory_.source ? Windows{} : choose_windows(slab, Side::source, src_dtype_, run_cost_),
          in_memory_.destination ? Windows{}
                                 : choose_windows(slab, Side::destination, dst_dtype_, run_cost_)};
}

bool Pieces::fits(const Piece& piece) const {
  return piece.source.buffer_bytes <= capacity_ && piece.destination.buffer_bytes <= capacity_;
}

std::optional<Moves> Pieces::next_slab() {
  if (!waiting_.empty()) {
    Moves slab = std::move(waiting_.back());
    waiting_.pop_back();
    return slab;
  }
  if (family_ == families_.size()) {
    family_ = 0;
    if (!whole_.empty()) waiting_.push_back(whole_);
    return std::nullopt;
  }
  Moves slab = families_[family_][slab_];
  if (++slab_ == families_[family_].count()) {
    slab_ = 0;
    ++family_;
  }
  return slab;
}

void Pieces::halve(const Moves& slab) {
  if (slab.size() > 1) {
    const auto middle = slab.begin() + std::ssize(slab) / 2;
    waiting_.emplace_back(middle, slab.end());
    waiting_.emplace_back(slab.begin(), middle);
    return;
  }
  const Move& move = slab.front();
  const Axis* longest = std::max_element(move.axes.begin(), move.axes.end(),
                                         [](Axis a, Axis b) { return a.extent < b.extent; });
  const auto axis = static_cast<int>(longest - move.axes.begin());
  waiting_.push_back({restrict_axis(move, axis, {longest->extent / 2, longest->extent})});
  waiting_.push_back({restrict_axis(move, axis, {0, longest->extent / 2})});
}

std::optional<Piece> Pieces::next() {
  while (const std::optional<Moves> slab = next_slab()) {
    Piece piece = frame(*slab);
    if (piece.destination.list.size() > 1 && piece.destination.has_gaps()) {
      // One window's gaps may be another's data, so they are read and written one after another.
      for (const Window& window : piece.destination.list) {
        Moves& part = waiting_.emplace_back();
        for (const std::size_t m : window.moves) part.push_back((*slab)[m]);
      }
    } else if (!fits(piece)) {
      halve(*slab);
    } else {
      for (const Move& move : *slab) {
        piece.places.push_back(move.dst_offset / (dst_dtype_.is_nibble() ? 2 : 1));
      }
      address_buffer(piece.problem.moves, Side::source, src_dtype_, piece.source);
      address_buffer(piece.problem.moves, Side::destination, dst_dtype_, piece.destination);
      return piece;
    }
  }
  return std::nullopt;
}

}  // namespace reaxis::files

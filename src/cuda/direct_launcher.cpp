#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cuda/launcher.hpp"

namespace reaxis::cuda {
namespace {

// Keeps the numbers of all words, however narrow, within a `Divisor`'s range.
constexpr Index kMaxPieceBytes = Index{1} << 30;

// A move whose last axis, the run, is contiguous on both sides, if only by having one position.
struct Piece {
  Index src_offset;
  Index dst_offset;
  Axis run;
  Index runs;
  /// Fastest first.
  std::vector<DirectAxis> outer;
};

class DirectLauncher final : public Launcher {
 public:
  DirectLauncher(const std::vector<Move>& moves, Units units) : units_(units) {
    for (const Move& move : moves) {
      add(move);
      word_ = std::min(word_, widest_direct_word(move, units));
    }
    describe(*std::max_element(moves.begin(), moves.end(), [](const Move& a, const Move& b) {
      return a.element_count() < b.element_count();
    }));
  }

  void launch(const Call& call) const override {
    if (call.epilogue != nullptr) return launch_all<ComputingDirect>(call, units_);
    const Index word = widest_word(word_ | misalignment(call.src) | misalignment(call.dst));
    if (pieces_.size() == 1 && pieces_[0].outer.size() < SmallDirect::kMaxAxes) {
      launch_all<SmallDirect>(call, {word, word});
    } else {
      launch_all<LargeDirect>(call, {word, word});
    }
  }

  [[nodiscard]] PlanInfo info() const override { return info_; }

 private:
  void add(const Move& move) {
    if (move.element_count() * units_.src > kMaxPieceBytes) {
      const auto [first, second] = halves(move, units_);
      add(first);
      add(second);
      return;
    }
    word_ = std::min(word_, widest_direct_word(move, units_));
    Piece piece{move.src_offset, move.dst_offset, {1, units_.src, units_.dst}, 1, {}};
    int a = move.axes.size() - 1;
    if (keeps_last_axis(move, units_)) piece.run = move.axes[a--];
    for (; a >= 0; --a) {
      const Axis& axis = move.axes[a];
      piece.outer.push_back({axis.src_stride, axis.dst_stride, Divisor::of(axis.extent),
                             static_cast<U32>(axis.valid())});
      piece.runs *= axis.extent;
    }
    pieces_.push_back(std::move(piece));
  }

  // A block's range is not always a box; the tile is the largest box within its size.
  void describe(const Move& largest) {
    const bool casts = units_.src != units_.dst;
    const Index word = casts ? units_.src : word_;
    info_.kernel = concat("direct: ", kLoadsInFlight, " words of ", word, " bytes to a thread");
    info_.move = largest;
    info_.tile.resize(largest.axes.size());
    info_.tile_count = 1;
    Index room = kDirectBlockUnits * word / units_.src;
    for (int a = largest.axes.size() - 1; a >= 0; --a) {
      info_.tile[a] = std::min(largest.axes[a].extent, room);
      room /= info_.tile[a];
      info_.tile_count *= ceil_div(largest.axes[a].extent, info_.tile[a]);
      info_.tile_order.insert(info_.tile_order.begin(), a);
    }
    info_.workers = ceil_div(largest.element_count() * units_.src / word, kDirectBlockUnits);
  }

  template <class Kernel>
  void launch_all(const Call& call, Units words) const {
    typename Kernel::Parameters all{};
    all.src = call.src;
    all.dst = call.dst;
    all.unit_bytes = static_cast<U32>(words.src);
    if constexpr (Kernel::kComputes) all.epilogue = *call.epilogue;
    const auto in_words = [&](Index count) { return count * units_.src / words.src; };

    U32 moves = 0;
    U32 axes = 0;
    for (const Piece& piece : pieces_) {
      if (moves == Kernel::kMaxMoves || axes + piece.outer.size() >= Kernel::kMaxAxes) {
        call.launch<Kernel>(all, all.schedule.deal(moves));
        moves = axes = 0;
      }
      const U32 first_axis = axes;
      const Index run = in_words(piece.run.extent);
      if (run > 1 || piece.run.padding != 0) {
        all.axes[axes++] = {words.src, words.dst, Divisor::of(run),
                            static_cast<U32>(in_words(piece.run.valid()))};
      }
      for (const DirectAxis& axis : piece.outer) all.axes[axes++] = axis;
      const auto count = static_cast<U32>(run * piece.runs);
      all.schedule.blocks[moves] = static_cast<U32>(ceil_div(count, kDirectBlockUnits));
      all.moves[moves++] = {piece.src_offset, piece.dst_offset, count, first_axis, axes};
    }
    call.launch<Kernel>(all, all.schedule.deal(moves));
  }

  Units units_;
  Index word_ = kVectorBytes;
  std::vector<Piece> pieces_;
  PlanInfo info_;
};

}  // namespace

Index widest_direct_word(const Move& move, Units units) {
  Index bits = move.src_offset | move.dst_offset;
  int outer = move.axes.size();
  if (keeps_last_axis(move, units)) {
    const Axis& run = move.axes[--outer];
    bits |= run.extent * units.src | run.valid() * units.src;
  } else {
    bits |= units.src;
  }
  for (int a = 0; a < outer; ++a) bits |= move.axes[a].src_stride | move.axes[a].dst_stride;
  return widest_word(bits);
}

std::unique_ptr<Launcher> make_direct(const std::vector<Move>& moves, Units units) {
  return std::make_unique<DirectLauncher>(moves, units);
}

}  // namespace reaxis::cuda

// A move that keeps the two elements of each byte together is a move of bytes, and goes to the
// ordinary engine. The others are tiled here.
#include "cpu/nibbles/nibbles.hpp"

#include <algorithm>
#include <optional>

#include "core/host_buffer.hpp"
#include "cpu/backend.hpp"
#include "cpu/isa.hpp"
#include "cpu/nibbles/nibble_move.hpp"
#include "runtime/machine.hpp"
#include "runtime/scratch.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// Waking a thread costs about as much as moving this many elements.
constexpr Index kMinElementsPerWorker = Index{1} << 18;

const NibbleKernels& kernels_for([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx2) return avx2::nibble_kernels;
#endif
  return baseline::nibble_kernels;
}

std::optional<Move> as_bytes(Move move) {
  if (move.axes.empty() || move.axes.back().dst_stride != 1 || move.axes.back().src_stride != 1) {
    return std::nullopt;
  }
  bool even = true;
  const auto halve = [&even](Index& value) {
    even &= value % 2 == 0;
    value /= 2;
  };
  halve(move.src_offset);
  halve(move.dst_offset);
  halve(move.axes.back().extent);
  halve(move.axes.back().padding);
  for (int i = 0; i + 1 < move.axes.size(); ++i) {
    halve(move.axes[i].src_stride);
    halve(move.axes[i].dst_stride);
  }
  return even ? std::optional(move) : std::nullopt;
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
  NibbleExecutor(const Problem& problem, const PlanOptions& options) : isa_(active_isa()) {
    // Source and destination together take one byte per element.
    Index elements = 0;
    for (const Move& move : problem.moves) elements += move.element_count();
    const bool streaming = options.streaming.value_or(outgrows(caches(), elements));

    Problem bytes{{}, kUInt8, kUInt8};
    Index largest = 0;
    for (const Move& move : problem.moves) {
      const std::optional<Move> paired = as_bytes(move);
      if (paired) {
        bytes.moves.push_back(*paired);
      } else {
        add_tiled(move, streaming, resolve_threads(options.threads));
      }
      if (move.element_count() <= largest) continue;
      largest = move.element_count();
      largest_tiled_ = paired ? std::nullopt : std::optional(tiled_.size() - 1);
    }
    if (!bytes.moves.empty()) paired_ = compile(simplify(bytes), options);
  }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    const ScratchLoan scratch(scratch_bytes_, options.workspace);
    if (paired_) paired_->run(src, dst, options);
    for (const Tiled& tiled : tiled_) {
      const Index per_worker = tiled.move.transposes() ? kNibbleScratchBytes : 0;
      parallel_for(tiled.move.tile_count(), tiled.workers, 1, [&](Range tiles, int worker) {
        for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
          tiled.move.run_tile(tile, src, dst, scratch.data() + worker * per_worker);
        }
      });
    }
  }

  [[nodiscard]] PlanInfo info() const override {
    const PlanInfo of_bytes = paired_ ? paired_->info() : PlanInfo{};
    PlanInfo info = largest_tiled_ ? tiled_[*largest_tiled_].move.info() : in_nibbles(of_bytes);
    if (largest_tiled_) {
      info.kernel = concat(name_of(isa_), ", 4-bit elements");
      info.workers = tiled_[*largest_tiled_].workers;
    }
    info.workspace_bytes = std::max(scratch_bytes_, of_bytes.workspace_bytes);
    return info;
  }

 private:
  struct Tiled {
    NibbleMove move;
    int workers;
  };

  void add_tiled(const Move& move, bool streaming, Index threads) {
    NibbleMove tiled(move, kernels_for(isa_), streaming);
    const Index workers = std::clamp(move.element_count() / kMinElementsPerWorker, Index{1},
                                     std::min(threads, tiled.tile_count()));
    if (tiled.transposes()) {
      scratch_bytes_ = std::max(scratch_bytes_, workers * kNibbleScratchBytes + kLineBytes);
    }
    tiled_.push_back({std::move(tiled), static_cast<int>(workers)});
  }

  Isa isa_;
  std::unique_ptr<Executor> paired_;
  std::vector<Tiled> tiled_;
  // Empty if the largest move is one of bytes.
  std::optional<std::size_t> largest_tiled_;
  Index scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Executor> compile_nibbles(const Problem& problem, const PlanOptions& options) {
  return std::make_unique<NibbleExecutor>(problem, options);
}

}  // namespace reaxis::cpu

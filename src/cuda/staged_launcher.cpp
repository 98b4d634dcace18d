#include <algorithm>
#include <bit>

#include "core/integer.hpp"
#include "cuda/launcher.hpp"
#include "cuda/planner/tile_planner.hpp"

namespace reaxis::cuda {
namespace {

// Four vectors to a thread. Six such tiles in flight on each multiprocessor are about ten times the
// product of an H100's bandwidth and latency.
constexpr Index kMaxTileBytes = Index{kBlockThreads} * kLoadsInFlight * kVectorBytes;
constexpr Index kMinTileBytes = kMaxTileBytes / kLoadsInFlight;
// Tiles shrink until there are this many: about four for each multiprocessor of an H100.
constexpr Index kMinTiles = 512;

class StagedLauncher final : public Launcher {
 public:
  StagedLauncher(const std::vector<Move>& moves, Units units, Range readable, TileChoice choice)
      : units_(units), readable_(readable), rank_(choice.rank) {
    Index bytes = 0;
    for (const Move& move : moves) bytes += move.element_count() * units.src;
    const Index tile_bytes =
        std::clamp(bytes / kMinTiles, kMinTileBytes, kMaxTileBytes) / (choice.halved ? 2 : 1);
    for (const Move& move : moves) add(move, static_cast<Index>(std::bit_floor(U64(tile_bytes))));
  }

  void launch(const Call& call) const override {
    if (call.epilogue != nullptr) {
      launch_all<ComputingStaged>(call);
    } else if (tilings_.size() > 1) {
      launch_all<BatchStaged>(call);
    } else if (is_aligned(call.src, src_offset_bits_)) {
      launch_all<AlignedStaged>(call);
    } else {
      launch_all<UnalignedStaged>(call);
    }
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo largest =
        std::max_element(tilings_.begin(), tilings_.end(), [](const Tiling& a, const Tiling& b) {
          return a.info.move.element_count() < b.info.move.element_count();
        })->info;
    largest.workers = largest.tile_count;
    return largest;
  }

 private:
  static bool is_aligned(const std::byte* pointer, Index offset_bits) {
    return widest_word(misalignment(pointer) | offset_bits) == kVectorBytes;
  }

  // Whether the destination's rows consist of whole, aligned accesses, each made of `units` units.
  [[nodiscard]] bool writes_whole(const std::byte* dst, Index units) const {
    return (misalignment(dst) | dst_offset_bits_) % (units * units_.dst) == 0 &&
           dst_length_bits_ % (units * units_.src) == 0;
  }

  void add(const Move& move, Index tile_bytes) {
    if (std::optional<Tiling> tiling = plan_tiling(move, units_, tile_bytes, rank_)) {
      src_offset_bits_ |= tiling->src_offset_bits;
      dst_offset_bits_ |= tiling->dst_offset_bits;
      dst_length_bits_ |= tiling->dst_length_bits;
      tilings_.push_back(std::move(*tiling));
      return;
    }
    const auto [first, second] = halves(move, units_);
    add(first, tile_bytes);
    add(second, tile_bytes);
  }

  template <class Kernel>
  void launch_all(const Call& call) const {
    typename Kernel::Parameters all{};
    const Index origin = readable_.begin + head_bytes(displaced(call.src, readable_.begin));
    all.src = displaced(call.src, origin);
    all.dst = call.dst;
    all.safe_bytes = std::max<Index>((readable_.end - origin) / kVectorBytes - 1, 0) * kVectorBytes;
    all.src_aligned = is_aligned(call.src, src_offset_bits_);
    const Index group = Kernel::kComputes ? call.epilogue->group_size : kVectorBytes / units_.dst;
    all.dst_aligned = writes_whole(call.dst, group);
    if constexpr (Kernel::kComputes) all.epilogue = *call.epilogue;

    for (auto next = tilings_.begin(); next != tilings_.end();) {
      U32 moves = 0;
      Index shared_bytes = 0;
      for (; moves < Kernel::kMaxMoves && next != tilings_.end(); ++moves, ++next) {
        all.moves[moves] = next->tiled;
        all.moves[moves].sides[kSource].offset -= origin;
        all.schedule.blocks[moves] = static_cast<U32>(next->info.tile_count);
        shared_bytes = std::max(shared_bytes, next->shared_bytes);
        if constexpr (Kernel::kComputes) {
          TileSide& written = all.moves[moves].sides[kDestination];
          written.slots = SlotGrid::of(written.rows, ceil_div(next->dst_run_units, group));
        }
      }
      call.launch<Kernel>(all, all.schedule.deal(moves), shared_bytes);
    }
  }

  Units units_;
  Range readable_;
  int rank_;
  Index src_offset_bits_ = 0;
  Index dst_offset_bits_ = 0;
  Index dst_length_bits_ = 0;
  std::vector<Tiling> tilings_;
};

}  // namespace

std::unique_ptr<Launcher> make_staged(const std::vector<Move>& moves, Units units, Range readable,
                                      TileChoice choice) {
  return std::make_unique<StagedLauncher>(moves, units, readable, choice);
}

}  // namespace reaxis::cuda

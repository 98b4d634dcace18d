#include "cpu/run/tiled_moves.hpp"

#include <algorithm>

#include "core/integer.hpp"
#include "runtime/scratch.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// A worker that has finished its share can then take a small part of another's.
constexpr Index kClaimsPerWorker = 8;
// The memory queue starts anew with each claim.
constexpr Index kMaxClaimBytes = Index{2} << 20;
// A tile's source waits in the second-level cache while the tile before it is moved.
constexpr Index kTilesInCache = 2;
constexpr Index kMaxTileBytes = Index{512} << 10;
constexpr Index kMaxScratchBytes = Index{512} << 10;
constexpr Index kSmallestTileLimit = Index{16} << 10;
// Room for two lines of each source row, and for long runs of the destination.
constexpr Index kSmallestWidenedTile = Index{128} << 10;
// A wider element may not fit a tile.
constexpr Index kMaxElementBytes = 1024;

std::unique_ptr<const TiledMove> prepare(Job& job, const Setting& setting, unsigned variant) {
  if (job.src_width > kMaxElementBytes) {
    job.move.axes.push_back({job.src_width, 1, 1});
    job.src_width = job.dst_width = 1;
  }
  for (;; job.max_tile_bytes /= 2) {
    auto tiled_move =
        std::make_unique<const TiledMove>(job, choose(job, setting, variant), *setting.isa);
    if (tiled_move->scratch_bytes() <= kMaxScratchBytes ||
        job.max_tile_bytes <= kSmallestTileLimit) {
      return tiled_move;
    }
  }
}

}  // namespace

TiledMoves::TiledMoves(std::vector<Job> jobs, Setting setting, unsigned variant) {
  const Caches& cache = setting.caches;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Index elements = jobs[i].move.element_count();
    setting.bytes += elements * (jobs[i].src_width + jobs[i].dst_width);
    written_ += elements * std::max(jobs[i].src_width, jobs[i].dst_width);
    if (elements > jobs[largest_].move.element_count()) largest_ = i;
  }
  strategy_ = strategy_of(jobs[largest_]);
  workers_ = workers_for(written_, setting.options.threads);

  // The lines that several jobs share wait in the second-level cache.
  const Index claim_bytes = jobs.size() == 1 ? kMaxClaimBytes : cache.l2 / 4;
  const Index share = workers_ == 1 ? kMaxTileBytes : written_ / workers_ / kClaimsPerWorker * 2;
  const Index tile_bytes =
      std::min({share, claim_bytes / std::ssize(jobs), cache.l2 / kTilesInCache});
  tiled_moves_.reserve(jobs.size());
  for (Job& job : jobs) {
    const bool widens_much = job.dst_width >= 4 * job.src_width;
    job.max_tile_bytes = std::clamp(
        tile_bytes, widens_much ? kSmallestWidenedTile : kSmallestTileLimit, kMaxTileBytes);
    const TiledMove& tiled_move = *tiled_moves_.emplace_back(prepare(job, setting, variant));
    steps_ += tiled_move.tile_count();
    scratch_bytes_ = std::max(scratch_bytes_, tiled_move.scratch_bytes());
  }
  workers_ = static_cast<int>(std::min<Index>(workers_, steps_));
  const Index claims = std::max<Index>(
      ceil_div(written_, claim_bytes),
      is_worth_balancing(written_, workers_) && workers_ > 1 ? workers_ * kClaimsPerWorker : 1);
  grain_ = std::max<Index>(steps_ / claims, 1);
}

Index TiledMoves::workspace_bytes() const {
  return scratch_bytes_ == 0 ? 0 : workers_ * scratch_bytes_ + kLineBytes;
}

void TiledMoves::run(const Operands& operands, std::span<std::byte> workspace) const {
  const ScratchLoan scratch(workspace_bytes(), workspace);
  const auto run_steps = [this, operands, all = scratch.data()](Range steps, int worker) {
    std::byte* const own = all + worker * scratch_bytes_;
    if (tiled_moves_.size() == 1) return tiled_moves_[0]->run(steps, operands, own);
    // Staggered, so that jobs of a single tile do not all fall to the last step.
    Index stagger = 0;
    for (const auto& tiled_move : tiled_moves_) {
      const auto tile_at = [&](Index step) {
        return static_cast<Index>((__int128_t{step} * tiled_move->tile_count() + stagger) / steps_);
      };
      const Range tiles{tile_at(steps.begin), tile_at(steps.end)};
      if (!tiles.empty()) tiled_move->run(tiles, operands, own);
      stagger += steps_ / std::ssize(tiled_moves_);
    }
  };
  parallel_for(steps_, workers_, grain_, run_steps, written_);
}

PlanInfo TiledMoves::info() const {
  PlanInfo info = tiled_moves_[largest_]->info();
  info.strategy = strategy_;
  info.workers = workers_;
  info.workspace_bytes = workspace_bytes();
  return info;
}

}  // namespace reaxis::cpu

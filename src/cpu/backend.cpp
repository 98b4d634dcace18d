#include "cpu/backend.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "cpu/int4/nibbles.hpp"
#include "cpu/run/box.hpp"
#include "cpu/run/direct.hpp"
#include "cpu/run/patches.hpp"
#include "cpu/run/tiled_moves.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// Preparing tiles for a move this small would cost more than they can ever save.
bool is_direct(const Problem& problem, const PlanOptions& options) {
  constexpr Index kMaxElements = 128;
  constexpr Index kMaxWidth = 64;
  const Move& move = problem.moves[0];
  if (problem.moves.size() > 1 || move.has_padding()) return false;
  if (options.strategy) return options.strategy == Strategy::direct;
  return move.element_count() <= kMaxElements && problem.src_dtype.width() <= kMaxWidth;
}

PlanInfo direct_info(const Move& move) {
  PlanInfo info;
  info.kernel = "loops on the calling thread";
  info.move = move;
  for (int axis = 0; axis < move.axes.size(); ++axis) {
    info.tile.push_back(move.axes[axis].extent);
    info.tile_order.push_back(axis);
  }
  info.tile_count = 1;
  return info;
}

// A plain move that stays in the cache, and whose axes are short.
class Patchwork {
 public:
  static std::unique_ptr<const Patchwork> make_if_best(const Problem& problem, Setting setting,
                                                       unsigned variant) {
    const Move& move = problem.moves[0];
    const Kernels& kernels = *setting.isa->kernels;
    if (kernels.patches == nullptr || problem.moves.size() > 1 || move.has_padding())
      return nullptr;
    const Index width = problem.src_dtype.width();
    const std::optional<PatchShape> shape = find_patch(move.axes, width);
    if (!shape) return nullptr;
    const Job job{move, width, width};
    setting.bytes = 2 * move.element_count() * width;
    const double cost = static_cast<double>(shape->cycles) /
                        static_cast<double>(box_cost(move.axes, width, kernels).cycles);
    if (!prefers_patches(job, setting, variant, cost)) return nullptr;
    return std::make_unique<const Patchwork>(*shape, job, setting);
  }

  Patchwork(const PatchShape& shape, const Job& job, const Setting& setting)
      : patches_(shape, job.move.axes, workers_for(setting.bytes / 2, setting.options.threads)),
        isa_(*setting.isa),
        strategy_(strategy_of(job)),
        bytes_(setting.bytes / 2),
        workers_(static_cast<int>(std::min<Index>(workers_for(bytes_, setting.options.threads),
                                                  patches_.tile_count()))) {}

  void run(const std::byte* src, std::byte* dst) const {
    const auto run_tiles = [this, src, dst](Range tiles, int /*worker*/) {
      patches_.run(tiles, src, dst, *isa_.kernels);
    };
    parallel_for(patches_.tile_count(), workers_, kTilesPerClaim, run_tiles, bytes_);
  }

  [[nodiscard]] PlanInfo info(const Move& move) const {
    PlanInfo info;
    info.strategy = strategy_;
    info.kernel = concat(isa_.name, ": ");
    info.move = move;
    info.workers = workers_;
    patches_.describe(info);
    return info;
  }

 private:
  static constexpr Index kTilesPerClaim = 16;

  Patches patches_;
  const Isa& isa_;
  Strategy strategy_;
  Index bytes_;
  int workers_;
};

class ByteExecutor final : public Executor {
 public:
  ByteExecutor(const Problem& problem, const PlanOptions& options, unsigned variant,
               const Caches& cache)
      : problem_(problem),
        setting_{&active_isa(), cache, options},
        variant_(variant),
        casts_(problem.src_dtype != problem.dst_dtype) {
    if (is_direct(problem, options)) return;
    if (!casts_) patchwork_ = Patchwork::make_if_best(problem, setting_, variant);
    if (!patchwork_) tiled_moves_ = prepare(casts_);
  }
  ~ByteExecutor() override { delete arithmetic_tiled_moves_.load(); }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    if (!casts_ && options.arithmetic.is_identity()) return run({src, dst, nullptr}, options);
    const Epilogue epilogue(problem_.src_dtype, problem_.dst_dtype, options.arithmetic, dst,
                            *setting_.isa);
    run({src, dst, &epilogue}, options);
  }

  [[nodiscard]] PlanInfo info() const override {
    if (patchwork_) return patchwork_->info(problem_.moves[0]);
    return tiled_moves_ ? tiled_moves_->info() : direct_info(problem_.moves[0]);
  }

  [[nodiscard]] Index workspace_bytes() const override {
    if (!tiled_moves_ && !patchwork_) return 0;
    const bool has_numbers = problem_.src_dtype.kind != DTypeKind::opaque;
    return std::max(tiled_moves_ ? tiled_moves_->workspace_bytes() : 0,
                    has_numbers ? converting().workspace_bytes() : 0);
  }

 private:
  void run(const Operands& operands, const RunOptions& options) const {
    if (patchwork_ && operands.epilogue == nullptr) {
      const Move& move = problem_.moves[0];
      patchwork_->run(operands.src + move.src_offset, operands.dst + move.dst_offset);
    } else if (patchwork_ || tiled_moves_) {
      (operands.epilogue != nullptr ? converting() : *tiled_moves_)
          .run(operands, options.workspace);
    } else {
      move_directly(problem_.moves, {operands, problem_.src_dtype.width(),
                                     problem_.dst_dtype.width(), *setting_.isa->kernels});
    }
  }

  [[nodiscard]] std::unique_ptr<const TiledMoves> prepare(bool converting) const {
    std::vector<Job> jobs;
    jobs.reserve(problem_.moves.size());
    for (const Move& move : problem_.moves) {
      jobs.push_back({move, problem_.src_dtype.width(), problem_.dst_dtype.width(), converting});
    }
    return std::make_unique<const TiledMoves>(std::move(jobs), setting_, variant_);
  }

  // Whether there is arithmetic is known only at run time, and most plans never see any. Threads
  // that race here each prepare the same, since a lock could be lost in a fork.
  [[nodiscard]] const TiledMoves& converting() const try {
    if (casts_) return *tiled_moves_;
    const TiledMoves* known = arithmetic_tiled_moves_.load();
    if (known != nullptr) return *known;
    std::unique_ptr<const TiledMoves> made = prepare(true);
    return arithmetic_tiled_moves_.compare_exchange_strong(known, made.get()) ? *made.release()
                                                                              : *known;
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "cannot allocate a plan");
  }

  Problem problem_;
  Setting setting_;
  unsigned variant_;
  bool casts_;
  // One of these, or neither for the direct strategy.
  std::unique_ptr<const Patchwork> patchwork_;
  std::unique_ptr<const TiledMoves> tiled_moves_;
  mutable std::atomic<const TiledMoves*> arithmetic_tiled_moves_{nullptr};
};

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options,
                                  unsigned variant, const Caches& cache) {
  if (problem.src_dtype.is_nibble()) return compile_nibbles(problem, options, variant);
  return std::make_unique<ByteExecutor>(problem, options, variant, cache);
}

}  // namespace reaxis::cpu

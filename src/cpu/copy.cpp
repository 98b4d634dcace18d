// The copy strategy: one run, split over the workers at the destination's cache lines.
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cpu/isa.hpp"
#include "cpu/kernels/kernels.hpp"
#include "cpu/strategies.hpp"
#include "runtime/machine.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// Long enough for the hardware prefetcher to get going, short enough to even out the shares.
constexpr Index kMaxChunkBytes = Index{1} << 20;
constexpr Index kChunksPerWorker = 8;

class CopyExecutor final : public Executor {
 public:
  CopyExecutor(const Move& move, Index width, const PlanOptions& options)
      : move_(move),
        width_(width),
        bytes_(move.element_count() * width),
        workers_(workers_for(bytes_, options.threads)),
        chunk_bytes_(round_up(
            workers_ == 1 ? bytes_
                          : std::min(bytes_ / (workers_ * kChunksPerWorker), kMaxChunkBytes),
            kLineBytes)),
        streaming_(options.streaming.value_or(outgrows(caches(), 2 * bytes_))),
        isa_(active_isa()),
        copy_(streaming_ ? active_kernels().stream_copy : active_kernels().copy) {}

  void run(const std::byte* src, std::byte* dst, const RunOptions& /*options*/) const override {
    src += move_.src_offset;
    dst += move_.dst_offset;
    const Index chunks = ceil_div(bytes_, chunk_bytes_);
    const auto past_line = static_cast<Index>(reinterpret_cast<std::uintptr_t>(dst) % kLineBytes);
    const auto bound = [&](Index chunk) {
      return chunk == 0 ? 0 : chunk == chunks ? bytes_ : chunk * chunk_bytes_ - past_line;
    };
    parallel_for(chunks, workers_, 1, [&](Range claimed, int /*worker*/) {
      const Range part{bound(claimed.begin), bound(claimed.end)};
      copy_(dst + part.begin, src + part.begin, part.size());
    });
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info;
    info.strategy = Strategy::copy;
    info.kernel = concat(name_of(isa_), ": vector copy");
    info.move = move_;
    if (!move_.axes.empty()) {
      info.tile = {std::min(ceil_div(chunk_bytes_, width_), move_.element_count())};
      info.tile_order = {0};
    }
    info.tile_count = ceil_div(bytes_, chunk_bytes_);
    info.workers = workers_;
    info.streaming = streaming_;
    return info;
  }

 private:
  Move move_;
  Index width_;
  Index bytes_;
  int workers_;
  Index chunk_bytes_;
  bool streaming_;
  Isa isa_;
  decltype(Kernels::copy) copy_;
};

}  // namespace

std::unique_ptr<Executor> make_copy(const Problem& problem, const PlanOptions& options) {
  const Move& move = problem.moves[0];
  const Index width = problem.src_dtype.width();
  const bool one_run =
      move.axes.empty() ||
      (move.axes.size() == 1 && move.axes[0] == Axis(move.axes[0].extent, width, width));
  if (problem.moves.size() > 1 || !one_run) return nullptr;
  return std::make_unique<CopyExecutor>(move, width, options);
}

}  // namespace reaxis::cpu

#include <algorithm>

#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "cpu/isa.hpp"
#include "cpu/peeling.hpp"
#include "cpu/strategies.hpp"
#include "cpu/tile_worker.hpp"
#include "runtime/scratch.hpp"

namespace reaxis::cpu {
namespace {

bool is_as_from_malloc(const std::byte* data) {
  return reinterpret_cast<std::uintptr_t>(data) % kLineBytes == kMallocOffset;
}

Passage passage_for(bool converting) { return converting ? Passage::converted : Passage::any; }

class TiledExecutor final : public Executor {
 public:
  TiledExecutor(const Problem& problem, const PlanOptions& options, bool converting)
      : schedule_(make_schedule(problem, options, passage_for(converting), caches())),
        src_dtype_(problem.src_dtype),
        dst_dtype_(problem.dst_dtype),
        isa_(active_isa()),
        converting_(converting) {
    if (!schedule_.sweeps[0].route.prefetching) return;
    if (const std::optional<Problem> peeled = peel_for_malloc(problem)) {
      peeled_ = make_schedule(*peeled, options, passage_for(converting), caches());
    }
    if (schedule_.alignment > 1) {
      unaligned_ = make_schedule(problem, options, Passage::buffered, caches());
    }
  }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    std::optional<Epilogue> epilogue;
    if (converting_) epilogue.emplace(src_dtype_, dst_dtype_, options.arithmetic, dst, isa_);
    const Schedule& schedule = schedule_for(src, dst);
    const ScheduleRun run{schedule, src, dst, epilogue ? &*epilogue : nullptr};

    const Index scratch_bytes = schedule.scratch.total_bytes();
    const ScratchLoan scratch(workspace_bytes(), options.workspace);
    WorkShares shares(schedule.steps, schedule.workers, schedule.grain);
    run_workers(schedule.workers, [&](int worker) {
      work_on_tiles(run, shares, worker, scratch.data() + worker * scratch_bytes);
    });
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info = schedule_.info();
    info.kernel = concat(name_of(isa_), ": ", info.kernel);
    info.workspace_bytes = workspace_bytes();
    return info;
  }

  [[nodiscard]] Index workspace_bytes() const override {
    return std::max({schedule_.workspace_bytes(), peeled_ ? peeled_->workspace_bytes() : 0,
                     unaligned_ ? unaligned_->workspace_bytes() : 0});
  }

 private:
  [[nodiscard]] const Schedule& schedule_for(const std::byte* src, const std::byte* dst) const {
    if (peeled_ && is_as_from_malloc(src) && is_as_from_malloc(dst)) return *peeled_;
    const auto address = reinterpret_cast<std::uintptr_t>(dst);
    return unaligned_ && (address & (schedule_.alignment - 1)) != 0 ? *unaligned_ : schedule_;
  }

  Schedule schedule_;
  std::optional<Schedule> peeled_;
  std::optional<Schedule> unaligned_;
  DType src_dtype_;
  DType dst_dtype_;
  Isa isa_;
  bool converting_;
};

}  // namespace

std::unique_ptr<Executor> make_tiled(const Problem& problem, const PlanOptions& options,
                                     bool converting) {
  return std::make_unique<TiledExecutor>(problem, options, converting);
}

}  // namespace reaxis::cpu

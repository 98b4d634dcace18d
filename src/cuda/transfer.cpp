// A slab crosses the bus densely, in the order of its host side: the CPU only copies rows, and the
// GPU does the permuting. Arithmetic is done on the destination's side, where `beta` can read it.
#include "cuda/transfer.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/through_buffer.hpp"
#include "cuda/device/words.hpp"
#include "cuda/program.hpp"
#include "pipeline/ping_pong.hpp"
#include "pipeline/slabs.hpp"

namespace reaxis::cuda {
namespace {

// Elements above this size are cut like an axis of bytes, so that one always fits a slot.
constexpr Index kMaxWholeElement = 16;

// A slab cut in two at the slot. Both parts are simplified.
struct Halves {
  Problem on_host;
  Problem on_device;
  Index bytes;
};

Halves upload_halves(const Problem& slab) {
  BufferedProblem parts = through_buffer(slab);
  parts.scatter.src_device = slab.dst_device;
  return {simplify(parts.gather), simplify(parts.scatter), parts.bytes};
}

Halves download_halves(const Problem& slab) {
  Halves halves{slab, slab, slab.src_dtype.width()};
  halves.on_device.dst_dtype = slab.src_dtype;
  halves.on_device.dst_device = slab.src_device;
  halves.on_host.src_device = slab.dst_device;
  Move& gather = halves.on_device.moves[0];
  Move& scatter = halves.on_host.moves[0];
  gather.dst_offset = scatter.src_offset = 0;
  for (int a = gather.axes.size() - 1; a >= 0; --a) {
    gather.axes[a].dst_stride = scatter.axes[a].src_stride = halves.bytes;
    scatter.axes[a].padding = 0;
    halves.bytes *= gather.axes[a].extent;
  }
  return {simplify(halves.on_host), simplify(halves.on_device), halves.bytes};
}

// The slabs of all moves, numbered through.
class Pieces {
 public:
  Pieces(const Problem& problem, Index slot_bytes) : like_(problem) {
    const Index width = problem.src_dtype.width();
    const auto fits = [&](const pipeline::Moves& slab) {
      return slab[0].element_count() * width <= slot_bytes;
    };
    for (const Move& move : problem.moves) {
      const pipeline::SlabGoal goal{width, problem.dst_dtype.width(), slot_bytes, slot_bytes};
      slabs_.emplace_back(pipeline::Moves{move}, goal, fits);
      count_ += slabs_.back().count();
    }
    like_.moves.clear();
  }

  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] bool uploads() const { return like_.src_device.is_cpu(); }

  [[nodiscard]] Halves operator[](Index piece) const {
    auto slabs = slabs_.begin();
    for (; piece >= slabs->count(); ++slabs) piece -= slabs->count();
    Problem slab = like_;
    slab.moves = (*slabs)[piece];
    return uploads() ? upload_halves(slab) : download_halves(slab);
  }

 private:
  Problem like_;
  std::vector<pipeline::Slabs> slabs_;
  Index count_ = 0;
};

// Each slot's work is ordered by its own stream, so one slot's kernel overlaps the other's copy.
class Stages {
 public:
  Stages(Runtime& runtime, const Pieces& pieces, Device device, const PlanOptions& plan_options,
         const std::byte* src, std::byte* dst, const Arithmetic& arithmetic)
      : runtime_(runtime),
        pieces_(pieces),
        plan_options_(plan_options),
        src_(src),
        dst_(dst),
        arithmetic_(arithmetic),
        staging_(runtime.borrow_staging(device.index)) {}
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;

  // Only after a failure is anything still in flight.
  ~Stages() {
    for (const Staging::Slot& slot : staging_.slots) {
      while_unwinding([&] { runtime_.synchronize(slot.stream); });
    }
    while_unwinding([&] { runtime_.return_staging(staging_); });
  }

  void start_load(Index piece, int slot) {
    const Halves& halves = halves_[slot] = pieces_[piece];
    const Staging::Slot& own = staging_.slots[slot];
    if (!pieces_.uploads()) {
      run_half(halves.on_device, src_, own.on_device, {.stream = own.stream});
      runtime_.copy(own.pinned, own.on_device, halves.bytes, own.stream);
    } else if (halves.bytes != 0) {
      run_half(halves.on_host, src_, own.pinned, {});
      runtime_.copy(own.on_device, own.pinned, halves.bytes, own.stream);
    }
  }

  void finish_load(Index /*piece*/, int /*slot*/) {}

  void start_store(Index /*piece*/, int slot) {
    const Halves& halves = halves_[slot];
    const Staging::Slot& own = staging_.slots[slot];
    if (pieces_.uploads()) {
      run_half(halves.on_device, own.on_device, dst_, {arithmetic_, own.stream});
    } else {
      runtime_.synchronize(own.stream);
      run_half(halves.on_host, own.pinned, dst_, {arithmetic_});
    }
  }

  void finish_store(Index /*piece*/, int slot) {
    if (pieces_.uploads()) runtime_.synchronize(staging_.slots[slot].stream);
  }

 private:
  // Most slabs differ only in their offsets, and so share a plan. But channels count from `dst`.
  void run_half(Problem half, const std::byte* src, std::byte* dst, const RunOptions& run) const {
    if (half.moves.size() == 1) {
      src = displaced(src, std::exchange(half.moves[0].src_offset, 0));
      if (run.arithmetic.channels == nullptr) dst += std::exchange(half.moves[0].dst_offset, 0);
    }
    cached_plan(half, {.threads = plan_options_.threads, .strategy = plan_options_.strategy})
        .run(src, dst, run);
  }

  Runtime& runtime_;
  const Pieces& pieces_;
  const PlanOptions& plan_options_;
  const std::byte* src_;
  std::byte* dst_;
  const Arithmetic& arithmetic_;
  Staging staging_;
  Halves halves_[2];
};

class TransferExecutor final : public Executor {
 public:
  TransferExecutor(Problem problem, const PlanOptions& options)
      : problem_(std::move(problem)), options_(options) {
    const Index width = problem_.src_dtype.width();
    if (width <= kMaxWholeElement) return;
    for (Move& move : problem_.moves) move.axes.push_back({width, 1, 1});
    problem_.src_dtype = problem_.dst_dtype = DType::opaque(1);
    problem_ = simplify(problem_);
  }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    Runtime& runtime = active_runtime();
    const Device device = problem_.src_device.is_cpu() ? problem_.dst_device : problem_.src_device;
    const DeviceScope scope(runtime, device);
    if (runtime.is_capturing(options.stream)) {
      fail(ErrorCode::unsupported,
           "a CUDA graph cannot capture a move between the host and a GPU, in which the CPU takes "
           "part");
    }
    const Pieces pieces(problem_, runtime.slot_bytes());
    Stages stages(runtime, pieces, device, options_, src, dst, options.arithmetic);
    runtime.synchronize(options.stream);
    pipeline::ping_pong(pieces.count(), pipeline::Slots::two, stages);
  }

  [[nodiscard]] PlanInfo info() const override {
    const Pieces pieces(problem_, kSlotBytes);
    PlanInfo info = Program(pieces[0].on_device, options_.strategy).info();
    info.kernel =
        concat(pieces.count(), pieces.count() == 1 ? " slab" : " slabs",
               " through two pinned buffers of ", kSlotBytes, " bytes; the first is ", info.kernel);
    return info;
  }

 private:
  Problem problem_;
  PlanOptions options_;
};

}  // namespace

std::unique_ptr<Executor> compile_transfer(const Problem& problem, const PlanOptions& options) {
  return std::make_unique<TransferExecutor>(problem, options);
}

}  // namespace reaxis::cuda

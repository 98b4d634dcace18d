#include "cuda/program.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cuda/backend.hpp"
#include "cuda/epilogue_setup.hpp"
#include "cuda/launcher.hpp"

namespace reaxis::cuda {
namespace {

// Up to here the direct kernel has one block or fewer for each multiprocessor of an H100, so one
// trip to memory is all that it costs, and barriers would only add to that.
constexpr Index kMaxDirectWords = Index{128} * kDirectBlockUnits;

// Where the cost model is least sure: the family of kernels, the tile's shape, and its size.
struct Way {
  bool other_family;
  TileChoice tile;
};
constexpr Way kWays[] = {
    {false, {}}, {true, {}}, {false, {.rank = 1}}, {false, {.rank = 2}}, {false, {.halved = true}}};
static_assert(std::size(kWays) == kCandidates);

// One contiguous run. It is staged like any other row if it is unaligned, or has arithmetic.
class CopyLauncher final : public Launcher {
 public:
  CopyLauncher(const Move& move, Units units, std::unique_ptr<Launcher> general)
      : move_(move), units_(units), general_(std::move(general)) {}

  void launch(const Call& call) const override {
    const CopyKernel::Parameters all{call.src + move_.src_offset, call.dst + move_.dst_offset,
                                     move_.element_count() * units_.src};
    if (call.epilogue != nullptr || misalignment(all.src) != 0 || misalignment(all.dst) != 0) {
      return general_->launch(call);
    }
    call.launch<CopyKernel>(all, ceil_div(all.bytes, CopyKernel::kBlockBytes));
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info;
    info.strategy = Strategy::copy;
    info.kernel = concat("copy: ", kLoadsInFlight, " words of 16 bytes to a thread");
    info.move = move_;
    info.tile = {std::min(move_.element_count(), CopyKernel::kBlockBytes / units_.src)};
    info.tile_order = {0};
    info.workers = info.tile_count = ceil_div(move_.element_count(), info.tile[0]);
    return info;
  }

 private:
  Move move_;
  Units units_;
  std::unique_ptr<Launcher> general_;
};

// Staging gains nothing if both sides step through the same fast axis, one of them with gaps.
bool is_strided_alike(const Move& move, Units units) {
  const Index along = magnitude(move.axes.back().src_stride);
  return !keeps_last_axis(move, units) && along != 0 &&
         std::none_of(move.axes.begin(), move.axes.end(), [&](const Axis& axis) {
           return axis.src_stride != 0 && magnitude(axis.src_stride) < along;
         });
}

bool prefers_direct(const std::vector<Move>& moves, Units units) {
  Index words = 0;
  bool all_strided = true;
  bool all_runs = true;
  for (const Move& move : moves) {
    words += move.element_count() * units.src / widest_direct_word(move, units);
    all_strided &= is_strided_alike(move, units);
    all_runs &= keeps_last_axis(move, units) || is_strided_alike(move, units);
  }
  // Many moves of short runs share their lines, and only the direct kernel takes them all at once.
  return words <= kMaxDirectWords || all_strided || (all_runs && moves.size() > kMaxStagedMoves);
}

std::unique_ptr<Launcher> make_launcher(const Problem& problem, std::optional<Strategy> forced,
                                        const Way& way) {
  const Units units = units_of(problem);
  std::vector<Move> moves;
  moves.reserve(problem.moves.size());
  for (const Move& move : problem.moves) {
    moves.push_back(in_units(move, problem.src_dtype.width(), units));
  }
  if (forced == Strategy::copy) forced.reset();
  const bool direct =
      forced ? forced == Strategy::direct : prefers_direct(moves, units) != way.other_family;
  std::unique_ptr<Launcher> general =
      direct ? make_direct(moves, units)
             : make_staged(moves, units, source_bytes(problem), way.tile);
  const Move& first = moves[0];
  const bool is_copy = moves.size() == 1 && first.axes.size() == 1 && !first.has_padding() &&
                       keeps_last_axis(first, units) && problem.src_dtype == problem.dst_dtype;
  if (!is_copy || forced) return general;
  return std::make_unique<CopyLauncher>(first, units, std::move(general));
}

// Whether every element lies on a multiple of its width, if the pointers do.
bool keeps_elements_aligned(const Problem& problem) {
  Index src_bits = 0;
  Index dst_bits = 0;
  for (const Move& move : problem.moves) {
    src_bits |= move.src_offset;
    dst_bits |= move.dst_offset;
    for (const Axis& axis : move.axes) {
      src_bits |= axis.src_stride;
      dst_bits |= axis.dst_stride;
    }
  }
  return src_bits % problem.src_dtype.width() == 0 && dst_bits % problem.dst_dtype.width() == 0;
}

}  // namespace

Program::Program(const Problem& problem, std::optional<Strategy> forced, int candidate)
    : src_dtype_(problem.src_dtype),
      dst_dtype_(problem.dst_dtype),
      keeps_elements_aligned_(keeps_elements_aligned(problem)),
      launcher_(make_launcher(problem, forced, kWays[candidate])) {}

Program::~Program() = default;

void Program::launch(Runtime& runtime, void* stream, const std::byte* src, std::byte* dst,
                     const Arithmetic& arithmetic) const {
  const Call call{runtime, stream, src, dst, nullptr};
  Arithmetic effective = arithmetic;
  effective.conj &= is_complex(src_dtype_);
  if (src_dtype_ == dst_dtype_ && effective.is_identity()) return launcher_->launch(call);
  const bool aligned = keeps_elements_aligned_ && misalignment(src) % src_dtype_.width() == 0 &&
                       misalignment(dst) % dst_dtype_.width() == 0;
  with_epilogue(call, src_dtype_, dst_dtype_, effective, aligned,
                [&](const Call& computing) { launcher_->launch(computing); });
}

PlanInfo Program::info() const { return launcher_->info(); }

void with_device_memory(Runtime& runtime, Index bytes, void* stream,
                        FunctionRef<void(std::byte*)> use) {
  std::byte* memory = runtime.allocate(bytes, stream);
  try {
    use(memory);
  } catch (...) {
    while_unwinding([&] { runtime.release(memory, stream); });
    throw;
  }
  runtime.release(memory, stream);
}

}  // namespace reaxis::cuda

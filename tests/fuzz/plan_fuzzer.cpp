// Any problem, with no plan or with any for the CPU or the emulated GPU,
// equals the reference.
#include "core/simplify.hpp"
#include "cpu/backend.hpp"
#include "input.hpp"
#include "support/emulated_gpu.hpp"

namespace reaxis::fuzz {
namespace {

// Filling and comparing more than this, gaps included, would slow the search.
constexpr Index kMaxSpan = Index{1} << 19;
// The emulator runs a GPU's threads one by one.
constexpr Index kMaxGpuBytes = 20'000;
constexpr Index kPageBytes = 4096;

Dims choose_shape(Input& input, Index room) {
  Dims shape;
  for (Index rank = input.pick({2, 3, 3, 4, 4, 5, 6, 1, 0, 8, 12}); rank > 0; --rank) {
    // Some kernels take only rows of whole cache lines.
    const Index extent = input.one_in(4) ? input.between(1, 40) * input.pick({16, 64})
                                         : input.between(1, input.pick({40, 5, 256, 5000}));
    shape.push_back(std::min(room, extent));
    room /= shape.back();
  }
  return shape;
}

Dims choose_strides(Input& input, const Dims& shape, Index width, bool is_source) {
  const bool dense = !input.one_in(2);
  Dims strides = shape;
  Index step = width;
  for (const Index axis : input.order(shape.size())) {
    if (!dense && input.one_in(3)) {
      const Index wider = step + input.pick({width, step, 1, 16, kPageBytes - step % kPageBytes});
      if (wider * shape[axis] < kMaxSpan) step = wider;
    }
    const Index sign = dense ? 1 : input.pick({1, 1, 1, 1, -1, is_source ? 0 : 1});
    strides[axis] = sign * step;
    if (sign != 0) step *= shape[axis];
  }
  return strides;
}

void cut_a_move(Input& input, std::vector<Move>& moves) {
  Move& move = moves[input.between(0, std::ssize(moves) - 1)];
  const auto axis = static_cast<int>(input.between(0, move.axes.size() - 1));
  const Index extent = move.axes[axis].extent;
  const Index cut = input.between(0, extent);
  const Move rest = restrict_axis(move, axis, {cut, extent});
  move = restrict_axis(move, axis, {0, cut});
  moves.push_back(rest);
}

Problem choose_problem(Input& input, DType dtype, Index max_bytes) {
  const Dims shape = choose_shape(input, max_bytes / dtype.width());
  const Dims from = choose_strides(input, shape, dtype.width(), true);
  const Dims to = choose_strides(input, shape, dtype.width(), false);
  const bool padded = input.one_in(4);
  Move move;
  for (int i = 0; i < shape.size(); ++i) {
    const Index padding = padded && input.one_in(2) ? input.between(0, shape[i]) : 0;
    move.axes.push_back({shape[i], from[i], to[i], padding});
  }
  if (dtype.is_nibble()) {
    move.src_offset = input.between(0, 1);
    move.dst_offset = input.between(0, 1);
  }
  Problem problem{{move}, dtype, dtype};
  for (Index cuts = shape.empty() ? 0 : input.pick({0, 0, 0, 1, 2, 5}); cuts > 0; --cuts) {
    cut_a_move(input, problem.moves);
  }
  return problem;
}

PlanOptions choose_options(Input& input) {
  PlanOptions options{.threads = static_cast<int>(input.pick({1, 1, 2, 3}))};
  if (input.one_in(2)) options.streaming = true;
  if (input.one_in(2)) {
    options.strategy = static_cast<Strategy>(input.between(0, Index(Strategy::packed)));
  }
  return options;
}

void check_plan(Input input) {
  const bool on_gpu = input.one_in(4);
  const Index width = input.one_in(8) ? input.between(1, 80) : input.pick({4, 1, 2, 8, 16, 3});
  const DType dtype = !on_gpu && input.one_in(8) ? kNibble : DType::opaque(width);
  const PlanOptions options = choose_options(input);
  const std::vector<std::string> sets = instruction_sets();
  set_instruction_set(sets[input.between(0, std::ssize(sets) - 1)]);
  const test::Placement placement{static_cast<int>(input.between(0, 63)),
                                  static_cast<int>(input.pick({0, 16, input.between(0, 63)}))};
  const Index bytes = input.one_in(16) ? 300'000 : input.pick({3'000, 500, 20'000});
  const Problem problem =
      choose_problem(input, dtype, on_gpu ? std::min(bytes, kMaxGpuBytes) : bytes);
  if (source_bytes(problem).size() > kMaxSpan || destination_bytes(problem).size() > kMaxSpan) {
    return;
  }

  const auto variant = static_cast<unsigned>(input.between(0, (1 << cpu::kChanges) - 1));
  const Caches cache{.l2 = input.pick({1 << 19, 1 << 12}), .likes_write_bursts = input.one_in(2)};
  const Problem simple = simplify(problem);
  const bool has_plan = !input.one_in(2);
  const auto run = [&](const std::byte* src, std::byte* dst) {
    if (!has_plan) return execute(problem, src, dst, {.threads = options.threads});
    if (variant == 0 || simple.moves.empty()) return Plan(problem, options)(src, dst);
    cpu::compile(simple, options, variant, cache)->run(src, dst, {});
  };
  const auto result = on_gpu ? test::gpu_matches_reference(problem, placement, options)
                             : test::matches_reference(problem, placement, run);
  require(result, "the plan equals the reference", result.message());
}

}  // namespace
}  // namespace reaxis::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::fuzz::check_plan({data, size});
  return 0;
}

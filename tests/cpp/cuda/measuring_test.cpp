// `Effort::measure` on the emulator, whose events tell the time that a test gives each launch.
#include <set>

#include "cuda/backend.hpp"
#include "reaxis/permute.hpp"
#include "support/emulated_gpu.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using cuda::Emulator;
using cuda::Launch;

constexpr PlanOptions kMeasure{.effort = Effort::measure};

Problem transposition(Index rows, Index columns) {
  return on_gpu(lower_permute({{rows, columns}, kFloat32}, {{columns, rows}, kFloat32}, {1, 0}));
}

// Tells the candidates of these tests apart.
std::tuple<int, Index, Index> mark_of(const Launch& launch) {
  return {launch.kernel, launch.blocks, launch.shared_bytes};
}

TEST(Measuring, KeepsWhicheverCandidateIsFastest) {
  const Problem problem = simplify(transposition(1000, 1500));
  const Bytes src(source_bytes(problem).size());
  Bytes dst(src.size());
  std::set<std::string> winners;
  for (int fastest = 0; fastest < cuda::kCandidates; ++fastest) {
    Emulator emulator({.defers = true, .sampled_blocks = 2});
    const std::unique_ptr<Executor> expected = cuda::compile(problem, {}, fastest);
    decltype(mark_of({})) mark;
    emulator.seconds_of = [&](const Launch& launch) {
      mark = mark_of(launch);
      return 0.0;
    };
    expected->run(src.data(), dst.data(), {});
    emulator.synchronize(nullptr);

    emulator.seconds_of = [&](const Launch& launch) { return mark_of(launch) == mark ? 1.0 : 2.0; };
    const PlanInfo chosen = Plan(problem, kMeasure).info();
    EXPECT_EQ(chosen.kernel, expected->info().kernel);
    EXPECT_EQ(chosen.tile, expected->info().tile);
    winners.insert(chosen.kernel);
    EXPECT_TRUE(emulator.is_idle());
    EXPECT_EQ(emulator.live_allocations(), 0);
  }
  EXPECT_EQ(std::ssize(winners), cuda::kCandidates);
}

TEST(Measuring, KeepsTheEstimateAgainstAGainThatIsNoise) {
  Emulator emulator({.sampled_blocks = 2});
  emulator.seconds_of = [](const Launch& launch) { return launch.shared_bytes == 0 ? 0.99 : 1.0; };
  const Problem problem = transposition(1000, 1500);
  EXPECT_EQ(to_string(Plan(problem, kMeasure)), to_string(Plan(problem)));
  EXPECT_GT(emulator.counters.launches, 2 * cuda::kCandidates);
}

TEST(Measuring, HasOnlyCandidatesThatAreRight) {
  RandomProblems random(1);
  const Emulator emulator;
  for (int i = 0; i < 200; ++i) {
    const Problem problem = simplify(on_gpu(random.any(12 << 10)));
    if (problem.moves.empty()) continue;
    const int candidate = 1 + i % (cuda::kCandidates - 1);
    const std::unique_ptr<Executor> executor = cuda::compile(
        problem, candidate == 1 ? PlanOptions{} : PlanOptions{.strategy = Strategy::tiles},
        candidate);
    ASSERT_TRUE(matches_reference(
        problem, random.placement(),
        [&](const std::byte* src, std::byte* dst) { executor->run(src, dst, {}); }));
  }
}

TEST(Measuring, MakesStandInsForReversedAndOffsetOperands) {
  const Emulator emulator;
  Problem problem = transposition(190, 180);
  Move& move = problem.moves[0];
  move.src_offset = 12;
  move.dst_offset = -20;
  move.axes[0].dst_stride *= -1;
  move.axes[1].src_stride *= -1;
  const Plan plan(problem, kMeasure);
  EXPECT_GT(emulator.synchronizations, 0);
  EXPECT_TRUE(matches_reference(problem, {}, plan));
}

TEST(Measuring, NeverHappensInOrdinaryCallsOrTransfers) {
  const Emulator emulator({.sampled_blocks = 2});
  Problem problem = transposition(400, 500);
  const Bytes src(source_bytes(problem).size());
  Bytes dst(src.size());
  const Plan settling(problem, {.effort = Effort::settle});
  for (int i = 0; i < 20; ++i) settling.run(src.data(), dst.data());
  problem.src_device = {};
  const Plan transfer(problem, kMeasure);
  EXPECT_EQ(emulator.counters.launches, 20);
  EXPECT_EQ(emulator.synchronizations + emulator.allocations, 0);
}

TEST(Measuring, LeavesNothingBehindAfterAFailure) {
  Emulator emulator({.sampled_blocks = 2});
  emulator.seconds_of = [](const Launch&) -> double { throw Error(ErrorCode::device, "planted"); };
  EXPECT_TRUE(
      refuses([] { Plan(transposition(400, 500), kMeasure); }, "planted", ErrorCode::device));
  EXPECT_EQ(emulator.live_allocations(), 0);
  EXPECT_EQ(emulator.current_context(), nullptr);
}

}  // namespace
}  // namespace reaxis::test

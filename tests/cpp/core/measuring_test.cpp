// Autotuners run on a clock that the test moves, so nothing here depends on the machine's speed.
#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <thread>

#include "plan/autotuner.hpp"
#include "reaxis/reaxis.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

// Executors that do nothing but let time pass.
class Stopwatch {
 public:
  /// `cost(variant, run)` is the time of a run. Bits outside `effective` change nothing.
  explicit Stopwatch(std::function<double(unsigned, Index)> cost, unsigned effective = ~0U)
      : cost_(std::move(cost)), effective_(effective) {}

  /// Returns the winner.
  unsigned hold(int changes) {
    const Autotuner autotuner(
        [&](unsigned variant) { return std::make_unique<Way>(*this, variant & effective_); },
        changes, [&] { return now_; });
    while (!autotuner.is_settled()) autotuner.run(nullptr, nullptr, {});
    EXPECT_EQ(autotuner.info().kernel, std::to_string(ran.back()));
    return ran.back();
  }

  std::vector<unsigned> ran;
  /// The changes that stream.
  unsigned streaming = 0;

 private:
  class Way final : public Executor {
   public:
    Way(Stopwatch& watch, unsigned variant) : watch_(watch), variant_(variant) {}

    void run(const std::byte* /*src*/, std::byte* /*dst*/,
             const RunOptions& /*options*/) const override {
      watch_.now_ += watch_.cost_(variant_, std::ssize(watch_.ran));
      watch_.ran.push_back(variant_);
    }
    [[nodiscard]] PlanInfo info() const override {
      PlanInfo info;
      info.kernel = std::to_string(variant_);
      info.streaming = (variant_ & watch_.streaming) != 0;
      return info;
    }

   private:
    Stopwatch& watch_;
    unsigned variant_;
  };

  std::function<double(unsigned, Index)> cost_;
  unsigned effective_;
  double now_ = 0;
};

TEST(Autotuner, KeepsTheChangesThatHelp) {
  Stopwatch watch([](unsigned variant, Index) {
    return ((variant & 1U) != 0 ? 0.8 : 1) * ((variant & 2U) != 0 ? 1.3 : 1) *
           ((variant & 4U) != 0 ? 0.7 : 1);
  });
  EXPECT_EQ(watch.hold(3), 5U);
  EXPECT_EQ(watch.ran, (std::vector<unsigned>{0, 0, 0, 1, 1, 3, 3, 5, 5, 0, 0, 5}));
}

TEST(Autotuner, ASmallGainDoesNotUnseatTheEstimate) {
  EXPECT_EQ(Stopwatch([](unsigned variant, Index) { return variant == 0 ? 1 : 0.97; }).hold(4), 0U);
}

TEST(Autotuner, NorDoesOneThatWonOnlyByAColdStart) {
  const auto cold = [](unsigned variant, Index run) {
    return run < 3 ? 9 : variant == 0 ? 1 : 0.97;
  };
  EXPECT_EQ(Stopwatch(cold).hold(2), 0U);
}

TEST(Autotuner, LetsTheCacheFillAgainAfterStreaming) {
  Stopwatch watch([](unsigned variant, Index run) { return variant == 1 ? 1.5 : run < 8 ? 2 : 1; });
  watch.streaming = 1;
  EXPECT_EQ(watch.hold(1), 0U);
}

TEST(Autotuner, AColdStartOrASingleSlowRunMisleadsNobody) {
  const auto cold = [](unsigned variant, Index run) {
    return run < 3 ? 9 : variant == 0 ? 1 : 1.5;
  };
  EXPECT_EQ(Stopwatch(cold).hold(2), 0U);
  const auto jolted = [](unsigned variant, Index run) {
    return run == 3 ? 9 : variant == 1 ? 0.5 : 1;
  };
  EXPECT_EQ(Stopwatch(jolted).hold(2), 1U);
}

TEST(Autotuner, SpendsNoRunOnAChangeThatChangesNothing) {
  Stopwatch watch([](unsigned, Index) { return 1.0; }, 4);
  watch.hold(5);
  EXPECT_EQ(watch.ran, (std::vector<unsigned>{0, 0, 0, 4, 4, 0}));
}

TEST(Autotuner, AChallengerWithoutMemoryLeavesTheJobToTheBest) {
  Stopwatch watch([](unsigned variant, Index) {
    if (variant != 0) throw Error(ErrorCode::out_of_memory, "no scratch");
    return 1.0;
  });
  watch.hold(3);
  EXPECT_EQ(watch.ran, (std::vector<unsigned>{0, 0, 0, 0}));
}

TEST(PlanCache, ElementsWithoutBytesNeedNoKernel) {
  std::byte memory[16] = {};
  const DType nothing = DType::opaque(0);
  permute(ConstView(memory, {8, 8}, {0, 1}, nothing), View(memory + 8, {8, 8}, {0, 0}, nothing),
          {0, 1});
  EXPECT_EQ(std::ranges::count(memory, std::byte{0}), 16);
}

constexpr Index kRows = 1100;
constexpr Index kColumns = 700;

std::vector<float> ramp() {
  std::vector<float> values(kRows * kColumns);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST(Measuring, EveryCallAccumulatesExactlyOnce) {
  const std::vector<float> src = ramp();
  std::vector<float> dst(src.size());
  constexpr int kCalls = 20;
  for (int i = 0; i < kCalls; ++i) {
    permute(src.data(), dst.data(), {kRows, kColumns}, {1, 0}, {.arithmetic = {.beta = 1.0}});
  }
  for (Index i = 0; i < std::ssize(dst); ++i) {
    ASSERT_EQ(dst[i], kCalls * src[i % kRows * kColumns + i / kRows]) << i;
  }
}

TEST(Measuring, ThreadsMayShareAPlanWhileItSettles) {
  const Plan shared = plan({kRows, kColumns}, {1, 0}, kFloat32, {.effort = Effort::settle});
  const std::vector<float> src = ramp();
  std::vector<float> expected(src.size());
  plan({kRows, kColumns}, {1, 0}, kFloat32)(src.data(), expected.data());
  std::vector<std::thread> threads(3);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      std::vector<std::byte> workspace(shared.workspace_bytes());
      for (int i = 0; i < 20; ++i) {
        std::vector<float> dst(src.size());
        shared(src.data(), dst.data(), {.workspace = workspace});
        ASSERT_TRUE(dst == expected) << shared;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Measuring, AMeasuredPlanIsExactAndStaysAsItIs) {
  const TensorDesc backwards({kRows, kColumns}, {-4 * kColumns, 4}, kFloat32);
  const Problem problem = lower_permute(backwards, {{kColumns, kRows}, kFloat32}, {1, 0});
  const Plan measured(problem, {.effort = Effort::measure});
  const std::string described = to_string(measured);
  for (int i = 0; i < 5; ++i) {
    ASSERT_TRUE(matches_reference(
        problem, {}, [&](const std::byte* src, std::byte* dst) { measured(src, dst); }));
  }
  EXPECT_EQ(to_string(measured), described);
}

TEST(Measuring, OperandsWithVastGapsAreEstimated) {
  const TensorDesc sparse({kRows, kColumns}, {Index{1} << 40, 4}, kFloat32);
  const TensorDesc dst({kColumns, kRows}, kFloat32);
  EXPECT_EQ(to_string(plan(sparse, dst, {1, 0}, {.effort = Effort::measure})),
            to_string(plan(sparse, dst, {1, 0})));
}

TEST(Measuring, TheEnvironmentTurnsItOff) {
  // Measuring this would take two terabytes.
  const Dims shape{Index{1} << 20, Index{1} << 20};
  const auto measured = [&] { return plan(shape, {1, 0}, kUInt8, {.effort = Effort::measure}); };
  setenv("REAXIS_MEASURE", "0", 1);
  EXPECT_EQ(to_string(measured()), to_string(plan(shape, {1, 0}, kUInt8)));
  setenv("REAXIS_MEASURE", "no", 1);
  EXPECT_TRUE(refuses(measured, "REAXIS_MEASURE must be 0 or 1"));
  unsetenv("REAXIS_MEASURE");
}

TEST(PlanCache, KeepsWhatIsInUseAndTellsOptionsApart) {
  const auto problem = [](Index rows) {
    return lower_permute({{rows, 40}, kFloat32}, {{40, rows}, kFloat32}, {1, 0});
  };
  const Plan used = cached_plan(problem(30));
  const Plan idle = cached_plan(problem(31));
  for (Index rows = 32; rows < 200; ++rows) {
    (void)cached_plan(problem(rows));
    ASSERT_EQ(&cached_plan(problem(30)).problem(), &used.problem());
  }
  EXPECT_NE(&cached_plan(problem(31)).problem(), &idle.problem());
  EXPECT_NE(&cached_plan(problem(30), {.streaming = true}).problem(), &used.problem());
}

}  // namespace
}  // namespace reaxis::test

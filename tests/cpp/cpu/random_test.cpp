// Seeded problems of every kind against the reference, on every instruction set of the host.
#include <gtest/gtest.h>

#include <cstring>
#include <iostream>
#include <map>

#include "cpu/backend.hpp"
#include "cpu/epilogue/epilogue.hpp"
#include "cpu/planner/choice.hpp"
#include "cpu/run/direct.hpp"
#include "reaxis/reaxis.hpp"
#include "support/random_problems.hpp"

#ifdef REAXIS_HAS_SIMDE
namespace reaxis::cpu::avx512_simde {
extern const Kernels kernels;
}
#endif

namespace reaxis::test {
namespace {

std::vector<cpu::Isa> tested_isas() {
  const auto native = cpu::available_isas();
  std::vector<cpu::Isa> isas(native.begin(), native.end());
#ifdef REAXIS_HAS_SIMDE
  if (native[0].name != std::string("sse2")) {
    isas.push_back({"avx512_through_simde", nullptr, &cpu::avx512_simde::kernels,
                    native[0].find_epilogue, native[0].cast_steps});
  }
#endif
  return isas;
}

constexpr Strategy kStrategies[] = {Strategy::copy,  Strategy::direct, Strategy::rows,
                                    Strategy::tiles, Strategy::narrow, Strategy::packed};

class EveryIsa : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { cpu::activate(isa); }
  void TearDown() override { set_instruction_set(instruction_sets().front()); }

  // Problems take turns among the estimate and its variants, for both kinds of core.
  testing::AssertionResult check(const Problem& problem, Placement placement, PlanOptions options) {
    const Problem simple = simplify(problem);
    if (simple.moves.empty()) return testing::AssertionSuccess();
    if (options.threads == 0) options.threads = 2;
    const unsigned variant = ++turn % 3 == 0 ? 0 : turn * 37 % (1U << cpu::kChanges);
    const auto executor =
        cpu::compile(simple, options, variant, {.likes_write_bursts = turn % 5 < 2});
    const PlanInfo info = executor->info();
    ++reached[info.strategy];
    streamed += info.streaming ? 1 : 0;
    kernels.push_back(info.kernel);
    const auto run = [&](const std::byte* src, std::byte* dst) { executor->run(src, dst, {}); };
    auto result = matches_reference(problem, placement, run);
    if (result) result = matches_beside_guard_pages(problem, run);
    if (result && turn % 2 == 0) result = check_directly(problem, placement);
    return result << "\n"
                  << to_string(info.move) << "\n"
                  << info.kernel << ", tiles of " << to_string(Dims(info.tile))
                  << (info.streaming ? ", streaming" : "");
  }

  // Even the smallest problem is cut into pieces for several workers.
  [[nodiscard]] testing::AssertionResult check_directly(const Problem& problem,
                                                        Placement placement) const {
    const Index width = problem.src_dtype.width();
    if (problem.src_dtype.is_nibble() || width > cpu::kMaxDirectWidth) {
      return testing::AssertionSuccess();
    }
    const auto run = [&](const std::byte* src, std::byte* dst) {
      cpu::move_directly(problem.moves, {{src, dst, nullptr}, width, width, *isa.kernels},
                         turn % 4 == 0 ? 3 : 1);
    };
    auto result = turn % 3 == 0 ? matches_reference(problem, placement, run)
                                : matches_beside_guard_pages(problem, run);
    return result << " with no plan";
  }

  [[nodiscard]] Index kernels_with(const char* words, const char* but_not = "?") const {
    return std::ranges::count_if(kernels, [&](const std::string& kernel) {
      return kernel.find(words) != std::string::npos && kernel.find(but_not) == std::string::npos;
    });
  }
  [[nodiscard]] bool shuffles() const { return isa.kernels->shuffles[0] != nullptr; }

  const cpu::Isa isa = tested_isas()[GetParam()];
  unsigned turn = 0;
  std::vector<std::string> kernels;
  std::map<Strategy, int> reached;
  int streamed = 0;
};

TEST_P(EveryIsa, ThePlannersOwnChoicesAreExactAndReachEveryStrategy) {
  RandomProblems random(1);
  for (int i = 0; i < 2500; ++i) {
    const Problem problem = random.any(random.pick({100, 2'000, 2'000, 30'000}));
    ASSERT_TRUE(check(problem, random.placement(), {.streaming = random.one_in(2)})) << i;
  }
  for (const Strategy strategy : kStrategies)
    EXPECT_GE(reached[strategy], 10) << to_string(strategy);
  EXPECT_GE(streamed, 200);
}

TEST_P(EveryIsa, ForcedStrategiesAreExact) {
  RandomProblems random(2);
  for (const Strategy strategy : kStrategies) {
    reached.clear();
    for (int i = 0; i < 400; ++i) {
      const Problem problem = random.any(random.pick({500, 10'000}));
      ASSERT_TRUE(
          check(problem, random.placement(), {.strategy = strategy, .streaming = random.one_in(2)}))
          << i;
    }
    EXPECT_GE(reached[strategy], 1) << to_string(strategy);
  }
}

TEST_P(EveryIsa, ManyTilesOnManyThreadsAreExact) {
  RandomProblems random(3);
  for (int i = 0; i < 200; ++i) {
    const Problem problem = random.any(random.pick({300'000, 1'200'000}));
    const PlanOptions options{.threads = static_cast<int>(random.pick({1, 2, 3, 7})),
                              .streaming = !random.one_in(3)};
    ASSERT_TRUE(check(problem, random.placement(), options)) << i;
  }
}

// Each kernel's edges: every small count of rows and columns, at each width that has a kernel.
TEST_P(EveryIsa, EverySmallMatrixIsExact) {
  for (const Index width : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}) {
    const Index most = width == 1 ? 35 : width <= 4 ? 18 : 9;
    for (Index rows = 2; rows <= most; ++rows) {
      for (const Index columns : {2, 3, 4, 5, 8, 9, 15, 16, 17, 33, 64, 67, 131}) {
        for (const Dims& shape : {Dims{2, rows, columns}, Dims{2, columns, rows}}) {
          const DType dtype = DType::opaque(width);
          const Problem problem =
              lower_permute({shape, dtype}, {{2, shape[2], shape[1]}, dtype}, {0, 2, 1});
          ASSERT_TRUE(check(problem, {1, 3}, {}));
        }
      }
    }
  }
}

TEST_P(EveryIsa, ManyShortAxesOfNarrowElementsAreExact) {
  RandomProblems random(4);
  for (int i = 0; i < 300; ++i) {
    const DType dtype = DType::opaque(random.between(1, 4));
    Dims shape{random.between(2, 300)};
    while (element_count(shape) < 5000) shape.push_back(random.pick({2, 2, 3, 3, 4, 7}));
    const Dims axes = random.axes(shape.size());
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    ASSERT_TRUE(check(problem, random.placement(), {.streaming = random.one_in(2)})) << i;
  }
  EXPECT_GE(kernels_with("register transposes"), 20);
  EXPECT_GE(kernels_with("byte shuffles"), shuffles() ? 10 : 0);
}

TEST_P(EveryIsa, PatchesAreExactWhateverTheStrides) {
  RandomProblems random(10);
  for (int i = 0; i < 1200; ++i) {
    const Problem problem = random.any(i % 50 == 0 ? 150'000 : random.pick({400, 4'000}));
    ASSERT_TRUE(check(problem, random.placement(), {})) << i;
  }
  EXPECT_GE(kernels_with("patches"), isa.kernels->patches != nullptr ? 60 : 0);
}

TEST_P(EveryIsa, EveryRunLengthIsExact) {
  for (Index bytes = 1; bytes <= 1100; bytes += bytes < 200 ? 1 : 29) {
    const Problem problem =
        lower_permute({{3, 5, bytes}, kUInt8}, {{5, 3, bytes}, kUInt8}, {1, 0, 2});
    for (const bool streaming : {false, true}) {
      ASSERT_TRUE(check(problem, {5, static_cast<int>(bytes % 61)},
                        {.strategy = Strategy::rows, .streaming = streaming}));
    }
  }
}

TEST_P(EveryIsa, RowsThatCompeteForCacheSetsAreExact) {
  for (const Index width : {1, 2, 4, 8}) {
    const DType dtype = DType::opaque(width);
    for (const Index rows : {64, 75, 259, 300}) {
      const TensorDesc src({rows, 203}, {4096, width}, dtype);
      ASSERT_TRUE(check(lower_permute(src, {{203, rows}, dtype}, {1, 0}), {16, 16}, {}));
      ASSERT_TRUE(
          check(lower_permute(src, {{203, rows}, {4096, width}, dtype}, {1, 0}), {16, 16}, {}));
    }
  }
}

TEST_P(EveryIsa, LongAlignedRowsAtMallocsOffsetAreExact) {
  for (const Index width : {1, 4, 16}) {
    const DType dtype = DType::opaque(width);
    const Index along = 4096 / width;
    for (const Dims& shape : {Dims{along, 64}, Dims{64, along}, Dims{along, along / 4 * 5}}) {
      if (element_count(shape) > 2'000'000) continue;
      const Problem problem = lower_permute({shape, dtype}, {{shape[1], shape[0]}, dtype}, {1, 0});
      ASSERT_TRUE(check(problem, {16, 16}, {.threads = 2, .streaming = true}));
    }
  }
}

TEST_P(EveryIsa, StreamedRowsOfWholeLinesAreExactAtEveryOffset) {
  RandomProblems random(5);
  for (int i = 0; i < 400; ++i) {
    const Index width = random.pick({1, 2, 4, 8, 16, 48});
    const Index line = std::max<Index>(64 / width, 1);
    Dims shape{random.pick({1, 2, 3, 4, 5, 9, 37}) * line + (random.one_in(5) ? 1 : 0)};
    shape.push_back(random.one_in(8) ? 4096 / width : random.between(1, 9 * line));
    while (element_count(shape) * width < 40'000 && !random.one_in(4)) {
      shape.push_back(random.pick({2, 3, 4, 5, 16}));
    }
    // The first axis becomes the destination's last, and the second is the source's.
    std::swap(shape[1], shape.back());
    Dims axes = random.axes(shape.size());
    std::swap(*std::find(axes.begin(), axes.end(), 0), axes.back());
    const DType dtype = DType::opaque(width);
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const PlanOptions options{.threads = static_cast<int>(random.between(1, 3)), .streaming = true};
    const auto offset = static_cast<int>(random.pick({0, 16, 16, 32, 48, 8, 3}));
    ASSERT_TRUE(check(problem, {random.one_in(2) ? 16 : random.placement().src, offset}, options))
        << i;
  }
  EXPECT_GE(streamed, 250);
}

TEST_P(EveryIsa, LongRowsThatAreJoinedIntoLinesAreExact) {
  RandomProblems random(9);
  for (int i = 0; i < 300; ++i) {
    const Index width = random.pick({1, 2, 4, 8, 16});
    const Index line = 64 / width;
    const Index rows = random.between(64, 80) * line + random.pick({0, 0, 1, line / 2, line - 1});
    const Index columns =
        random.one_in(10) ? random.between(60, 90) * line / 4 : random.between(line / 2, 3 * line);
    const Index batch = rows * columns * width > 400'000 ? 1 : random.between(1, 3);
    const DType dtype = DType::opaque(width);
    const Dims shape{rows, batch, columns};
    const Dims axes = random.one_in(2) ? Dims{1, 2, 0} : Dims{2, 1, 0};
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const PlanOptions options{.threads = static_cast<int>(random.between(1, 3)), .streaming = true};
    const Placement placement = random.one_in(2) ? Placement{16, 16} : random.placement();
    ASSERT_TRUE(check(problem, placement, options)) << i;
  }
  EXPECT_GE(kernels_with("joined into lines"), 40);
}

// Rows of a few lines are mostly ends, and columns of two axes are even only in parts.
TEST_P(EveryIsa, ShortRowsAndUnevenColumnsAreExact) {
  RandomProblems random(10);
  for (int i = 0; i < 400; ++i) {
    const Index width = random.pick({1, 2, 4, 8, 16});
    const Index line = 64 / width;
    const Index rows = random.one_in(4) ? 4096 / width : random.between(line, 7 * line + 130);
    const Dims shape{rows, random.between(1, 4), random.between(line / 2, 3 * line)};
    const DType dtype = DType::opaque(width);
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, {2, 1, 0}), dtype}, {2, 1, 0});
    PlanOptions options{.threads = static_cast<int>(random.between(1, 2))};
    if (random.one_in(2)) options.streaming = true;
    ASSERT_TRUE(check(problem, random.placement(), options)) << i;
  }
  EXPECT_GE(kernels_with("joined into lines"), 30);
}

TEST_P(EveryIsa, PlanesThatGoStraightToMemoryAreExact) {
  RandomProblems random(6);
  for (int i = 0; i < 400; ++i) {
    const DType dtype = DType::opaque(random.pick({1, 2, 4}));
    const Index planes = random.pick({2, 3, 4, 6});
    const bool interleaving = random.one_in(2);
    const Index length = interleaving ? random.between(512, 6000) : 16 * random.between(32, 400);
    const Dims shape = interleaving ? Dims{planes, 3, length} : Dims{3, length, planes};
    const Dims axes = interleaving       ? Dims{1, 2, 0}
                      : random.one_in(2) ? Dims{0, 2, 1}
                                         : Dims{2, 0, 1};
    const Problem problem =
        lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
    const PlanOptions options{.threads = static_cast<int>(random.between(1, 2)), .streaming = true};
    const auto offset = static_cast<int>(random.pick({0, 16, 32, 48, 4}));
    ASSERT_TRUE(check(problem, {random.placement().src, offset}, options)) << i;
  }
  EXPECT_GE(kernels_with("byte shuffles", "buffer"), shuffles() ? 80 : 0);
}

TEST_P(EveryIsa, AnyAxisMayBeAllPadding) {
  for (int place = 0; place < 3; ++place) {
    Move move{0, 0, {{40, 4, 200}, {50, 160, 4}, {2, 2, 2}}};
    move.axes[place].padding = move.axes[place].extent;
    for (const bool streaming : {false, true}) {
      ASSERT_TRUE(check({{move}, kFloat16, kFloat16}, {16, 16}, {.streaming = streaming}));
    }
  }
}

TEST_P(EveryIsa, CellsWithAnyPaddingAreExact) {
  for (const Index bytes : {2, 3, 4, 6, 8, 16}) {
    for (Index padding = 0; padding <= bytes; ++padding) {
      const Move move{
          0, 0, {{20, bytes, 20 * bytes}, {20, 20 * bytes, bytes}, {bytes, 1, 1, padding}}};
      ASSERT_TRUE(check({{move}, kInt8, kInt8}, {16, 16}, {}));
    }
  }
}

TEST_P(EveryIsa, ElementsLargerThanATileAreExact) {
  const DType dtype = DType::opaque(200'001);
  const Problem problem = lower_permute({{2, 3}, dtype}, {{3, 2}, dtype}, {1, 0});
  for (const bool streaming : {false, true}) {
    ASSERT_TRUE(check(problem, {0, 7}, {.streaming = streaming}));
  }
}

// Four heads of 20 halves, packed into five blocks of 16, each go to two padded blocks of their
// own.
Problem straddling_heads(Index rows) {
  Problem problem{{}, DType::opaque(2), DType::opaque(2)};
  const Index block = rows * 32;
  for (Index h = 0; h < 80;) {
    const Index d = h % 20;
    const Index count = std::min({16 - h % 16, 16 - d % 16, 20 - d});
    const Index padding = d + count == 20 ? 12 : 0;
    problem.moves.push_back(
        {h / 16 * block + h % 16 * 2,
         (h / 20 * 2 + d / 16) * block + d % 16 * 2,
         {{3, 5 * block, 8 * block}, {rows, 32, 32}, {count + padding, 2, 2, padding}}});
    h += count;
  }
  return problem;
}

TEST_P(EveryIsa, MovesThatShareLinesAreExact) {
  for (const Index rows : {3, 1001}) {
    ASSERT_TRUE(check(straddling_heads(rows), {16, 16}, {.threads = 2, .streaming = true}));
  }
}

TEST_P(EveryIsa, FourBitElementsAreExact) {
  RandomProblems random(7);
  for (int i = 0; i < 600; ++i) {
    Problem problem = random.any(random.pick({300, 20'000, 200'000}));
    if (i % 4 == 0) {
      const Dims shape{random.between(1, 3), 2 * random.between(64, 500),
                       2 * random.between(1, 200)};
      problem = lower_permute({shape, kUInt8}, {{shape[0], shape[2], shape[1]}, kUInt8}, {0, 2, 1});
    }
    // Strides of single bytes serve as strides of nibbles.
    if (problem.src_dtype.width() != 1) continue;
    problem.src_dtype = problem.dst_dtype = kNibble;
    ASSERT_TRUE(check(problem, random.placement(), {.streaming = random.one_in(2)})) << i;
  }
  EXPECT_GE(kernels_with("pairs"), 100);
  EXPECT_GE(kernels_with("unpacked"), 30);
}

// Against the same arithmetic, applied one element at a time.
TEST_P(EveryIsa, CastsAndScalingAreExactThroughEveryWriter) {
  RandomProblems random(8);
  for (int i = 0; i < 1500; ++i) {
    Problem problem = random.any(random.pick({300, 20'000, 20'000, 300'000}));
    const Index width = problem.src_dtype.width();
    if (width != 1 && width != 2 && width != 4) continue;
    problem.src_dtype = width == 1 ? kUInt8 : width == 2 ? kInt16 : kInt32;
    problem.dst_dtype = random.one_in(2) ? kFloat32 : kFloat64;
    const Index factor = problem.dst_dtype.width() / width;
    for (Move& move : problem.moves) {
      move.dst_offset *= factor;
      for (Axis& axis : move.axes) axis.dst_stride *= factor;
    }
    const Arithmetic arithmetic{.alpha = random.one_in(2) ? 1 : 3,
                                .beta = random.one_in(4) ? 2.0 : 0.0};
    const Range read = source_bytes(problem);
    const Range written = destination_bytes(problem);
    const Bytes source = random_bytes(read.size() + 1, i);
    const std::byte* const src = source.data() - read.begin;
    const Index origin = random.placement().dst - written.begin;
    // Every byte alike, so that old values are ordinary numbers wherever they start.
    Bytes expected(written.size() + 128, std::byte{0x3F});
    Bytes actual = expected;
    Bytes unplanned = expected;

    const cpu::Epilogue epilogue(problem.src_dtype, problem.dst_dtype, arithmetic, nullptr, isa);
    const std::byte zeros[4] = {};
    for (const Move& move : problem.moves) {
      for_each_element(move, [&](Index from, Index to, bool padding) {
        epilogue.store(padding ? zeros : src + from, 1, &expected[origin + to],
                       problem.dst_dtype.width());
      });
    }
    const Plan plan(problem, {.threads = 2, .streaming = random.one_in(2)});
    plan.run(src, actual.data() + origin, {.arithmetic = arithmetic});
    ASSERT_TRUE(actual == expected) << i << "\n" << plan;
    cpu::move_directly(
        problem.moves,
        {{src, unplanned.data() + origin, &epilogue}, width, width * factor, *isa.kernels},
        1 + i % 2);
    ASSERT_TRUE(unplanned == expected) << i << ", with no plan\n" << plan;
  }
}

TEST(InstructionSets, AreNamedInTheLog) {
  std::cout << "Kernels tested:";
  for (const cpu::Isa& isa : tested_isas()) std::cout << ' ' << isa.name;
  std::cout << '\n';
  EXPECT_EQ(tested_isas()[0].name, instruction_sets()[0]);
}

INSTANTIATE_TEST_SUITE_P(Cpu, EveryIsa, testing::Range(0, static_cast<int>(tested_isas().size())),
                         [](const auto& isa) { return tested_isas()[isa.param].name; });

}  // namespace
}  // namespace reaxis::test

#include "reaxis/inplace.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/host_buffer.hpp"
#include "inplace/phases.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

constexpr Index kMiB = Index{1} << 20;
constexpr Index kGuard = 67;  // odd, so that the data is not aligned

Index scratch_limit(const TensorDesc& tensor, int threads) {
  return tensor.dense_bytes() / 50 + 4 * kMiB * threads;
}

inplace::Permutation permutation_of(const TensorDesc& tensor, const Dims& axes) {
  const TensorDesc result(permuted_shape(tensor.shape, axes), tensor.dtype);
  return inplace::Permutation::of(lower_permute(tensor, result, axes).moves[0],
                                  tensor.dtype.width());
}

// Out-of-place permutation, which has its own tests against the definition, is the judge.
template <class Run>
testing::AssertionResult permutes(const TensorDesc& tensor, const Dims& axes, Run run,
                                  Index guard = kGuard) {
  Bytes data = random_bytes(tensor.dense_bytes() + 2 * guard, 1);
  Bytes expected = data;
  permute({&data[guard], tensor},
          {&expected[guard], permuted_shape(tensor.shape, axes), tensor.dtype}, axes);
  run(&data[guard]);
  if (data == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(tensor.shape) << " of " << to_string(tensor.dtype)
                                     << " by " << to_string(axes) << " is wrong";
}

testing::AssertionResult permutes(const Dims& shape, const Dims& axes, Index width, int threads) {
  const TensorDesc tensor(shape, DType::opaque(width));
  return permutes(tensor, axes,
                  [&](std::byte* data) {
                    permute_inplace({data, tensor}, axes, threads);
                  })
         << " on " << threads << " threads";
}

// Extents of about `elements` in all: primes and other awkward ones, and round ones.
Dims random_shape(double elements, RandomProblems& random) {
  std::vector<double> weights(random.pick({2, 2, 2, 3, 3, 4, 6}));
  for (double& weight : weights) weight = static_cast<double>(random.pick({1, 3, 8, 9, 9, 10}));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Dims shape;
  for (const double weight : weights) {
    const auto extent = static_cast<Index>(std::pow(elements, weight / total));
    const Index unit = extent > 64 ? random.pick({1, 1, 1, 32}) : 1;
    shape.push_back((extent + random.between(0, 1 + extent / 200)) / unit * unit);
  }
  return shape;
}

TEST(InPlace, TakesEveryWay) {
  struct Case {
    Dims shape;
    Dims axes;
    Index width;
  };
  const Case cases[] = {
      {{}, {}, 4},
      {{5, 0, 3}, {2, 0, 1}, 4},
      {{7, 1, 9}, {1, 0, 2}, 2},
      {{10007, 5, 7}, {0, 2, 1}, 3},        // groups of small tensors, and a short last one
      {{53, 47, 300}, {1, 0, 2}, 1},        // long cycles
      {{2, 40, 40, 400}, {0, 2, 1, 3}, 1},  // short cycles, and fixed points
      {{3, 5, 70001}, {1, 0, 2}, 1},        // runs in slices
      {{1000, 1000}, {1, 0}, 1},            // a square with ragged tiles
      {{512, 512}, {1, 0}, 4},              // one without
      {{2, 301, 3, 301}, {0, 3, 2, 1}, 3},  // interleaved squares
      {{2, 1103, 1097}, {0, 2, 1}, 4},      // nearly square
      {{1097, 1103}, {1, 0}, 4},            //
      {{2048, 701}, {1, 0}, 2},             // tiles that are contiguous in the source
      {{701, 2048}, {1, 0}, 2},             // in the result
      {{256, 64, 300}, {2, 1, 0}, 1},       // in neither
      {{2003, 1009}, {1, 0}, 4},            // a strip of rows
      {{3, 1000003}, {1, 0}, 3},            // a strip of columns
      {{1009, 2, 1013}, {2, 1, 0}, 4},      // a matrix first
      {Dims::filled(21, 2), reversed_axes(21), 1},
  };
  for (const Case& c : cases) {
    for (const int threads : {1, 3}) EXPECT_TRUE(permutes(c.shape, c.axes, c.width, threads));
  }
}

TEST(InPlace, SquaresOfEveryWidthAtAnyPlaceInALine) {
  RandomProblems random(3);
  const std::string best = instruction_set();
  for (const std::string& isa : instruction_sets()) {
    set_instruction_set(isa);
    for (const Index width : {1, 2, 4, 8, 16, 24}) {
      for (const Index side : {256 / width + 1, Index{256}, random.between(257, 400)}) {
        const TensorDesc tensor({2, side, 2, side}, DType::opaque(width));
        const Dims axes{0, 3, 2, 1};
        const auto phase = inplace::mirror_tiles(permutation_of(tensor, axes), {.workers = 2});
        const HostBuffer scratch(phase->scratch_bytes(), "a test");
        EXPECT_TRUE(permutes(
            tensor, axes, [&](std::byte* data) { phase->run(data, scratch.data()); },
            random.between(64, 127)));
      }
    }
  }
  set_instruction_set(best);
}

// The least budget that the planner accepts takes small tensors down the paths of large ones.
TEST(InPlace, RandomTensorsOnATightBudget) {
  RandomProblems random(1);
  for (int round = 0; round < 150; ++round) {
    const Index width = random.pick({1, 2, 3, 4, 8, 12, 100, 129, 255, 256});
    const TensorDesc tensor(random_shape(1.5e6 / static_cast<double>(width), random),
                            DType::opaque(width));
    const Dims axes = random.axes(tensor.rank());
    const auto workers = static_cast<int>(random.between(1, 5));
    const inplace::Phases phases = inplace::plan_phases(
        permutation_of(tensor, axes), {workers, workers * kMiB * 3 / 4 + kMiB * 5 / 4});
    const HostBuffer scratch(phases.scratch_bytes(), "a test");
    ASSERT_TRUE(permutes(tensor, axes, [&](std::byte* data) { phases.run(data, scratch.data()); }));
  }
}

TEST(InPlace, ScratchStaysWithinItsLimitAtAnySize) {
  RandomProblems random(2);
  const auto expect_within_limit = [](const TensorDesc& tensor, const Dims& axes, int threads) {
    EXPECT_LE(inplace_scratch_bytes(tensor, axes, threads), scratch_limit(tensor, threads))
        << to_string(tensor.shape) << " of " << to_string(tensor.dtype) << " by "
        << to_string(axes);
  };
  for (int round = 0; round < 3000; ++round) {
    const Index width = random.pick({1, 1, 2, 3, 4, 16, 129, 255, 256, 5000});
    const double bytes = std::pow(2.0, static_cast<double>(random.between(160, 400)) / 10);
    const TensorDesc tensor(random_shape(bytes / static_cast<double>(width), random),
                            DType::opaque(width));
    expect_within_limit(tensor, random.axes(tensor.rank()),
                        static_cast<int>(random.pick({1, 1, 2, 7, 64})));
  }
  // The tightest shapes: bytes, sides of some 13000, and the widest strip.
  for (Index side = 4001; side < 30000; side += 502) {
    for (const Index longer : {side + 510 - side % 256 + 1, side + 1023 - side % 256}) {
      expect_within_limit({{side, longer}, kUInt8}, {1, 0}, 1);
      expect_within_limit({{longer, side}, kUInt8}, {1, 0}, 1);
    }
  }
}

TEST(InPlace, TakesAnyDenseOrderAndReturnsARowMajorView) {
  std::vector<int> data{0, 1, 2, 3, 4, 5};
  const View result = permute_inplace(View(data.data(), {2, 3}, {4, 8}), {0, 1});
  EXPECT_EQ(data, (std::vector<int>{0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(result.data, data.data());
  EXPECT_EQ(result.strides, (Dims{12, 4}));
  EXPECT_EQ(permute_inplace(data.data(), {2, 3}, {1, 0}).shape, (Dims{3, 2}));
  EXPECT_EQ(data, (std::vector<int>{0, 1, 2, 3, 4, 5}));
}

TEST(InPlace, RefusesWithoutTouchingTheData) {
  std::vector<int> data{0, 1, 2, 3, 4, 5};
  const auto refused = [](const View& view, const Dims& axes, const char* words,
                          ErrorCode code = ErrorCode::invalid_argument) {
    return refuses([&] { permute_inplace(view, axes); }, words, code);
  };
  void* memory = data.data();
  EXPECT_TRUE(refused({data.data(), {2, 2}, {12, 4}}, {1, 0}, "gaps"));
  EXPECT_TRUE(refused({data.data(), {2, 3}, {0, 4}}, {1, 0}, "repeats"));
  EXPECT_TRUE(refused({&data[3], {2, 3}, {-12, 4}}, {1, 0}, "reversed"));
  EXPECT_TRUE(refused({data.data(), {2, 3}}, {1, 1}, "repeated"));
  EXPECT_TRUE(refused({nullptr, {2, 3}, kInt32}, {1, 0}, "null"));
  EXPECT_TRUE(refused({memory, {2, 4}, kNibble}, {1, 0}, "4-bit", ErrorCode::invalid_type));
  EXPECT_TRUE(
      refused({memory, {2, 3}, kInt32, Device::cuda()}, {1, 0}, "cuda:0", ErrorCode::unsupported));
  EXPECT_EQ(data, (std::vector<int>{0, 1, 2, 3, 4, 5}));
}

}  // namespace
}  // namespace reaxis::test

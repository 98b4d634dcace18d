// What lies between a plan and its launches: streams, devices, transfers, arithmetic and errors.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/channels.hpp"
#include "cuda/device/words.hpp"
#include "reaxis/cuda.hpp"
#include "reaxis/permute.hpp"
#include "support/emulated_gpu.hpp"
#include "support/numbers.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using cuda::Emulator;

constexpr Device kGpu = Device::cuda();

Problem between(Problem problem, Device from, Device to) {
  problem.src_device = from;
  problem.dst_device = to;
  return problem;
}

Problem transposition(Index rows, Index columns, DType dtype, Device from = kGpu,
                      Device to = kGpu) {
  return lower_permute({{rows, columns}, dtype, from}, {{columns, rows}, dtype, to}, {1, 0});
}

TEST(Runs, QueueOnTheCallersStreamAndDeviceAndNothingMore) {
  Emulator emulator({.defers = true});
  int stream = 0;
  const Problem problem = transposition(700, 500, kFloat32, Device::cuda(1), Device::cuda(1));
  EXPECT_TRUE(matches_reference(problem, {}, [&](const std::byte* src, std::byte* dst) {
    Plan(problem).run(src, dst, {.stream = &stream});
    EXPECT_EQ(emulator.synchronizations, 0);
    EXPECT_EQ(emulator.allocations, 0);
    emulator.synchronize(&stream);
  }));
  EXPECT_EQ(emulator.counters.launches, 1);
  EXPECT_EQ(emulator.last_device, 1);
}

TEST(Runs, CopyAnOverlappingSourceAside) {
  Emulator emulator({.defers = true});
  std::vector<int> square{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const View corner(square.data(), {3, 3}, {16, 4}, kInt32, kGpu);
  permute(corner, corner, {1, 0});
  emulator.synchronize(nullptr);
  EXPECT_EQ(square, (std::vector{0, 4, 8, 3, 1, 5, 9, 7, 2, 6, 10, 11, 12, 13, 14, 15}));

  std::vector<float> sum{0, 1, 2, 3};
  const View both(sum.data(), {2, 2}, kFloat32, kGpu);
  permute(both, both, {1, 0}, {.arithmetic = {.beta = 1.0}});
  emulator.synchronize(nullptr);
  EXPECT_EQ(sum, (std::vector<float>{0, 3, 3, 6}));
  EXPECT_EQ(emulator.allocations, 2);
  EXPECT_EQ(emulator.live_allocations(), 0);
}

TEST(Runs, RefuseWhatTheGpuCannotDo) {
  const auto plans = [](const Problem& problem) { return [=] { Plan{problem}; }; };
  EXPECT_TRUE(refuses(plans(transposition(2, 3, kInt8, kGpu, Device::cuda(1))), "same GPU"));
  EXPECT_TRUE(refuses(plans(transposition(2, 3, kInt8, {}, Device::cuda(-1))), "cuda:-1"));
  EXPECT_TRUE(
      refuses(plans(transposition(2, 4, kNibble)), "not on the GPU yet", ErrorCode::unsupported));
  EXPECT_TRUE(
      refuses(plans(transposition(1 << 22, 1 << 22, kInt8)), "2^42", ErrorCode::unsupported));
}

TEST(Runs, SayWhyThereIsNoGpu) {
  if (cuda::device_count() > 0) GTEST_SKIP() << "this machine has a GPU";
  const Plan plan(transposition(64, 64, kInt8));
  EXPECT_NE(to_string(plan).find("cuda:0"), std::string::npos);
  Bytes src(4096);
  Bytes dst(4096);
  const auto run = [&] { plan.run(src.data(), dst.data()); };
  EXPECT_TRUE(cuda::is_built() ? refuses(run, "find a GPU", ErrorCode::device)
                               : refuses(run, "no CUDA support", ErrorCode::unsupported));
}

TEST(Transfers, MatchInBothDirections) {
  RandomProblems random(1);
  Emulator emulator({.defers = true, .slot_bytes = 1024});
  for (int i = 0; i < 300; ++i) {
    const Problem problem = i % 2 == 0 ? between(random.any(6 << 10), {}, kGpu)
                                       : between(random.any(6 << 10), kGpu, {});
    const Plan plan(problem, {.strategy = i % 3 == 0 ? Strategy::tiles : Strategy::direct});
    ASSERT_TRUE(matches_reference(problem, random.placement(), plan));
    ASSERT_TRUE(emulator.is_idle());
  }
  EXPECT_GT(emulator.counters.launches, 600);
  EXPECT_EQ(emulator.allocations, 2);
}

TEST(Transfers, CutElementsThatAreLargerThanASlot) {
  const Emulator emulator({.defers = true, .slot_bytes = 1024});
  for (const auto& [from, to] : {std::pair{Device{}, kGpu}, {kGpu, Device{}}}) {
    const Problem problem = transposition(3, 2, DType::opaque(2501), from, to);
    EXPECT_TRUE(matches_reference(problem, {}, Plan(problem)));
  }
}

TEST(Transfers, WaitForTheCallersStream) {
  Emulator emulator({.defers = true});
  const Bytes original = random_bytes(Index{90} * 70, 1);
  Bytes on_device(original.size());
  Bytes back(original.size());
  int stream = 0;
  Plan(transposition(90, 70, kInt8)).run(original.data(), on_device.data(), {.stream = &stream});
  Plan(transposition(70, 90, kInt8, kGpu, {}))
      .run(on_device.data(), back.data(), {.stream = &stream});
  EXPECT_EQ(back, original);
}

// Notes how many streams have work queued, and can fail a launch.
class WatchedEmulator : public Emulator {
 public:
  WatchedEmulator() : Emulator({.defers = true}) {}

  void launch(const cuda::Launch& launch, void* stream) override {
    if (launches_left-- == 0) throw Error(ErrorCode::device, "a planted failure");
    if (copying != nullptr && copying != stream) ++overlapped_launches;
    Emulator::launch(launch, stream);
  }
  void copy(void* to, const void* from, Index bytes, void* stream) override {
    copying = stream;
    Emulator::copy(to, from, bytes, stream);
  }
  void synchronize(void* stream) override {
    if (copying == stream) copying = nullptr;
    Emulator::synchronize(stream);
  }

  Index launches_left = -1;
  Index overlapped_launches = 0;
  void* copying = nullptr;
};

TEST(Transfers, OverlapEachKernelWithTheOtherSlotsCopy) {
  for (const auto& [from, to] : {std::pair{Device{}, kGpu}, {kGpu, Device{}}}) {
    const WatchedEmulator emulator;
    const Problem problem = transposition(256, 256, kInt8, from, to);
    EXPECT_TRUE(matches_reference(problem, {}, Plan(problem)));
    EXPECT_EQ(emulator.counters.launches, 16);
    EXPECT_EQ(emulator.overlapped_launches, 15);
  }
}

TEST(Transfers, LeaveNothingInFlightAfterAFailure) {
  WatchedEmulator emulator;
  const Problem problem = transposition(256, 256, kInt8, {}, kGpu);
  const Plan plan(problem);
  Bytes src(1 << 16);
  Bytes dst(1 << 16);
  const auto run = [&] { plan.run(src.data(), dst.data()); };
  emulator.launches_left = 3;
  EXPECT_TRUE(refuses(run, "planted", ErrorCode::device));
  EXPECT_TRUE(emulator.is_idle());
  EXPECT_TRUE(matches_reference(problem, {}, plan));
  emulator.capturing = true;
  EXPECT_TRUE(refuses(run, "graph", ErrorCode::unsupported));
}

// The definition, one element at a time. The formula itself has its own tests.
void compute_reference(const Problem& problem, const Arithmetic& arithmetic, const std::byte* src,
                       std::byte* dst) {
  for_each_element(problem.moves[0], [&](Index from, Index to, bool padding) {
    double scale = 1.0;
    double offset = -0.0;
    if (arithmetic.channels != nullptr) {
      const PerChannel::Tables& tables = arithmetic.channels->tables();
      scale = tables.channels.scale[tables.index.channel_at(to)];
      offset = tables.channels.offset[tables.index.channel_at(to)];
    }
    apply_formula(problem.src_dtype, problem.dst_dtype, arithmetic, padding ? nullptr : src + from,
                  dst + to, scale, offset);
  });
}

// Bytes that are a finite number of moderate size in every float type and at every offset: which
// NaN comes out of two depends on the compiler.
Bytes tame_bytes(Index size, std::uint64_t seed) {
  Bytes bytes = random_bytes(size, seed);
  for (std::byte& byte : bytes) byte = (byte & std::byte{0x83}) | std::byte{0x40};
  return bytes;
}

struct ArithmeticCase {
  TensorDesc src;
  TensorDesc dst;
  Dims axes;
};

ArithmeticCase random_case(RandomProblems& random, DType from, DType to) {
  Dims shape = random.shape(3000);
  if (shape.empty()) shape.push_back(70);
  const Dims axes = random.axes(shape.size());
  ArithmeticCase made{{shape, from, kGpu}, {permuted_shape(shape, axes), to, kGpu}, axes};
  if (random.one_in(3)) {
    // Gaps after the rows of the destination.
    Dims wider = made.dst.shape;
    wider.back() += random.between(1, 4);
    made.dst.strides = dense_strides(wider, to);
  }
  return made;
}

TEST(Epilogue, MatchesTheFormulaForEveryPairOfTypes) {
  RandomProblems random(2);
  Emulator emulator({.defers = true});
  std::vector<std::pair<DType, DType>> pairs;
  for (const DType from : all_numbers()) {
    for (const DType to : all_numbers()) {
      pairs.insert(pairs.end(), is_common_pair(from, to) ? 24 : 1, {from, to});
    }
  }
  for (int i = 0; i < std::ssize(pairs); ++i) {
    const auto [from, to] = pairs[i];
    ArithmeticCase made = random_case(random, from, to);
    if (random.one_in(6)) made.src.device = {};
    Problem problem = lower_permute(made.src, made.dst, made.axes);
    Axis& padded = problem.moves[0].axes[random.between(0, made.axes.size() - 1)];
    if (random.one_in(4)) padded.padding = random.between(0, padded.extent);

    const bool complex = is_complex(to);
    Arithmetic arithmetic{{0.75, complex ? 2.0 : 0.0}, random.one_in(2) ? -1.5 : 0.0, complex};
    const Index axis = random.between(0, made.axes.size() - 1);
    std::vector<double> scale(made.dst.shape[axis]);
    for (double& factor : scale) factor = static_cast<double>(random.between(-40, 40)) / 8;
    std::optional<PerChannel> channels;
    if (!complex && random.one_in(2)) {
      arithmetic.channels = &channels.emplace(made.dst, axis, scale, scale);
    }
    if (!takes_arithmetic(from, to) || random.one_in(4)) arithmetic = {};
    if (random.one_in(8)) arithmetic.cast = CastRule::pytorch;

    Placement place = random.one_in(3) ? Placement{} : random.placement();
    // A pair's own code takes only elements that are aligned.
    if (!random.one_in(4)) place = {place.src * int(from.width()), place.dst * int(to.width())};
    const Bytes src = tame_bytes(source_bytes(problem).end + place.src + 1, i);
    Bytes expected = tame_bytes(destination_bytes(problem).end + place.dst + 64, i + 1);
    Bytes actual = expected;
    compute_reference(problem, arithmetic, &src[place.src], &expected[place.dst]);
    const Plan plan(problem, {.strategy = random.one_in(3) ? Strategy::direct : Strategy::tiles});
    plan.run(&src[place.src], &actual[place.dst], {.arithmetic = arithmetic});
    emulator.synchronize(nullptr);
    ASSERT_TRUE(actual == expected) << "case " << i << "\n" << plan;
  }
  EXPECT_EQ(emulator.live_allocations(), 0);
}

TEST(Epilogue, WritesUnalignedRowsInVectorsToo) {
  const Emulator emulator({.counts = true});
  const std::vector<float> src(Index{301} * 67, 3);
  std::vector<float> dst(src.size());
  Plan(transposition(301, 67, kFloat32), {.strategy = Strategy::tiles})
      .run(src.data(), dst.data(), {.arithmetic = {.alpha = 2.0}});
  EXPECT_EQ(dst, std::vector<float>(src.size(), 6));
  EXPECT_GT(emulator.counters.writes.vector_bytes, 0.9 * emulator.counters.writes.bytes);
}

TEST(Epilogue, KeepsTheBitsOfRealNumbersUnderConj) {
  const Emulator emulator;
  const std::vector<std::uint16_t> signalling_nans(6, 0xfc01);
  std::vector<std::uint16_t> dst(6);
  Plan(transposition(2, 3, kFloat16))
      .run(signalling_nans.data(), dst.data(), {.arithmetic = {.conj = true}});
  EXPECT_EQ(dst, signalling_nans);
}

TEST(Epilogue, NeverReadsTheDestinationWithoutBeta) {
  const Emulator emulator({.counts = true});
  const std::vector<float> src(Index{64} * 64, 3);
  std::vector<float> dst(src.size(), NAN);
  Plan(transposition(64, 64, kFloat32), {.strategy = Strategy::tiles})
      .run(src.data(), dst.data(), {.arithmetic = {.alpha = 2.0}});
  EXPECT_EQ(dst, std::vector<float>(src.size(), 6));
  EXPECT_EQ(emulator.counters.reads.bytes, 4 * std::ssize(src));
  EXPECT_EQ(emulator.counters.writes.vector_bytes, 4 * std::ssize(src));
}

TEST(Epilogue, CapturesOnlyChannelsThatFitTheParameters) {
  Emulator emulator;
  emulator.capturing = true;
  const std::vector<float> src(130, 1);
  std::vector<float> dst(130);
  const auto scale_channels = [&](Index count) {
    const View result(dst.data(), {count, 2}, kFloat32, kGpu);
    const PerChannel channels(result, 0, std::vector<double>(count, 2.0));
    permute({src.data(), {2, count}, kFloat32, kGpu}, result, {1, 0},
            {.arithmetic = {.channels = &channels}});
  };
  scale_channels(64);
  EXPECT_EQ(std::count(dst.begin(), dst.end(), 2.0F), 128);
  EXPECT_EQ(emulator.allocations, 0);
  EXPECT_TRUE(refuses([&] { scale_channels(65); }, "at most 64 channels", ErrorCode::unsupported));
}

}  // namespace
}  // namespace reaxis::test

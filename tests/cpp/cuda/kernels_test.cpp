// The kernels' own code on the emulator, against the reference.
#include <sys/mman.h>

#include <array>
#include <limits>

#include "core/fail.hpp"
#include "cuda/device/words.hpp"
#include "cuda/emulator/memory.hpp"
#include "cuda/planner/banks.hpp"
#include "reaxis/permute.hpp"
#include "support/emulated_gpu.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

constexpr PlanOptions kStaged{.strategy = Strategy::tiles};
constexpr PlanOptions kDirect{.strategy = Strategy::direct};

Problem dense(const Dims& shape, const Dims& axes, Index width) {
  const DType dtype = DType::opaque(width);
  return lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
}

TEST(Divisor, IsExactNextToEveryMultiple) {
  RandomProblems random(1);
  constexpr Index kLimit = (Index{1} << 31) - 1;
  for (int i = 0; i < 20000; ++i) {
    const Index value = i < 5000 ? i + 1 : random.between(1, kLimit >> random.between(0, 20));
    const auto divisor = cuda::Divisor::of(value);
    const Index top = kLimit / value * value;
    for (const Index dividend : {Index{0}, value - 1, value, top - 1, top, kLimit}) {
      auto number = static_cast<cuda::U32>(dividend);
      ASSERT_EQ(divisor.take_digit(number), dividend % value) << dividend << " / " << value;
      ASSERT_EQ(number, dividend / value);
    }
  }
}

TEST(Divisor, IsExactIn64Bits) {
  RandomProblems random(6);
  constexpr Index kLimit = std::numeric_limits<Index>::max();
  for (int i = 0; i < 20000; ++i) {
    const Index value = i < 5000 ? i + 1 : random.between(1, kLimit >> random.between(1, 50));
    const auto divisor = cuda::WideDivisor::of(value);
    const Index top = kLimit / value * value;
    for (const Index dividend : {Index{0}, value - 1, value, top - 1, top, kLimit}) {
      auto number = static_cast<cuda::U64>(dividend);
      ASSERT_EQ(divisor.take_digit(number), dividend % value) << dividend << " / " << value;
      ASSERT_EQ(number, dividend / value);
    }
  }
}

TEST(Banks, NoWaveUsesABankTwice) {
  RandomProblems random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<cuda::BankPair> items(random.between(1, 512));
    int load[2][cuda::kBanks] = {};
    int waves = 0;
    for (auto& [from, to] : items) {
      from = static_cast<int>(random.between(0, 31));
      to = static_cast<int>(random.between(0, 31));
      waves = std::max({waves, ++load[0][from], ++load[1][to]});
    }
    const std::vector<int> wave_of = cuda::deal_to_waves(items, waves);
    std::vector<std::uint64_t> used(waves);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::uint64_t banks = 1ULL << items[i].from | 1ULL << (32 + items[i].to);
      ASSERT_EQ(used.at(wave_of[i]) & banks, 0U);
      used[wave_of[i]] |= banks;
    }
  }
}

TEST(CheckedMemory, CatchesWhatWouldGoWrongOnAGpu) {
  using cuda::U32;
  cuda::CheckedMemory memory(64, nullptr);
  alignas(16) std::byte global[32] = {};
  const auto caught = [](const std::function<void()>& access, const char* words) {
    return refuses(access, words, ErrorCode::device);
  };
  memory.begin_thread(0);
  memory.store_shared(0, U32{7});
  memory.copy_to_shared(16, global, 16);
  EXPECT_TRUE(caught([&] { memory.load_shared<U32>(16); }, "race"));
  memory.begin_thread(1);
  EXPECT_TRUE(caught([&] { memory.load_shared<U32>(0); }, "race"));
  memory.end_phase();
  EXPECT_EQ(memory.load_shared<U32>(0), 7U);
  memory.begin_thread(2);
  EXPECT_TRUE(caught([&] { memory.store_shared(0, U32{}); }, "race"));
  EXPECT_TRUE(caught([&] { memory.load_shared<U32>(64); }, "of 64 shared bytes"));
  EXPECT_TRUE(caught([&] { memory.load<cuda::Vector>(global + 8); }, "unaligned"));
  memory.store(global, cuda::U64{});
  memory.store(global + 4, U32{});
  EXPECT_TRUE(caught([&] { memory.end_launch(); }, "written twice"));
}

TEST(CheckedMemory, CountsSectorsAndConflicts) {
  alignas(32) const std::byte global[4096] = {};
  for (const auto& [stride, sectors, turns] :
       {std::array{0, 1, 1}, {4, 4, 1}, {8, 8, 2}, {128, 32, 32}, {124, 32, 1}}) {
    cuda::Counters counters;
    cuda::CheckedMemory memory(4096, &counters);
    for (int lane = 0; lane < 32; ++lane) {
      memory.begin_thread(lane);
      memory.load<cuda::U32>(global + lane * stride);
      memory.load_shared<cuda::U32>(lane * stride);
    }
    memory.end_phase();
    EXPECT_EQ(counters.reads.warp_sectors, sectors);
    EXPECT_EQ(counters.wavefronts, turns);
    EXPECT_EQ(counters.bank_conflicts, turns - 1);
  }
}

TEST(Kernels, DirectMatchesOnRandomProblems) {
  RandomProblems random(3);
  for (int i = 0; i < 600; ++i) {
    ASSERT_TRUE(gpu_matches_reference(random.any(8 << 10), random.placement(), kDirect,
                                      {.backwards = i % 2 == 1}));
  }
}

TEST(Kernels, StagedMatchesOnRandomProblems) {
  RandomProblems random(4);
  for (int i = 0; i < 1500; ++i) {
    ASSERT_TRUE(gpu_matches_reference(random.any(i % 4 == 0 ? 48 << 10 : 6 << 10),
                                      random.placement(), kStaged, {.backwards = i % 2 == 1}));
  }
}

TEST(Kernels, ChosenStrategyMatchesOnLargerProblems) {
  RandomProblems random(5);
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(gpu_matches_reference(random.any(1 << 20), random.placement()));
  }
}

TEST(Kernels, MovesEveryOrderOfACubeAtAnyOffset) {
  int offset = 0;
  for (Dims axes{0, 1, 2}; offset == 0 || axes != Dims{0, 1, 2};
       std::next_permutation(axes.begin(), axes.end())) {
    for (int i = 0; i < 3; ++i, ++offset) {
      ASSERT_TRUE(gpu_matches_reference(dense({26, 26, 26}, axes, 8), {offset, 5 * offset % 16},
                                        i == 0 ? PlanOptions{} : kStaged));
    }
  }
}

TEST(Kernels, MovesSingleElementsAndOddSizes) {
  for (const Index width : {1, 2, 3, 6, 12, 16, 72, 40001}) {
    for (const PlanOptions& options : {PlanOptions{}, kDirect, kStaged}) {
      EXPECT_TRUE(gpu_matches_reference(dense({}, {}, width), {}, options));
      EXPECT_TRUE(gpu_matches_reference(dense({1, 1, 1}, {2, 0, 1}, width), {1, 2}, options));
      EXPECT_TRUE(gpu_matches_reference(dense({3, 2}, {1, 0}, width), {0, 16}, options));
    }
  }
}

TEST(Kernels, CopiesRunsThatEndAnywhere) {
  for (const Index bytes : {1, 15, 16, 17, 16383, 16384, 16385, 200003}) {
    const Problem problem = dense({bytes}, {0}, 1);
    EXPECT_EQ(Plan(on_gpu(problem)).info().strategy, Strategy::copy);
    EXPECT_TRUE(gpu_matches_reference(problem, {16, 0}));
    EXPECT_TRUE(gpu_matches_reference(problem, {3, 8}));
  }
}

TEST(Kernels, WritesShortRowsAtEveryAlignment) {
  for (Index length = 1; length < 34; ++length) {
    // An odd pitch starts the 16 rows at every place within a vector.
    const Problem problem =
        lower_permute({{length, 16}, kUInt8}, {{16, length}, {35, 1}, kUInt8}, {1, 0});
    EXPECT_TRUE(gpu_matches_reference(problem, {}, kStaged));
  }
}

TEST(Kernels, ReversesBitsAndRank64) {
  EXPECT_TRUE(gpu_matches_reference(dense(Dims::filled(18, 2), reversed_axes(18), 1)));
  Dims shape = Dims::filled(64, 1);
  for (int a = 0; a < 64; a += 5) shape[a] = 2;
  EXPECT_TRUE(gpu_matches_reference(dense(shape, reversed_axes(64), 4), {}, kDirect));
  EXPECT_TRUE(gpu_matches_reference(dense(shape, reversed_axes(64), 4), {}, kStaged));
}

TEST(Kernels, RunsSeveralMovesInOneLaunch) {
  const Problem whole = dense({96, 40, 30}, {2, 0, 1}, 2);
  for (const auto& [options, moves, launches] :
       {std::tuple{kStaged, 6, 1}, {kStaged, 15, 3}, {kDirect, 30, 1}}) {
    Problem problem = on_gpu(whole);
    problem.moves.clear();
    for (int m = 0; m < moves; ++m) {
      problem.moves.push_back(
          restrict_axis(whole.moves[0], 0, {30 / moves * m, 30 / moves * (m + 1)}));
    }
    const cuda::Emulator emulator;
    EXPECT_TRUE(matches_reference(problem, {}, Plan(problem, options)));
    EXPECT_EQ(emulator.counters.launches, launches);
  }
}

// Address space that takes memory only where it is touched.
class SparseBuffer {
 public:
  explicit SparseBuffer(Index bytes)
      : bytes_(bytes),
        data_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (data_ == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot map ", bytes, " bytes");
    madvise(data_, bytes, MADV_NOHUGEPAGE);
  }
  SparseBuffer(const SparseBuffer&) = delete;
  SparseBuffer& operator=(const SparseBuffer&) = delete;
  ~SparseBuffer() { munmap(data_, bytes_); }

  [[nodiscard]] std::uint8_t* data() const { return static_cast<std::uint8_t*>(data_); }

 private:
  Index bytes_;
  void* data_;
};

// Runs only the first and the last block of each launch, and checks the last few elements: those
// have the largest index and offset on both sides.
void expect_far_corner(const Dims& shape, const Dims& axes, const PlanOptions& options) {
  const Problem problem = on_gpu(dense(shape, axes, 1));
  Move corner = simplify(problem.moves[0]);
  for (int a = 0; a < corner.axes.size(); ++a) {
    const Index extent = corner.axes[a].extent;
    const Index kept = a + 1 == corner.axes.size() ? 2 : 1;
    corner = restrict_axis(corner, a, {extent - kept, extent});
  }
  const SparseBuffer src(element_count(shape));
  const SparseBuffer dst(element_count(shape));
  std::uint8_t mark = 0;
  for_each_element(corner, [&](Index from, Index, bool) { src.data()[from] = ++mark; });
  const cuda::Emulator emulator({.sampled_blocks = 2});
  Plan(problem, options).run(src.data(), dst.data());
  for_each_element(corner, [&](Index from, Index to, bool) {
    EXPECT_EQ(dst.data()[to], src.data()[from]) << to_string(shape);
  });
}

TEST(Kernels, ReachesPast32Bits) {
  for (const PlanOptions& options : {PlanOptions{}, kStaged}) {
    expect_far_corner({46341, 46341}, {1, 0}, options);
    expect_far_corner({65535, 65535}, {1, 0}, options);
    expect_far_corner({65540, 65538}, {1, 0}, options);
    expect_far_corner({(Index{1} << 32) + 19}, {0}, options);
    expect_far_corner({(Index{1} << 31) + 6, 3}, {1, 0}, options);
    expect_far_corner(Dims::filled(33, 2), reversed_axes(33), options);
  }
  expect_far_corner({65536, 65536 + 1024}, {1, 0}, kDirect);
  expect_far_corner(Dims::filled(32, 2), reversed_axes(32), kDirect);
}

TEST(Kernels, NeedsNoGridBeyondItsFirstDimension) {
  expect_far_corner({65536, 2, 16}, {0, 2, 1}, {});
  expect_far_corner({1108992, 4}, {1, 0}, {});
  EXPECT_TRUE(gpu_matches_reference(dense({1048561, 4}, {1, 0}, 1)));
}

}  // namespace
}  // namespace reaxis::test

#include <sys/mman.h>

#include <numeric>

#include "mpi/pack_trial.hpp"
#include "mpi/ranks.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::test {
namespace {

using mpi::Redistribution;
using Counts = std::optional<std::vector<Index>>;

Index first_held(const Counts& counts, Index extent, MPI_Comm comm) {
  const Index rank = rank_in(comm);
  if (counts) return std::accumulate(counts->begin(), counts->begin() + rank, Index{0});
  return rank * (extent / ranks_in(comm)) + std::min(rank, extent % ranks_in(comm));
}

// Every rank makes the whole tensor, and cuts its two shares from that. Only `layouts` may differ
// between ranks.
void expect_exact(const Redistribution& job, DType dtype, MPI_Comm comm, Index scratch_bytes,
                  RandomProblems& layouts, bool scattered) {
  const TensorDesc whole(job.shape, dtype);
  const Bytes global = random_bytes(whole.dense_bytes() + 1, 7);
  const auto share = [&](Index axis, const Counts& counts) {
    const Index skipped = first_held(counts, job.shape[axis], comm) * whole.strides[axis];
    return global.data() + std::min(skipped, whole.dense_bytes());
  };
  Placed local(mpi::local_shape(job, comm), dtype, layouts, scattered && layouts.one_in(2));
  local.fill(share(job.from_axis, job.from_counts), whole.strides);
  Placed out(mpi::out_shape(job, comm), dtype, layouts, scattered && layouts.one_in(2));
  Placed expected = out;
  expected.fill(share(job.to_axis, job.to_counts),
                job.axes ? permuted_shape(whole.strides, *job.axes) : whole.strides);

  mpi::redistribute(local.view(), out.view(), comm, job, {.scratch_bytes = scratch_bytes});
  EXPECT_TRUE(out.bytes == expected.bytes)
      << to_string(job.shape) << " from " << job.from_axis << " to " << job.to_axis;
}

Counts random_counts(RandomProblems& random, Index extent) {
  if (random.one_in(2)) return std::nullopt;
  std::vector<Index> counts(ranks_in());
  while (extent > 0) {
    const Index part = random.between(1, extent);
    counts[random.between(0, ranks_in() - 1)] += part;
    extent -= part;
  }
  return counts;
}

TEST(Redistribute, MatchesPermuteAndSplit) {
  RandomProblems random(1);
  RandomProblems layouts(100 + rank_in());
  for (int i = 0; i < 200; ++i) {
    Redistribution job{random_shape(random, 1)};
    job.from_axis = random.between(0, job.shape.size() - 1);
    job.to_axis = random.between(0, job.shape.size() - 1);
    if (!random.one_in(4)) job.axes = random.axes(job.shape.size());
    job.from_counts = random_counts(random, job.shape[job.from_axis]);
    job.to_counts = random_counts(random, job.shape[job.to_axis]);
    const DType dtype = DType::opaque(random.pick({1, 2, 3, 4, 8, 12, 16, 72}));
    expect_exact(job, dtype, MPI_COMM_WORLD, random.pick({0, 512, 2000}), layouts, true);
  }
}

// Too large for MPI to buffer, so that a wrong order of waits would hang.
TEST(Redistribute, LargeMessagesAndLopsidedCounts) {
  RandomProblems layouts(rank_in());
  std::vector<Index> lopsided(ranks_in(), 7);
  lopsided.back() = 600 - 7 * (ranks_in() - 1);
  expect_exact({{600, 500}, 0, 1, Dims{1, 0}, lopsided}, kFloat64, MPI_COMM_WORLD, 300000, layouts,
               false);
  expect_exact({{6, 600, 12}, 0, 1, {}, {}, lopsided}, DType::opaque(64), MPI_COMM_WORLD, 300000,
               layouts, false);
  expect_exact({{1100, 1000}, 0, 1, Dims{1, 0}}, kFloat64, MPI_COMM_WORLD, 0, layouts, false);
}

TEST(Redistribute, MoreRanksThanPositions) {
  RandomProblems layouts(rank_in());
  expect_exact({{1, 2, 3}, 0, 1, Dims{2, 1, 0}}, kInt16, MPI_COMM_WORLD, 0, layouts, false);
  expect_exact({{4, 4}, 0, 1}, DType::opaque(0), MPI_COMM_WORLD, 0, layouts, false);
}

TEST(Redistribute, UnevenSequenceToHeadsOnSubcommunicators) {
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() / 2, -rank_in(), &pair);
  const Redistribution job{{1, 9, 4, 8}, 1, 2};
  if (ranks_in(pair) == 2) {
    EXPECT_EQ(mpi::local_shape(job, pair), (Dims{1, rank_in(pair) == 0 ? 5 : 4, 4, 8}));
    EXPECT_EQ(mpi::out_shape(job, pair), (Dims{1, 9, 2, 8}));
  }
  RandomProblems layouts(rank_in());
  expect_exact(job, kFloat16, pair, 0, layouts, false);
  MPI_Comm_free(&pair);
}

TEST(Redistribute, PlanRunsInPlaceAndOutlivesItsCommunicator) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const Index n = 40 * ranks_in();
  const mpi::RedistributePlan plan(kInt32, comm, {{n, n}, 0, 1, Dims{1, 0}},
                                   {.scratch_bytes = 1024});
  MPI_Comm_free(&comm);
  std::vector<int> data(40 * n);
  std::iota(data.begin(), data.end(), 40 * n * rank_in());
  const std::vector<int> before = data;
  plan.run(data.data(), data.data());
  EXPECT_EQ(data[n + 2], 2 * n + 40 * rank_in() + 1);
  plan.run(data.data(), data.data());
  EXPECT_EQ(data, before);
}

TEST(Redistribute, LeavesTheCallersMessagesAlone) {
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  RandomProblems layouts(rank_in());
  expect_exact({{5, 5}, 0, 1}, kInt32, MPI_COMM_WORLD, 0, layouts, false);
  const int sent = 42;
  MPI_Send(&sent, 1, MPI_INT, rank_in(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, 42);
}

TEST(Redistribute, StagesOnlyWhatIsNotContiguous) {
  const auto info = [](const Redistribution& job) {
    return mpi::RedistributePlan(kFloat32, MPI_COMM_WORLD, job).info();
  };
  const auto slabs = info({{30, 300, 1024}, 0, 1});
  EXPECT_EQ(slabs.bytes_packed + slabs.bytes_unpacked, 0);
  const auto heads = info({{30000, 30, 64}, 0, 1});
  EXPECT_EQ(heads.bytes_packed, heads.bytes_sent);
  EXPECT_EQ(heads.bytes_unpacked, 0);
  const auto matrix = info({{30000, 30000}, 0, 1, Dims{1, 0}});
  EXPECT_EQ(matrix.bytes_kept + matrix.bytes_sent, Index{30000} * 30000 * 4 / ranks_in());
  EXPECT_EQ(matrix.bytes_kept, Index{30000} * 30000 * 4 / ranks_in() / ranks_in());
  EXPECT_LT(matrix.scratch_bytes, 8 << 20);
}

TEST(PackTrial, KeepsTheFasterWayDespiteSlowRounds) {
  for (const bool streaming_is_faster : {false, true}) {
    mpi::PackTrial trial(100);
    double now = 0;
    for (Index round = 0; round < 100; ++round) {
      trial.begin_round(round, now);
      now += trial.streaming() != streaming_is_faster ? 1.2 : round % 2 == 0 ? 1 : 9;
    }
    EXPECT_EQ(trial.streaming(), streaming_is_faster);
  }
}

TEST(Redistribute, OneRanksFaultIsEveryRanksError) {
  const int last = ranks_in() - 1;
  const Redistribution job{{ranks_in(), ranks_in()}, 0, 1};
  std::vector<float> src(ranks_in(), 1);
  std::vector<float> dst(ranks_in(), 2);
  struct Call {
    ConstView local;
    View out;
    Redistribution job;
    mpi::RedistributeOptions options{};
  };
  const auto spoiled = [&](const std::function<void(Call&)>& spoil) {
    return [&, spoil] {
      Call call{{src.data(), {1, ranks_in()}}, {dst.data(), {ranks_in(), 1}}, job};
      if (rank_in() == last) spoil(call);
      mpi::redistribute(call.local, call.out, MPI_COMM_WORLD, call.job, call.options);
    };
  };
  const std::string who = "rank " + std::to_string(last) + ": ";
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.local.shape[0] = 2; }), who + "local has shape"));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.local.data = nullptr; }), who + "the pointer"));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.job.to_axis = 2; }), who + "to_axis is 2"));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.options.threads = -1; }), who + "threads"));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.options.scratch_bytes = 9; }), "at least 256"));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.out.dtype = kInt32; }), who + "out has dtype",
                      ErrorCode::invalid_type));
  EXPECT_TRUE(refuses(spoiled([](Call& c) { c.local.device = Device::cuda(); }),
                      who + "local is on cuda:0", ErrorCode::unsupported));
  EXPECT_TRUE(refuses(spoiled([](Call&) {
                        mpi::fail_together(MPI_COMM_WORLD, {ErrorCode::io, "no file"});
                      }),
                      who + "no file", ErrorCode::io));
  if (last > 0) {
    EXPECT_TRUE(refuses(spoiled([](Call& c) { c.local.dtype = c.out.dtype = kInt32; }),
                        "ranks disagree about dtype: rank 0 has float32, but rank"));
    EXPECT_TRUE(refuses(spoiled([](Call& c) { c.options.scratch_bytes = 4096; }),
                        "ranks disagree about scratch_bytes"));
  }
  EXPECT_EQ(dst, std::vector<float>(ranks_in(), 2));
  spoiled([](Call&) {})();
  EXPECT_EQ(dst, src);
  EXPECT_TRUE(refuses([&] { static_cast<void>(mpi::share(1, MPI_COMM_NULL)); }, "MPI_COMM_NULL"));
}

// All of it starts on rank 0 and ends on rank 1, so that the test holds only two copies.
TEST(Huge, SharesAndTransfersPastTwoGiB) {
  if (ranks_in() != 2) GTEST_SKIP() << "written for two ranks";
  constexpr Index kRows = 16385;
  constexpr Index kColumns = 16387;
  constexpr Index kBytes = kRows * kColumns * 8;
  static_assert(kBytes > Index{1} << 31);
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  madvise(memory, kBytes, MADV_HUGEPAGE);
  auto* data = static_cast<Index*>(memory);
  const auto wrong = [&](Index rows, Index columns, Index row_step, Index column_step) {
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        count += data[i * columns + j] != i * row_step + j * column_step ? 1 : 0;
      }
    }
    return count;
  };
  if (rank_in() == 0) std::iota(data, data + kRows * kColumns, Index{0});

  using Held = std::vector<Index>;
  const Redistribution job{{kRows, kColumns}, 0, 1, Dims{1, 0}, Held{kRows, 0}, Held{0, kColumns}};
  mpi::RedistributePlan(kInt64, MPI_COMM_WORLD, job).run(data, data);
  EXPECT_EQ(rank_in() == 1 ? wrong(kColumns, kRows, 1, kColumns) : 0, 0);

  mpi::Window window(data, kBytes, MPI_COMM_WORLD);
  const View whole(data, {kRows, kColumns});
  if (rank_in() == 0) mpi::put_async(whole, window.at(1, 0, whole)).wait();
  window.barrier();
  EXPECT_EQ(rank_in() == 1 ? wrong(kRows, kColumns, kColumns, 1) : 0, 0);
  Index ends[2] = {};
  mpi::get(window.at(1 - rank_in(), 8, {{2}, {kBytes - 16}, kInt64}), View(ends, {2}));
  EXPECT_EQ(ends[1], kRows * kColumns - 1);
  window.close();
  munmap(memory, kBytes);
}

}  // namespace
}  // namespace reaxis::test

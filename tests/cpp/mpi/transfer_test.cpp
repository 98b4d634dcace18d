#include <cstring>
#include <numeric>

#include "mpi/ranks.hpp"

namespace reaxis::test {
namespace {

using mpi::Window;

int next_rank() { return (rank_in() + 1) % ranks_in(); }
int previous_rank() { return (rank_in() + ranks_in() - 1) % ranks_in(); }

// Runs a test on both kinds of window, which MPI implements separately.
class Transfer : public testing::TestWithParam<bool> {
 protected:
  Window make_window(Index bytes) {
    if (GetParam()) return Window::allocate(bytes, MPI_COMM_WORLD);
    memory_.assign(bytes, std::byte{0});
    return {memory_.data(), bytes, MPI_COMM_WORLD};
  }

  // All ranks add `term` to every second element of rank 0's window, at once and repeatedly.
  template <class T>
  void expect_atomic_sums(DType dtype, T term, T total_of_three_per_rank) {
    Window window = make_window(2 * 9 * 70 * sizeof(T));
    const std::vector<T> terms(9 * 70, term);
    const ConstView src(terms.data(), {9, 70}, dtype);
    constexpr Index kWidth = sizeof(T);
    const auto dst = window.at(0, 0, {{9, 70}, {140 * kWidth, kWidth}, dtype});
    for (int i = 0; i < 3; ++i) {
      mpi::put(src, dst, {.scratch_bytes = 1500, .ping_pong = i != 1, .add = true});
    }
    window.barrier();
    const T* sums = static_cast<const T*>(window.data());
    int wrong = 0;
    for (int i = 0; rank_in() == 0 && i < 9 * 140; ++i) {
      wrong += sums[i] != (i % 140 < 70 ? total_of_three_per_rank : T{}) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << to_string(dtype);
  }

 private:
  Bytes memory_;
};

INSTANTIATE_TEST_SUITE_P(Allocated, Transfer, testing::Bool());

// Ranks draw the same cases, so each knows what its neighbour sent.
TEST_P(Transfer, StridedViewsMatchTheReference) {
  Window window = make_window(1 << 20);
  RandomProblems random(3);
  for (int i = 0; i < 80; ++i) {
    const Dims shape = random_shape(random, 0);
    const DType dtype = DType::opaque(random.pick({1, 2, 3, 4, 8, 16}));
    Placed local(shape, dtype, random, !random.one_in(3));
    Placed remote(shape, dtype, random, !random.one_in(3));
    mpi::TransferOptions options{.scratch_bytes = random.pick({1000, 4096, 1 << 20}),
                                 .ping_pong = random.one_in(2)};
    if (random.one_in(3)) options.on_tile = [](const View&, const Dims&) {};
    std::memcpy(window.data(), remote.bytes.data(), remote.bytes.size());
    window.barrier();
    const auto view = window.at(next_rank(), remote.offset, remote.tensor);

    Placed fetched = local;
    Placed expected = local;
    expected.fill(remote.bytes.data() + remote.offset, remote.tensor.strides);
    mpi::get(view, fetched.view(), options);
    EXPECT_TRUE(fetched.bytes == expected.bytes) << "get, case " << i;

    mpi::put(local.view(), view, options);
    window.barrier();
    remote.fill(local.bytes.data() + local.offset, local.tensor.strides);
    EXPECT_EQ(std::memcmp(window.data(), remote.bytes.data(), remote.bytes.size()), 0)
        << "put, case " << i;
  }
}

TEST_P(Transfer, TilesComeInOrderWithAlignedRows) {
  Window window = make_window(2 * 5 * 7 * 4);
  std::vector<int> data(2 * 5 * 7);
  std::iota(data.begin(), data.end(), 0);
  const View src(data.data(), {2, 5, 7});
  std::vector<Dims> origins;
  std::vector<void*> tiles;
  const auto negate = [&](const View& tile, const Dims& origin) {
    origins.push_back(origin);
    tiles.push_back(tile.data);
    for (Index row = 0; row < tile.shape[1]; ++row) {
      std::byte* start = static_cast<std::byte*>(tile.data) + row * tile.strides[1];
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % 32, 0);
      for (Index i = 0; i < tile.shape[2]; ++i) reinterpret_cast<int*>(start)[i] *= -1;
    }
  };
  mpi::put(src, window.at(next_rank(), 0, src), {.tile = Dims{2, 3}, .on_tile = negate});
  window.barrier();
  for (int i = 0; i < 70; ++i) EXPECT_EQ(static_cast<int*>(window.data())[i], -i);
  ASSERT_EQ(origins.size(), 2 * 3 * 3);
  EXPECT_EQ(origins[2], (Dims{0, 0, 6}));
  EXPECT_EQ(origins[3], (Dims{0, 2, 0}));
  EXPECT_EQ(origins[9], (Dims{1, 0, 0}));
  EXPECT_NE(tiles[0], tiles[1]);
  EXPECT_EQ(tiles[0], tiles[2]);

  mpi::get(window.at(next_rank(), 0, src), src,
           {.ping_pong = false, .tile = Dims{5, 7}, .on_tile = negate});
  EXPECT_EQ(data[69], 69);
}

TEST_P(Transfer, ConcurrentAddsLoseNothing) {
  const int times = 3 * ranks_in();
  // These overflow, and must wrap at every position of a row.
  expect_atomic_sums<std::int8_t>(kInt8, 101, static_cast<std::int8_t>(101 * times));
  expect_atomic_sums<std::uint16_t>(kUInt16, 40001, static_cast<std::uint16_t>(40001 * times));
  expect_atomic_sums<std::int32_t>(kInt32, -7, -7 * times);
  expect_atomic_sums<std::int64_t>(kInt64, Index{1} << 40, Index{times} << 40);
  expect_atomic_sums<float>(kFloat32, 0.5F, 0.5F * static_cast<float>(times));
  expect_atomic_sums<std::complex<double>>(kComplex128, {1, -2}, {1.0 * times, -2.0 * times});
  // The smallest subnormal, whose multiples have the bits of the integers.
  expect_atomic_sums<std::uint16_t>(kFloat16, 1, times);
}

TEST_P(Transfer, AsynchronousForms) {
  Window window = make_window(300000 * 4);
  const std::vector<int> sent(300000, rank_in() + 1);
  const ConstView src(sent.data(), {300, 1000});
  mpi::Event event = mpi::put_async(src, window.at(next_rank(), 0, src));
  while (!event.test()) {
  }
  event.wait();
  std::vector<int> fetched(300000);
  mpi::get_async(window.at(next_rank(), 0, src), View(fetched.data(), {300, 1000})).wait();
  EXPECT_TRUE(fetched == sent);
  window.barrier();
  EXPECT_EQ(static_cast<int*>(window.data())[299999], previous_rank() + 1);
  const auto gaps = window.at(0, 0, {{2}, {8}, kInt32});
  EXPECT_TRUE(refuses([&] { mpi::put_async({sent.data(), {2}}, gaps).wait(); }, "contiguous"));
}

TEST_P(Transfer, OverlapReadsTheOldValues) {
  Window window = make_window(30 * 30 * 4);
  int* data = static_cast<int*>(window.data());
  std::iota(data, data + 900, 0);
  const auto transposed = window.at(rank_in(), 0, {{30, 30}, {4, 120}, kInt32});
  mpi::put(View(data, {30, 30}), transposed, {.scratch_bytes = 256});
  for (int i = 0; i < 900; ++i) EXPECT_EQ(data[i], i % 30 * 30 + i / 30);
  mpi::get(transposed, View(data, {30, 30}), {.scratch_bytes = 256});
  for (int i = 0; i < 900; ++i) EXPECT_EQ(data[i], i);
}

TEST_P(Transfer, RefusesBeforeSending) {
  Window window = make_window(64 * rank_in() + 16);
  const int ones[4] = {1, 1, 1, 1};
  const ConstView src(ones, {4});
  const auto put_at = [&](int peer, Index offset, const TensorDesc& tensor,
                          const mpi::TransferOptions& options = {}) {
    return [=, &window] { mpi::put(src, window.at(peer, offset, tensor), options); };
  };
  EXPECT_TRUE(refuses(put_at(0, 1, src), "outside the window of rank 0, which has 16 bytes"));
  EXPECT_TRUE(refuses(put_at(0, -1, src), "outside"));
  EXPECT_TRUE(refuses(put_at(0, INT64_MAX, src), "outside"));
  EXPECT_TRUE(refuses(put_at(0, 8, {{4}, {-4}, kInt32}), "outside"));
  EXPECT_TRUE(refuses(put_at(ranks_in(), 0, src), "peer is"));
  EXPECT_TRUE(refuses(put_at(0, 0, {{4}, {2}, kInt32}), "overlaps itself"));
  EXPECT_TRUE(refuses(put_at(0, 0, {{3}, kInt32}), "has shape [3]"));
  EXPECT_TRUE(refuses(put_at(0, 0, {{4}, kFloat32}), "dtype", ErrorCode::invalid_type));
  EXPECT_TRUE(refuses(put_at(0, 0, src, {.scratch_bytes = 63}), "need 2 x 32 bytes"));
  EXPECT_TRUE(refuses(put_at(0, 0, src, {.tile = Dims{0}}), "positive"));
  const auto odd = window.at(0, 1, {{2}, kInt32});
  EXPECT_TRUE(refuses([&] { mpi::put({ones, {2}}, odd, {.add = true}); }, "aligned"));
  auto edited = window.at(0, 0, src);
  edited.offset = 4;
  EXPECT_TRUE(refuses([&] { mpi::put(src, edited); }, "outside"));
  window.barrier();
  for (int i = 0; i < 4; ++i) EXPECT_EQ(static_cast<int*>(window.data())[i], 0);
  window.close();
  EXPECT_TRUE(refuses([&] { mpi::put(src, edited); }, "closed"));
}

TEST(Windows, OneRanksFaultIsEveryRanksError) {
  const bool last = rank_in() == ranks_in() - 1;
  EXPECT_TRUE(refuses([&] { Window::allocate(last ? -1 : 8, MPI_COMM_WORLD).close(); }, "not -1"));
  EXPECT_TRUE(refuses([&] { Window(nullptr, last ? 8 : 0, MPI_COMM_WORLD).close(); }, "null"));
  Window window = Window::allocate(8, MPI_COMM_WORLD);
  const std::shared_ptr<void> memory = window.memory();
  EXPECT_TRUE(refuses(
      [&] {
        if (last) window.fail_together({ErrorCode::io, "no file"});
        window.barrier();
      },
      "no file", ErrorCode::io));
  EXPECT_FALSE(window.is_open());
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory.get()) % 64, 0);
  Window::allocate(0, MPI_COMM_WORLD).close();
  EXPECT_EQ(*static_cast<Index*>(memory.get()), 0);
}

}  // namespace
}  // namespace reaxis::test

// What reaxis needs of MPI itself.
#include <thread>

#include "mpi/ranks.hpp"

namespace {
bool pretend_separate_model = false;
}

// Through MPI's profiling interface, since no MPI at hand has the separate model.
extern "C" [[gnu::visibility("default")]] int MPI_Win_get_attr(MPI_Win win, int win_keyval,
                                                               void* attribute_val, int* flag) {
  static const int kSeparate = MPI_WIN_SEPARATE;
  const int status = PMPI_Win_get_attr(win, win_keyval, attribute_val, flag);
  if (pretend_separate_model && win_keyval == MPI_WIN_MODEL) {
    *static_cast<const int**>(attribute_val) = &kSeparate;
  }
  return status;
}

namespace reaxis::test {
namespace {

TEST(Environment, TheSeparateMemoryModelIsRefusedOnEveryRank) {
  if (ranks_in() == 1) GTEST_SKIP() << "one rank needs no MPI window";
  pretend_separate_model = rank_in() == 1;
  EXPECT_TRUE(refuses([] { mpi::Window::allocate(8, MPI_COMM_WORLD).close(); },
                      "rank 1: the window's memory model is MPI_WIN_SEPARATE", ErrorCode::device));
  pretend_separate_model = false;
  EXPECT_NO_THROW(mpi::Window::allocate(8, MPI_COMM_WORLD).close());
}

// These tests start MPI with MPI_Init.
TEST(Environment, AThreadThatMayNotCallMpiIsRefused) {
  mpi::Window window = mpi::Window::allocate(4, MPI_COMM_WORLD);
  const mpi::RedistributePlan planned(kInt32, MPI_COMM_WORLD, {.shape = {ranks_in()}});
  std::int32_t value = 0;
  const View local(&value, {1});
  const mpi::RemoteView remote = window.at(0, 0, local);
  const std::function<void()> calls[] = {
      [&] { mpi::put(local, remote); },
      [&] { mpi::get(remote, local); },
      [&] { mpi::get_async(remote, local).wait(); },
      [&] { window.barrier(); },
      [&] { window.close(); },
      [&] { mpi::Window::allocate(4, MPI_COMM_WORLD).close(); },
      [&] { planned.run(local, local); },
      [&] { mpi::redistribute(local, local, MPI_COMM_WORLD, {.shape = {ranks_in()}}); },
  };
  std::thread([&] {
    for (const auto& call : calls)
      EXPECT_TRUE(refuses(call, "MPI_THREAD_SINGLE", ErrorCode::device));
  }).join();
  EXPECT_TRUE(window.is_open());
}

TEST(Environment, APointerOfTheWrongTypeOnOneRankFailsAll) {
  const mpi::RedistributePlan planned(kFloat32, MPI_COMM_WORLD, {.shape = {ranks_in()}});
  const double wide = 0;
  float value = 0;
  EXPECT_TRUE(
      refuses([&] { rank_in() == 0 ? planned.run(&wide, &value) : planned.run(&value, &value); },
              "rank 0: the source pointer points to float64 numbers", ErrorCode::invalid_type));
}

}  // namespace
}  // namespace reaxis::test

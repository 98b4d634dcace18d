// Turns a matrix that is split by rows into one split by columns, and then writes each rank's last
// column into its neighbour's halo.
//
//   mpicxx -std=c++20 halo.cpp $(pkg-config --cflags --libs reaxis-mpi) -o halo
//   mpirun -n 3 ./halo
#include <iostream>
#include <numeric>
#include <reaxis/mpi.hpp>
#include <vector>

namespace {

using reaxis::Index;
namespace mpi = reaxis::mpi;

bool exchange_halos(MPI_Comm comm) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  constexpr Index kRows = 100;
  constexpr Index kHeld = 8;
  const Index columns = kHeld * ranks;
  const mpi::Redistribution job{.shape = {kRows, columns}, .from_axis = 0, .to_axis = 1};

  const reaxis::Range rows = mpi::share(kRows, comm);
  std::vector<double> slab(rows.size() * columns);
  std::iota(slab.begin(), slab.end(), static_cast<double>(rows.begin * columns));

  // Each row of the window is one halo element and then this rank's columns.
  constexpr Index kPitch = (1 + kHeld) * sizeof(double);
  mpi::Window window = mpi::Window::allocate(kRows * kPitch, comm);
  auto* grid = static_cast<double*>(window.data());
  mpi::redistribute({slab.data(), mpi::local_shape(job, comm)},
                    {grid + 1, {kRows, kHeld}, {kPitch, sizeof(double)}}, comm, job);

  const reaxis::ConstView last_column(grid + kHeld, {kRows}, {kPitch});
  mpi::put(last_column, window.at((rank + 1) % ranks, 0, last_column));
  window.barrier();

  const Index halo_column = (rank * kHeld + columns - 1) % columns;
  bool right = true;
  for (Index row = 0; row < kRows; ++row) {
    right &= grid[row * (1 + kHeld)] == static_cast<double>(row * columns + halo_column);
  }
  std::cout << "rank " << rank << (right ? " has" : " lacks") << " column " << halo_column << '\n';
  return right;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool right = exchange_halos(MPI_COMM_WORLD);
  MPI_Finalize();
  return right ? 0 : 1;
}

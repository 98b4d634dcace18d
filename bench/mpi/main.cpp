#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "bench.hpp"

namespace reaxis::bench {

std::span<std::uint64_t> allocate_words(Index count, const Settings& settings) {
  const std::size_t bytes = 8 * count;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "allocation");
  madvise(memory, bytes, settings.huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  return {static_cast<std::uint64_t*>(memory), static_cast<std::size_t>(count)};
}

void race(std::vector<Contender>& contenders, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (Contender& contender : contenders) {
      MPI_Barrier(MPI_COMM_WORLD);
      const double start = MPI_Wtime();
      contender.run();
      double seconds = MPI_Wtime() - start;
      MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
      contender.seconds = round == 0 ? seconds : std::min(seconds, contender.seconds);
    }
  }
}

void require(bool right, const std::string& what) {
  if (right) return;
  std::fprintf(stderr, "bench_mpi: %s failed\n", what.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace reaxis::bench

int main(int argc, char** argv) {
  using namespace reaxis::bench;
  MPI_Init(&argc, &argv);
  Settings settings;
  MPI_Comm_rank(MPI_COMM_WORLD, &settings.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &settings.ranks);

  const std::string_view what = argc > 1 ? argv[1] : "";
  bool understood = what == "redistribute" || what == "put";
  for (int i = 2; i < argc; ++i) {
    const std::string_view option = argv[i];
    if (option == "--no-fftw") {
      settings.fftw = false;
    } else if (option == "--small-pages") {
      settings.huge_pages = false;
    } else if (option == "--rounds" && i + 1 < argc) {
      settings.rounds = std::max(1, std::atoi(argv[++i]));
    } else if (option == "--only" && i + 1 < argc) {
      settings.only = argv[++i];
    } else if (option == "--scratch" && i + 1 < argc) {
      settings.scratch_bytes = std::atoll(argv[++i]);
    } else {
      understood = false;
    }
  }
  understood &= settings.ranks >= 2 && 32 % settings.ranks == 0;

  if (understood) {
    (what == "put" ? time_put : time_redistribute)(settings);
  } else if (settings.rank == 0) {
    std::fputs(
        "usage: mpirun -n 2|4|8|16|32 bench_mpi redistribute|put [--rounds N] [--scratch BYTES] "
        "[--only DTYPE] [--no-fftw] [--small-pages]\n",
        stderr);
  }
  MPI_Finalize();
  return understood ? 0 : 2;
}

// put from rank 0 to rank 1 through one tile and through two, beside one contiguous transfer.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include "bench.hpp"

namespace reaxis::bench {
namespace {

constexpr Index kSide = 4096;

struct Source {
  const char* name;
  Index row_step;
  Index column_step;
};

void time_source(const Source& source, const char* memory, const std::uint64_t* words,
                 mpi::Window& window, const Settings& settings) {
  const ConstView src(words, {kSide, kSide}, {8 * source.row_step, 8 * source.column_step});
  const ConstView flat(words, {kSide, kSide});
  const mpi::RemoteView dst = window.at(1, 0, flat);
  const Index scratch =
      settings.scratch_bytes > 0 ? settings.scratch_bytes : mpi::kDefaultTransferScratch;
  // The other ranks wait in the barrier, where MPI can make progress for them.
  const auto from_rank_0 = [&](const std::function<void()>& transfer) {
    return [&, transfer] {
      if (settings.rank == 0) transfer();
      window.barrier();
    };
  };
  std::vector<Contender> contenders{
      {"one tile", from_rank_0([&] {
         mpi::put(src, dst, {.scratch_bytes = scratch / 2, .ping_pong = false});
       })},
      {"ping-pong", from_rank_0([&] { mpi::put(src, dst, {.scratch_bytes = scratch}); })},
  };
  auto* arrived = static_cast<std::uint64_t*>(window.data());
  for (const Contender& contender : contenders) {
    std::fill_n(arrived, kSide * kSide, ~std::uint64_t{0});
    window.barrier();
    contender.run();
    bool right = true;
    for (Index i = 0; settings.rank == 1 && i < kSide * kSide; ++i) {
      right &= arrived[i] == words[i / kSide * source.row_step + i % kSide * source.column_step];
    }
    require(right, contender.name);
  }
  contenders.push_back({"contiguous", from_rank_0([&] { mpi::put_async(flat, dst).wait(); })});
  race(contenders, settings.rounds);

  if (settings.rank != 0) return;
  std::printf("%-10s %-16s", memory, source.name);
  for (const Contender& contender : contenders) {
    std::printf("  %s %6.1f ms", contender.name.c_str(), 1e3 * contender.seconds);
  }
  std::printf("\n");
}

}  // namespace

void time_put(const Settings& settings) {
  const auto words = allocate_words(2 * kSide * kSide, settings);
  std::iota(words.begin(), words.end(), 0);
  const auto exposed = allocate_words(kSide * kSide, settings);
  for (const bool allocated : {true, false}) {
    mpi::Window window = allocated ? mpi::Window::allocate(8 * kSide * kSide, MPI_COMM_WORLD)
                                   : mpi::Window(exposed.data(), 8 * kSide * kSide, MPI_COMM_WORLD);
    for (const Source& source :
         {Source{"half of each row", 2 * kSide, 1}, {"transposed", 1, kSide}}) {
      time_source(source, allocated ? "allocated" : "caller's", words.data(), window, settings);
    }
  }
}

}  // namespace reaxis::bench

// redistribute beside MPI_Alltoallw and FFTW, with a bare MPI_Alltoall as the limit.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include "bench.hpp"

#ifdef REAXIS_HAS_FFTW
#include <fftw3-mpi.h>
#endif

namespace reaxis::bench {
namespace {

constexpr Index kMaxGlobalWords = Index{1} << 26;

// The peers see each case as [rows, columns] cells of `words` words, with the split moving from
// the rows to the columns.
struct Case {
  const char* name;
  DType dtype;
  mpi::Redistribution job;
  int rows;
  int columns;
  int words;
  bool transposed;
};

bool holds_result(const Case& c, const std::uint64_t* out, const Settings& settings) {
  const Index held = c.columns / settings.ranks;
  const Index outer = c.transposed ? held : c.rows;
  const Index inner = c.transposed ? c.rows : held;
  for (Index i = 0; i < outer; ++i) {
    for (Index j = 0; j < inner; ++j) {
      const Index row = c.transposed ? j : i;
      const Index column = settings.rank * held + (c.transposed ? i : j);
      const std::uint64_t first = (row * c.columns + column) * c.words;
      for (int word = 0; word < c.words; ++word) {
        if (*out++ != first + word) return false;
      }
    }
  }
  return true;
}

// A subarray type for each peer, as in mpi4py-fft. Subarrays cannot transpose, so for that the
// receiving type walks down the columns.
class Alltoallw {
 public:
  Alltoallw(const Case& c, int ranks) : ones_(ranks, 1), zeros_(ranks, 0), starts_(ranks, 0) {
    const int block[] = {c.rows / ranks, c.columns / ranks, c.words};
    for (int peer = 0; peer < ranks; ++peer) {
      sent_.push_back(subarray({block[0], c.columns, c.words}, block, {0, peer * block[1], 0}));
      if (!c.transposed) {
        received_.push_back(subarray({c.rows, block[1], c.words}, block, {peer * block[0], 0, 0}));
        continue;
      }
      MPI_Datatype column = MPI_DATATYPE_NULL;
      MPI_Type_vector(block[1], c.words, c.rows * c.words, MPI_UINT64_T, &column);
      MPI_Type_create_hvector(block[0], 1, 8 * c.words, column, &received_.emplace_back());
      MPI_Type_commit(&received_.back());
      starts_[peer] = 8 * peer * block[0] * c.words;
    }
  }

  void run(const void* local, void* out) const {
    MPI_Alltoallw(local, ones_.data(), zeros_.data(), sent_.data(), out, ones_.data(),
                  starts_.data(), received_.data(), MPI_COMM_WORLD);
  }

 private:
  static MPI_Datatype subarray(const std::vector<int>& whole, const int* part,
                               const std::vector<int>& start) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(3, whole.data(), part, start.data(), MPI_ORDER_C, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
    return type;
  }

  std::vector<int> ones_, zeros_, starts_;
  std::vector<MPI_Datatype> sent_, received_;
};

#ifdef REAXIS_HAS_FFTW
// FFTW gets its best chance: it measures its algorithms, and may destroy its input.
Contender fftw_transpose(const Case& c, void* local, void* out) {
  fftw_mpi_init();
  fftw_plan plan = fftw_mpi_plan_many_transpose(
      c.rows, c.columns, c.words, FFTW_MPI_DEFAULT_BLOCK, FFTW_MPI_DEFAULT_BLOCK,
      static_cast<double*>(local), static_cast<double*>(out), MPI_COMM_WORLD,
      FFTW_MEASURE | FFTW_DESTROY_INPUT | (c.transposed ? 0 : FFTW_MPI_TRANSPOSED_OUT));
  require(plan != nullptr, "FFTW's planning");
  return {"FFTW-MPI", [plan] { fftw_execute(plan); }};
}
#endif

void time_case(const Case& c, std::uint64_t* local, std::uint64_t* out, const Settings& settings) {
  const Index words = Index{c.rows} * c.columns * c.words / settings.ranks;
  const int per_peer = static_cast<int>(words / settings.ranks);
  const mpi::RedistributeOptions options{.scratch_bytes = settings.scratch_bytes};
  const mpi::RedistributePlan plan(c.dtype, MPI_COMM_WORLD, c.job, options);
  const Alltoallw alltoallw(c, settings.ranks);

  std::vector<Contender> contenders{
      {"reaxis, plan", [&] { plan.run(static_cast<const void*>(local), static_cast<void*>(out)); }},
      {"reaxis, one shot",
       [&] {
         mpi::redistribute({local, plan.local()}, {out, plan.out()}, MPI_COMM_WORLD, c.job,
                           options);
       }},
      {"MPI_Alltoallw", [&] { alltoallw.run(local, out); }},
  };
#ifdef REAXIS_HAS_FFTW
  if (settings.fftw) contenders.push_back(fftw_transpose(c, local, out));
#endif
  for (const Contender& contender : contenders) {
    std::iota(local, local + words, words * settings.rank);
    std::fill_n(out, words, ~std::uint64_t{0});
    contender.run();
    require(holds_result(c, out, settings), contender.name + " on " + c.name);
  }
  contenders.push_back({"MPI_Alltoall (limit)", [&] {
                          MPI_Alltoall(local, per_peer, MPI_UINT64_T, out, per_peer, MPI_UINT64_T,
                                       MPI_COMM_WORLD);
                        }});
  race(contenders, settings.rounds);

  if (settings.rank != 0) return;
  std::printf("%s; %lld KiB of scratch\n", c.name,
              static_cast<long long>(plan.info().scratch_bytes >> 10));
  for (const Contender& contender : contenders) {
    std::printf("  %-22s %8.1f ms %6.2f x the limit\n", contender.name.c_str(),
                1e3 * contender.seconds, contender.seconds / contenders.back().seconds);
  }
}

}  // namespace

void time_redistribute(const Settings& settings) {
  const auto local = allocate_words(kMaxGlobalWords / settings.ranks, settings);
  const auto out = allocate_words(kMaxGlobalWords / settings.ranks, settings);
  const std::vector<Case> cases{
      {"complex64 [512,512,256], 0 to 1",
       kComplex64,
       {{512, 512, 256}, 0, 1},
       512,
       512,
       256,
       false},
      {"float16 [1,32768,32,128], 1 to 2",
       kFloat16,
       {{1, 32768, 32, 128}, 1, 2},
       32768,
       32,
       32,
       false},
      {"float64 [8192,8192], transposed",
       kFloat64,
       {{8192, 8192}, 0, 1, Dims{1, 0}},
       8192,
       8192,
       1,
       true},
  };
  for (const Case& c : cases) {
    if (std::string(c.name).find(settings.only) == std::string::npos) continue;
    time_case(c, local.data(), out.data(), settings);
  }
}

}  // namespace reaxis::bench

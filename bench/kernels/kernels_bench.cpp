// The kernels on data that stays in the cache, and what planning costs.
#include <benchmark/benchmark.h>

#include <numeric>
#include <reaxis/reaxis.hpp>
#include <vector>

namespace {

using reaxis::Dims;
using reaxis::DType;
using reaxis::Index;

struct Case {
  const char* name;
  Dims shape;
  Dims axes;
  Index width;
};

const std::vector<Case>& cases() {
  static const std::vector<Case> all = {
      {"copy", {12288}, {0}, 1},
      {"rows_32B", {16, 24, 32}, {1, 0, 2}, 1},
      {"tiles_1B", {64, 192}, {1, 0}, 1},
      {"tiles_2B", {64, 96}, {1, 0}, 2},
      {"tiles_3B", {64, 64}, {1, 0}, 3},
      {"tiles_4B", {48, 64}, {1, 0}, 4},
      {"tiles_8B", {32, 48}, {1, 0}, 8},
      {"tiles_12B", {32, 32}, {1, 0}, 12},
      {"tiles_16B", {32, 24}, {1, 0}, 16},
      {"narrow_split_3x1B", {4096, 3}, {1, 0}, 1},
      {"narrow_join_3x1B", {3, 4096}, {1, 0}, 1},
      {"narrow_join_6x4B", {6, 512}, {1, 0}, 4},
      {"narrow_3x3_8B", {160, 3, 3}, {0, 2, 1}, 8},
      {"packed_4B", Dims::filled(12, 2), reaxis::reversed_axes(12), 4},
  };
  return all;
}

void run_kernel(benchmark::State& state, const Case& job, const std::string& isa) {
  reaxis::set_instruction_set(isa);
  const DType dtype = DType::opaque(job.width);
  std::vector<std::uint8_t> src(reaxis::element_count(job.shape) * job.width);
  std::iota(src.begin(), src.end(), 1);
  std::vector<std::uint8_t> dst(src.size());
  std::vector<std::uint8_t> expected(src.size());
  reaxis::plan(job.shape, job.axes, dtype, {.strategy = reaxis::Strategy::direct})(src.data(),
                                                                                   expected.data());
  const reaxis::Plan plan = reaxis::plan(job.shape, job.axes, dtype, {.threads = 1});
  for ([[maybe_unused]] auto round : state) plan(src.data(), dst.data());
  if (dst != expected) state.SkipWithError("wrong result");
  state.SetBytesProcessed(state.iterations() * 2 * std::ssize(src));
}

void make_plan(benchmark::State& state, const Dims& shape, const Dims& axes) {
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(reaxis::plan(shape, axes, reaxis::kFloat32));
  }
}

// [2, 3, 5] by (2, 0, 1). The extents are hidden, or the compiler would unroll the naive loop away.
template <class Permute>
void tiny(benchmark::State& state, Permute permute) {
  float src[30];
  float dst[30] = {};
  std::iota(std::begin(src), std::end(src), 0.0F);
  Index extents[] = {2, 3, 5};
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(extents);
    benchmark::DoNotOptimize(src);
    permute(src, dst, extents[0], extents[1], extents[2]);
    benchmark::DoNotOptimize(dst);
  }
  if (dst[1] != 5 || dst[6] != 1) state.SkipWithError("wrong result");
}

void tiny_naive_loop(benchmark::State& state) {
  tiny(state, [](const float* src, float* dst, Index a, Index b, Index c) {
    for (Index k = 0; k < c; ++k) {
      for (Index i = 0; i < a; ++i) {
        for (Index j = 0; j < b; ++j) *dst++ = src[(i * b + j) * c + k];
      }
    }
  });
}

void tiny_plan_and_run(benchmark::State& state) {
  tiny(state, [](const float* src, float* dst, Index a, Index b, Index c) {
    reaxis::permute(src, dst, {a, b, c}, {2, 0, 1});
  });
}

void tiny_run(benchmark::State& state) {
  const reaxis::Plan plan = reaxis::plan({2, 3, 5}, {2, 0, 1}, reaxis::kFloat32);
  tiny(state, [&](const float* src, float* dst, Index, Index, Index) { plan(src, dst); });
}

BENCHMARK(tiny_naive_loop);
BENCHMARK(tiny_plan_and_run);
BENCHMARK(tiny_run);
BENCHMARK_CAPTURE(make_plan, small_matrix, {64, 64}, {1, 0});
BENCHMARK_CAPTURE(make_plan, large_ragged_matrix, {5003, 4999}, {1, 0});
BENCHMARK_CAPTURE(make_plan, narrow, {16, 1080, 1920, 3}, {0, 3, 1, 2});
BENCHMARK_CAPTURE(make_plan, rank_23, Dims::filled(23, 2), reaxis::reversed_axes(23));

}  // namespace

int main(int argc, char** argv) {
  for (const std::string& isa : reaxis::instruction_sets()) {
    for (const Case& job : cases()) {
      benchmark::RegisterBenchmark((isa + "/" + job.name).c_str(), run_kernel, job, isa);
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}

// aclnnPermute against reaxis::permute on the same buffers. The calls take turns, so that all see
// the same machine, and each one's best time counts.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_permute.h"
#include "reaxis/permute.hpp"

namespace reaxis {
namespace {

void check(int status) {
  if (status != ACL_SUCCESS) throw std::runtime_error(aclGetRecentErrMsg());
}

class DeviceTensor {
 public:
  DeviceTensor(const Dims& shape, aclDataType type)
      : bytes(element_count(shape) * aclDataTypeSize(type)) {
    check(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    tensor = aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND,
                             shape.data(), shape.size(), data);
  }
  DeviceTensor(const DeviceTensor&) = delete;
  DeviceTensor& operator=(const DeviceTensor&) = delete;
  ~DeviceTensor() {
    aclDestroyTensor(tensor);
    aclrtFree(data);
  }

  std::size_t bytes;
  void* data = nullptr;
  aclTensor* tensor = nullptr;
};

void permute_overhead(benchmark::State& state, const Dims& shape, const Dims& axes,
                      aclDataType type) {
  const Dims out_shape = permuted_shape(shape, axes);
  const DType dtype = DType::opaque(static_cast<Index>(aclDataTypeSize(type)));
  const DeviceTensor in(shape, type);
  const DeviceTensor out(out_shape, type);
  for (std::size_t i = 0; i < in.bytes; ++i) static_cast<uint8_t*>(in.data)[i] = i % 251;
  aclIntArray* dims = aclCreateIntArray(axes.data(), axes.size());

  const auto plan = [&] {
    uint64_t workspace = 0;
    aclOpExecutor* executor = nullptr;
    check(aclnnPermuteGetWorkspaceSize(in.tensor, dims, out.tensor, &workspace, &executor));
    return executor;
  };
  aclOpExecutor* repeatable = plan();
  check(aclSetAclOpExecutorRepeatable(repeatable));
  const std::array<std::function<void()>, 3> calls{
      [&] { permute(ConstView(in.data, shape, dtype), View(out.data, out_shape, dtype), axes); },
      [&] { check(aclnnPermute(nullptr, 0, plan(), nullptr)); },
      [&] { check(aclnnPermute(nullptr, 0, repeatable, nullptr)); }};

  std::vector<char> expected(out.bytes);
  permute(ConstView(in.data, shape, dtype), View(expected.data(), out_shape, dtype), axes);
  for (const auto& call : calls) {
    std::memset(out.data, 0xff, out.bytes);
    call();
    if (std::memcmp(out.data, expected.data(), out.bytes) != 0) state.SkipWithError("wrong result");
  }

  std::array<double, 3> best_us{HUGE_VAL, HUGE_VAL, HUGE_VAL};
  for ([[maybe_unused]] auto iteration : state) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      calls[i]();
      const auto taken = std::chrono::steady_clock::now() - start;
      best_us[i] = std::min(best_us[i], std::chrono::duration<double, std::micro>(taken).count());
    }
  }
  state.counters["direct_us"] = best_us[0];
  state.counters["both_phases/direct"] = best_us[1] / best_us[0];
  state.counters["repeated/direct"] = best_us[2] / best_us[0];
  aclDestroyAclOpExecutor(repeatable);
  aclDestroyIntArray(dims);
}

#define REAXIS_CASE(name, ...) \
  BENCHMARK_CAPTURE(permute_overhead, name, __VA_ARGS__)->UseRealTime()->MinTime(1)

REAXIS_CASE(matrix_64MiB, Dims({4096, 4096}), Dims({1, 0}), ACL_FLOAT);
REAXIS_CASE(heads_64MiB, Dims({8, 2048, 32, 64}), Dims({0, 2, 1, 3}), ACL_FLOAT16);
REAXIS_CASE(images_37MiB, Dims({256, 224, 224, 3}), Dims({0, 3, 1, 2}), ACL_UINT8);
REAXIS_CASE(matrix_4MiB, Dims({1024, 1024}), Dims({1, 0}), ACL_FLOAT);
REAXIS_CASE(matrix_32B, Dims({4, 2}), Dims({1, 0}), ACL_FLOAT);

}  // namespace
}  // namespace reaxis

#pragma once

#include "cuda/emulator/emulator.hpp"
#include "reaxis/plan.hpp"
#include "support/reference.hpp"

namespace reaxis::test {

inline Problem on_gpu(Problem problem) {
  problem.src_device = problem.dst_device = Device::cuda();
  return problem;
}

/// Whether the CUDA kernels, run on host memory, agree with the reference. Small problems take the
/// direct kernel unless `options` asks for another strategy.
inline testing::AssertionResult gpu_matches_reference(const Problem& problem,
                                                      Placement placement = {},
                                                      const PlanOptions& options = {},
                                                      const cuda::EmulatorOptions& gpu = {}) {
  const cuda::Emulator emulator(gpu);
  const Plan plan(on_gpu(problem), options);
  testing::AssertionResult result = matches_reference(
      problem, placement, [&](const std::byte* src, std::byte* dst) { plan.run(src, dst); });
  return result ? result : result << "\n" << plan;
}

}  // namespace reaxis::test

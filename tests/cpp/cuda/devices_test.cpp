// Which GPUs can be used, and what using one leaves behind.
#include "reaxis/cuda.hpp"
#include "reaxis/permute.hpp"
#include "support/emulated_gpu.hpp"

namespace reaxis::test {
namespace {

void transpose_on(int device) {
  const int src[6] = {};
  int dst[6];
  const Device gpu = Device::cuda(device);
  permute({src, {2, 3}, kInt32, gpu}, {dst, {3, 2}, kInt32, gpu}, {1, 0});
}

testing::AssertionResult is_unusable(int device, const std::string& reason) {
  if (cuda::why_unusable(device).find(reason) == std::string::npos) {
    return testing::AssertionFailure() << "the reason is '" << cuda::why_unusable(device) << "'";
  }
  return refuses([&] { transpose_on(device); }, reason.c_str(), ErrorCode::device);
}

TEST(Devices, GetNoContextUnlessTheyAreUsed) {
  cuda::Emulator emulator;
  transpose_on(1);
  EXPECT_EQ(emulator.last_device, 1);
  EXPECT_EQ(emulator.contexts, std::set{1});
  EXPECT_EQ(emulator.current_context(), nullptr);

  emulator.select_device(1);
  void* callers = emulator.current_context();
  transpose_on(0);
  EXPECT_EQ(emulator.last_device, 0);
  EXPECT_EQ(emulator.current_context(), callers);
}

TEST(Devices, NeedADriverOfTheRuntimesMajorVersion) {
  cuda::Emulator emulator;
  cuda::Machine& machine = emulator.hardware;
  machine.runtime_version = 13020;
  EXPECT_EQ(cuda::why_unusable(1), "");
  machine.driver_version = 12040;
  EXPECT_EQ(cuda::device_count(), 0);
  EXPECT_TRUE(is_unusable(0, "for CUDA 12.4, and this build of reaxis needs one for 13.0"));
  machine.runtime_version = 12080;
  EXPECT_EQ(cuda::device_count(), 2);
  machine.driver_version = 12000;
  EXPECT_TRUE(is_unusable(0, "needs one for 12.1"));
  machine.driver_version = 0;
  EXPECT_TRUE(is_unusable(0, "cannot find a GPU driver"));
  EXPECT_TRUE(emulator.contexts.empty());
}

TEST(Devices, CountOnlyIfTheyHaveKernels) {
  cuda::Emulator emulator;
  emulator.hardware.gpus[0].architecture = 75;
  EXPECT_EQ(cuda::device_count(), 1);
  EXPECT_TRUE(is_unusable(0, "CMAKE_CUDA_ARCHITECTURES=75"));
  EXPECT_NO_THROW(transpose_on(1));
  EXPECT_TRUE(is_unusable(2, "CUDA finds 2 GPUs"));
  emulator.hardware.gpus.clear();
  emulator.hardware.failure = "no CUDA-capable device is detected";
  EXPECT_TRUE(is_unusable(0, emulator.hardware.failure));
}

}  // namespace
}  // namespace reaxis::test

// The runtime, tensors, executors' lifetimes and threads.
#include <chrono>
#include <cmath>
#include <cstring>
#include <thread>

#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_permute.h"
#include "opdev/op_errno.h"
#include "support.hpp"

namespace reaxis::test {
namespace {

using Values = std::vector<int32_t>;

TEST(Runtime, InitialisesOnceAtATime) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(aclInit(nullptr), 0);
    EXPECT_TRUE(fails(aclInit(nullptr), 100002, "already"));
    EXPECT_EQ(aclFinalize(), 0);
    EXPECT_TRUE(fails(aclFinalize(), 100037, "already"));
  }
}

TEST(Runtime, HasOneDeviceAndAContextPerThread) {
  int32_t device = -1;
  uint32_t count = 0;
  aclrtRunMode mode = ACL_DEVICE;
  aclrtContext own = nullptr;
  aclrtContext current = nullptr;
  EXPECT_EQ(aclrtGetDeviceCount(&count) + aclrtGetRunMode(&mode), 0);
  EXPECT_EQ(count, 1U);
  EXPECT_EQ(mode, ACL_HOST);
  EXPECT_TRUE(fails(aclrtSetDevice(1), 107001, "no device 1"));
  EXPECT_EQ(aclrtSetDevice(0), 0);
  EXPECT_EQ(aclrtGetDevice(&device), 0);
  EXPECT_EQ(device, 0);
  EXPECT_EQ(aclrtCreateContext(&own, 0), 0);
  std::thread([&] {
    EXPECT_TRUE(fails(aclrtGetCurrentContext(&current), 107002, "no context"));
    EXPECT_EQ(aclrtSetCurrentContext(own), 0);
    EXPECT_EQ(aclrtGetCurrentContext(&current), 0);
  }).join();
  EXPECT_EQ(current, own);
  EXPECT_EQ(aclrtDestroyContext(own), 0);
  EXPECT_TRUE(fails(aclrtGetDevice(&device), 107002, "no context"));
  EXPECT_TRUE(fails(aclrtSetCurrentContext(own), 107000, "destroyed"));
  EXPECT_EQ(aclrtResetDevice(0), 0);
}

TEST(Runtime, TimesEventsAndKnowsDeadHandles) {
  aclrtStream stream = nullptr;
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  float ms = 0;
  ASSERT_EQ(aclrtCreateStream(&stream) + aclrtCreateEvent(&start) + aclrtCreateEvent(&end), 0);
  EXPECT_EQ(aclrtRecordEvent(start, stream), 0);
  EXPECT_TRUE(fails(aclrtEventElapsedTime(&ms, start, end), 107000, "endEvent has not been"));
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  EXPECT_EQ(aclrtRecordEvent(end, nullptr), 0);
  EXPECT_EQ(aclrtStreamWaitEvent(stream, end) + aclrtSynchronizeEvent(end), 0);
  EXPECT_EQ(aclrtEventElapsedTime(&ms, start, end), 0);
  EXPECT_GE(ms, 5);
  EXPECT_TRUE(fails(aclrtSynchronizeStream(start), 107000, "stream"));
  EXPECT_EQ(aclrtDestroyEvent(start) + aclrtDestroyEvent(end) + aclrtDestroyStream(stream), 0);
  EXPECT_TRUE(fails(aclrtRecordEvent(start, nullptr), 107000, "destroyed"));
  EXPECT_TRUE(fails(aclrtDestroyStream(stream), 107000, "destroyed"));
  EXPECT_TRUE(fails(aclrtCreateStream(nullptr), 100000, "null"));
}

TEST(Runtime, AllocatesAndFrees) {
  void* memory = nullptr;
  EXPECT_TRUE(fails(aclrtMalloc(nullptr, 1, ACL_MEM_MALLOC_HUGE_FIRST), 100000, "null"));
  EXPECT_TRUE(fails(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST), 100000, "size is 0"));
  EXPECT_TRUE(fails(aclrtMalloc(&memory, SIZE_MAX, ACL_MEM_MALLOC_HUGE_ONLY), 207001, "allocate"));
  ASSERT_EQ(aclrtMallocHost(&memory, 3), 0);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 64, 0U);
  EXPECT_TRUE(fails(aclrtFree(memory), 107000, "needs aclrtFreeHost"));
  EXPECT_EQ(aclrtFreeHost(memory), 0);
  EXPECT_TRUE(fails(aclrtFreeHost(memory), 107000, "has been freed"));
  EXPECT_TRUE(fails(aclrtFree(nullptr), 100000, "null"));
}

TEST(Runtime, CopiesAndFillsWithinBlocks) {
  const Block block(8);
  char* device = static_cast<char*>(block.get());
  char host[16] = "abcdefgh";
  constexpr aclrtMemcpyKind kAny = ACL_MEMCPY_DEFAULT;
  EXPECT_EQ(aclrtMemcpy(nullptr, 0, nullptr, 0, kAny) + aclrtMemset(nullptr, 0, 0, 0), 0);
  EXPECT_EQ(aclrtMemcpy(device, 8, host, 8, kAny), 0);
  EXPECT_EQ(aclrtMemcpy(device, 8, device, 8, kAny), 0);
  EXPECT_EQ(aclrtMemsetAsync(device + 6, 2, '#', 2, nullptr), 0);
  EXPECT_TRUE(fails(aclrtMemcpy(device, 8, nullptr, 8, kAny), 100000, "src is null"));
  EXPECT_TRUE(fails(aclrtMemcpy(device, 7, host, 8, kAny), 107000, "destMax 7"));
  EXPECT_TRUE(fails(aclrtMemcpy(device + 1, 8, host, 8, kAny), 107000, "dst reaches outside"));
  EXPECT_TRUE(fails(aclrtMemcpy(host, 16, device, 9, kAny), 107000, "src reaches outside"));
  EXPECT_TRUE(
      fails(aclrtMemcpy(host, 8, device, 8, static_cast<aclrtMemcpyKind>(8)), 100000, "Kind"));
  EXPECT_TRUE(fails(aclrtMemset(device, 9, 0, 9), 107000, "block of 8 bytes"));
  EXPECT_EQ(aclrtMemcpyAsync(host, 16, device, 8, kAny, nullptr), 0);
  EXPECT_STREQ(host, "abcdef##");
}

TEST(Runtime, KeepsEachThreadsLatestMessages) {
  aclGetRecentErrMsg();
  for (int id = 1; id <= 1000; ++id) aclrtSetDevice(id);
  std::thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); }).join();
  const std::string text = aclGetRecentErrMsg();
  EXPECT_TRUE(text.starts_with("aclrtSetDevice failed with 107001")) << text;
  EXPECT_LT(text.find("device 999,"), text.find("device 1000,"));
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST(Runtime, ConvertsHalves) {
  EXPECT_EQ(aclFloatToFloat16(-1.5F), 0xbe00);
  EXPECT_EQ(aclFloatToFloat16(2049.0F), 0x6800);  // a tie, to even
  EXPECT_EQ(aclFloat16ToFloat(0x0001), std::ldexp(1.0F, -24));
  EXPECT_EQ(aclDataTypeSize(ACL_COMPLEX128), 16U);
  EXPECT_EQ(aclDataTypeSize(ACL_STRING), 0U);
}

TEST(Tensors, ReturnWhatTheyWereGiven) {
  int32_t data = 0;
  const Tensor tensor({2, 3, 4}, &data, {ACL_BF16, {}, 5, ACL_FORMAT_NCL, Shape{99}});
  const auto list = [&](auto getter) {
    int64_t* values = nullptr;
    uint64_t count = 0;
    EXPECT_TRUE(fails(getter(nullptr, &values, &count), 161001, "null"));
    EXPECT_EQ(getter(tensor, &values, &count), 0);
    Shape result(values, values + count);
    delete[] values;
    return result;
  };
  EXPECT_EQ(list(aclGetViewShape), (Shape{2, 3, 4}));
  EXPECT_EQ(list(aclGetViewStrides), (Shape{12, 4, 1}));
  EXPECT_EQ(list(aclGetStorageShape), Shape{99});
  int64_t offset = 0;
  aclDataType type{};
  void* address = nullptr;
  uint64_t size = 0;
  EXPECT_EQ(aclGetViewOffset(tensor, &offset) + aclGetDataType(tensor, &type), 0);
  EXPECT_EQ(aclGetRawTensorAddr(tensor, &address) + aclGetIntArraySize(Ints({4, 4}), &size), 0);
  EXPECT_EQ(std::tuple(offset, type, address, size), std::tuple(5, ACL_BF16, &data, 2U));
  EXPECT_TRUE(fails(aclGetFormat(tensor, nullptr), 161001, "null"));
  EXPECT_EQ(aclCreateTensor(nullptr, 2, ACL_INT8, nullptr, 0, ACL_FORMAT_ND, nullptr, 0, &data),
            nullptr);
  EXPECT_EQ(aclCreateIntArray(&offset, UINT64_MAX), nullptr);
  EXPECT_EQ(aclDestroyTensor(nullptr) + aclDestroyIntArray(nullptr), 0);
}

class Executors : public testing::Test {
 protected:
  Executors() {
    EXPECT_EQ(aclnnPermuteGetWorkspaceSize(self, Ints({1, 0}), out, &size, &executor), 0);
  }
  [[nodiscard]] aclnnStatus run() const { return aclnnPermute(nullptr, size, executor, nullptr); }

  Values input = counting(6);
  Values output = Values(6);
  const Values transposed{0, 3, 1, 4, 2, 5};
  Tensor self{{2, 3}, input.data()};
  Tensor out{{3, 2}, output.data()};
  uint64_t size = 1;
  aclOpExecutor* executor = nullptr;
};

TEST_F(Executors, RunOnceAndOutliveTheirTensors) {
  self.reset();
  out.reset();
  EXPECT_EQ(run(), 0);
  EXPECT_EQ(output, transposed);
  EXPECT_TRUE(fails(run(), 161001, "aclSetAclOpExecutorRepeatable"));
  EXPECT_TRUE(fails(aclDestroyAclOpExecutor(executor), 561103, "freed"));
}

TEST_F(Executors, AreFreedByARunThatFails) {
  EXPECT_TRUE(fails(aclnnPermute(nullptr, 8, executor, nullptr), 161001, "workspace is null"));
  EXPECT_TRUE(fails(run(), 161001, "freed"));
  EXPECT_EQ(output, Values(6));
}

TEST_F(Executors, CanBeDestroyedUnused) {
  EXPECT_TRUE(fails(aclnnPermute(nullptr, 0, nullptr, nullptr), 161001, "executor is null"));
  EXPECT_TRUE(fails(aclSetAclOpExecutorRepeatable(nullptr), 561103, "null"));
  EXPECT_TRUE(fails(aclDestroyAclOpExecutor(nullptr), 561103, "null"));
  EXPECT_TRUE(fails(aclSetTensorAddr(nullptr, 0, self, &size), 561103, "executor"));
  EXPECT_TRUE(fails(aclSetTensorAddr(executor, 0, nullptr, &size), 561103, "tensor"));
  EXPECT_EQ(aclDestroyAclOpExecutor(executor), 0);
}

TEST_F(Executors, RepeatAtNewAddresses) {
  ASSERT_EQ(aclSetAclOpExecutorRepeatable(executor), 0);
  for (const auto rebind : {aclSetTensorAddr, aclSetInputTensorAddr, aclSetOutputTensorAddr,
                            AclSetTensorAddr, AclSetInputTensorAddr, AclSetOutputTensorAddr}) {
    Values other(6);
    EXPECT_EQ(rebind(executor, 99, out, other.data()), 0);
    EXPECT_EQ(run(), 0);
    EXPECT_EQ(other, transposed);
  }
  const Block small(20);
  EXPECT_EQ(aclSetRawTensorAddr(out, small.get()), 0);
  EXPECT_TRUE(fails(run(), 561103, "out reaches outside its aclrtMalloc block"));
  EXPECT_EQ(aclSetOutputTensorAddr(executor, 0, out, nullptr), 0);
  EXPECT_TRUE(fails(run(), 161001, "the address of out is null"));
  EXPECT_TRUE(fails(aclnnPermute(nullptr, 0, executor, &size), 361001, "stream"));
  EXPECT_EQ(output, Values(6));
  EXPECT_EQ(aclDestroyAclOpExecutor(executor), 0);
}

TEST_F(Executors, DoNotRepeatACopyOntoItself) {
  aclOpExecutor* copy = nullptr;
  ASSERT_EQ(aclnnInplaceCopyGetWorkspaceSize(self, Tensor({2, 3}, input.data()), &size, &copy), 0);
  EXPECT_TRUE(fails(aclSetAclOpExecutorRepeatable(copy), 561000, "coincide"));
  EXPECT_EQ(aclnnInplaceCopy(nullptr, 0, copy, nullptr) + run(), 0);
  EXPECT_EQ(input, counting(6));
}

void work_on_own_stream(aclrtEvent shared) {
  // Large enough for the engine to use its own threads as well.
  constexpr int64_t kSide = 640;
  constexpr size_t kBytes = kSide * kSide * sizeof(int32_t);
  const Values host = counting(kSide * kSide);
  for (int round = 0; round < 4; ++round) {
    aclrtStream stream = nullptr;
    const Block in(kBytes);
    const Block out(kBytes);
    EXPECT_EQ(aclrtSetDevice(0) + aclrtCreateStream(&stream), 0);
    EXPECT_EQ(aclrtMemcpy(in.get(), kBytes, host.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE), 0);
    EXPECT_EQ(REAXIS_CALL(aclnnPermute, Tensor({kSide, kSide}, in.get()), Ints({1, 0}),
                          Tensor({kSide, kSide}, out.get())),
              0);
    EXPECT_EQ(static_cast<int32_t*>(out.get())[kSide + 2], 2 * kSide + 1);
    EXPECT_EQ(aclrtRecordEvent(shared, stream) + aclrtDestroyStream(stream), 0);
    EXPECT_TRUE(fails(aclrtSynchronizeStream(stream), 107000, "destroyed"));
  }
}

TEST(Threads, WorkSideBySide) {
  aclrtEvent shared = nullptr;
  ASSERT_EQ(aclrtCreateEvent(&shared), 0);
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(work_on_own_stream, shared);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(aclrtDestroyEvent(shared), 0);
}

}  // namespace
}  // namespace reaxis::test

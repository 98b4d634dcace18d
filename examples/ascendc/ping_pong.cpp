// An AscendC kernel that copies through two tiles, checked on the host: as it should be, and then
// with a wait missing. Both give the right bytes, and only the simulator tells them apart.
//
//   c++ -std=c++20 ping_pong.cpp $(pkg-config --cflags --libs reaxis-ascendc) && ./a.out
#include <kernel_operator.h>

#include <iostream>
#include <numeric>
#include <reaxis/ascend/simulator.hpp>
#include <vector>

constexpr uint32_t kTileBytes = 4096;
constexpr int kTilesPerCore = 8;

template <bool kWaitsForStore>
__aicore__ inline void ping_pong(GM_ADDR x, GM_ADDR y) {
  using namespace AscendC;
  const int64_t first = GetBlockIdx() * kTilesPerCore * kTileBytes;
  GlobalTensor<uint8_t> src;
  GlobalTensor<uint8_t> dst;
  src.SetGlobalBuffer(x + first);
  dst.SetGlobalBuffer(y + first);
  const DataCopyExtParams whole{1, kTileBytes, 0, 0, 0};

  for (int i = 0; i < kTilesPerCore; ++i) {
    const int slot = i % 2;
    const LocalTensor<uint8_t> tile(TPosition::VECCALC, slot * kTileBytes, kTileBytes);
    if (kWaitsForStore && i >= 2) WaitFlag<HardEvent::MTE3_MTE2>(slot);
    DataCopyPad(tile, src[i * kTileBytes], whole, {});
    SetFlag<HardEvent::MTE2_MTE3>(slot);
    WaitFlag<HardEvent::MTE2_MTE3>(slot);
    DataCopyPad(dst[i * kTileBytes], tile, whole);
    if (kWaitsForStore && i + 2 < kTilesPerCore) SetFlag<HardEvent::MTE3_MTE2>(slot);
  }
}

// Returns the number of findings.
std::size_t check(const char* title, void (*kernel)(GM_ADDR, GM_ADDR)) {
  constexpr int kCores = 4;
  std::vector<uint8_t> x(kCores * kTilesPerCore * kTileBytes);
  std::vector<uint8_t> y(x.size());
  std::iota(x.begin(), x.end(), 0);

  const reaxis::ascend::Profile profile =
      reaxis::ascend::launch("ascend910b", kCores, {{x.data(), x.size()}, {y.data(), y.size()}},
                             [&] { kernel(x.data(), y.data()); });

  std::cout << title << ": the copy is " << (x == y ? "right" : "wrong") << ", and "
            << profile.overlapped_loads << " of " << profile.loads
            << " loads can overlap a store\n";
  for (const auto& finding : profile.findings) {
    std::cout << "  " << finding.name << ": " << finding.text << '\n';
  }
  return profile.findings.size();
}

int main() {
  const bool passes = check("with all waits", ping_pong<true>) == 0;
  const bool is_caught = check("with one missing", ping_pong<false>) > 0;
  return passes && is_caught ? 0 : 1;
}

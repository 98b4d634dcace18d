// What the kernel sources of one instruction set offer each other. `Kernels` describes each.
#pragma once

#include "cpu/kernels/kernels.hpp"
#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {

Kernel<Sheet> transpose_kernel(Index width, Index rows, Index columns, SheetTraits traits);
Kernel<Planes> interleave_kernel(Index width, Index planes);
Kernel<Planes> deinterleave_kernel(Index width, Index planes);
Kernel<Sheet> aliased_transpose_kernel(Index width, Index rows, Index columns);
Kernel<Sheet> odd_width_kernel(Index width);
Kernel<Planes> three_planes_kernel(Index width, bool interleaving);
Kernel<Shuffle> shuffle_kernel(Index terms_per_lane);
Kernel<Gather> gather_kernel(Index word_bytes);
Kernel<Runs> copy_runs_kernel(Index bytes);
extern const StreamingKernels streaming_kernels;
void advance_pump(Pump& pump, Index work);
void finish_pump(Pump& pump);
void finish_streaming(const Carry* carries, Index count);
void copy_bytes(std::byte* to, const std::byte* from, Index bytes);
void stream_copy(std::byte* to, const std::byte* from, Index bytes);

/// Longer bursts of streaming stores fill the store queue and stall the kernel; shorter ones spend
/// their time in calls.
inline constexpr Index kBytesBetweenPumps = 512;

/// Counts a kernel's output, and calls the pump when enough has gathered.
class Pacer {
 public:
  explicit Pacer(Pump* pump) : pump_(pump) {}

  REAXIS_INLINE void add(Index bytes) {
    if (pump_ == nullptr) return;
    pending_ += bytes;
    if (pending_ < kBytesBetweenPumps) return;
    advance_pump(*pump_, pending_);
    pending_ = 0;
  }

 private:
  Pump* pump_;
  Index pending_ = 0;
};

REAXIS_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

}  // namespace reaxis::cpu::REAXIS_ISA

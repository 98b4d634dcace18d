// What <kernel_operator.h> asks of the simulator, free of element types. Kernels do not include it.
// Each function throws `Error` outside `launch`.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "reaxis/ascend/ascendc.hpp"
#include "reaxis/ascend/simulator.hpp"
#include "reaxis/dtype.hpp"

namespace reaxis::ascend::simulator {

/// The unit in which the unified buffer is addressed.
inline constexpr Index kBlockBytes = 32;
inline constexpr int kPipes = 4;
inline constexpr int kSquareSide = 16;
inline constexpr int kHighestDmaRank = 5;

/// A call of AscendC's, as a finding names it.
struct Call {
  const char* name;
  SourceLine where;
};

/// A place in the unified buffer, and where its tensor ends.
struct Local {
  Index address = 0;
  Index end = 0;
  /// The number of its buffer in the `TPipe`, or -1.
  int buffer = -1;
};

/// A place in global memory, and where its tensor ends.
struct Global {
  std::uintptr_t address = 0;
  std::uintptr_t end = std::numeric_limits<std::uintptr_t>::max();
};

[[nodiscard]] REAXIS_API Index core_index();
[[nodiscard]] REAXIS_API Index core_count();
[[nodiscard]] REAXIS_API std::uint64_t tiling_key();
/// Stops the core unless these bytes may be read.
REAXIS_API void check_tiling_data(Call call, const void* data, Index bytes);
/// The nearest float16 or bfloat16.
[[nodiscard]] REAXIS_API std::uint16_t half_bits(double value, DType dtype);

// Buffers and queues.

/// Work on pipe `from` that pipe `to` waits for.
struct Event {
  Pipe from;
  Pipe to;
};

struct QueueKind {
  /// From `EnQue` to `DeQue`. `FreeTensor` sets its reverse.
  Event forward;
  int position;
  int depth;
};

REAXIS_API void open_pipe(Call call);
REAXIS_API void close_pipe(Call call) noexcept;
/// Returns the queue's number.
[[nodiscard]] REAXIS_API int add_queue(Call call, QueueKind kind, Index count, Index bytes);
[[nodiscard]] REAXIS_API Local add_buffer(Call call, Index bytes);
/// The first `bytes` of `whole`.
[[nodiscard]] REAXIS_API Local first_bytes(Call call, Local whole, Index bytes);
[[nodiscard]] REAXIS_API Local place_tensor(Call call, Index address, Index bytes);
/// What is left of the buffer that holds `address`.
[[nodiscard]] REAXIS_API Local tensor_at(std::uint64_t address);
[[nodiscard]] REAXIS_API Local allocate_tensor(Call call, int queue);
REAXIS_API bool enqueue(Call call, int queue, Local tensor);
[[nodiscard]] REAXIS_API Local dequeue(Call call, int queue);
REAXIS_API void free_tensor(Call call, int queue, Local tensor);

// Flags and barriers.

[[nodiscard]] REAXIS_API int take_event_id(Call call, Event event, bool reserve);
REAXIS_API void release_event_id(Call call, Event event, int id);
REAXIS_API void set_flag(Call call, Event event, int id);
REAXIS_API void wait_flag(Call call, Event event, int id);
/// Of all pipes, unless one is given.
REAXIS_API void barrier(Call call, std::optional<Pipe> pipe);

// Moves. Between global memory and the buffer, gaps count bytes in the one and blocks in the other.

struct Bursts {
  Index count;
  Index length;
  Index src_gap;
  Index dst_gap;
  Index reserved = 0;
};

struct Padding {
  Index left = 0;
  Index right = 0;
  /// One element, or null to leave the padding undefined.
  const void* value = nullptr;
};

/// A loop whose strides count bytes, or for `load_box` elements.
struct Loop {
  Index size = 1;
  Index src_stride = 0;
  Index dst_stride = 0;
  Index left = 0;
  Index right = 0;
};

REAXIS_API void load(Call call, Local dst, Global src, Index width, Bursts bursts, Padding padding);
REAXIS_API void store(Call call, Global dst, Local src, Index width, Bursts bursts);
/// Lengths count blocks too.
REAXIS_API void copy_blocks(Call call, Local dst, Local src, Bursts bursts);
/// Wraps the later copies of MTE2 or MTE3 in two loops, the first inside; or in none.
REAXIS_API void set_loops(Call call, Pipe pipe, std::optional<std::array<Loop, 2>> loops);
REAXIS_API void set_atomic_add(Call call, std::optional<DType> dtype);
REAXIS_API void refresh_box_cache(Call call);
REAXIS_API void load_box(Call call, Local dst, Global src, Index width,
                         const std::array<Loop, kHighestDmaRank>& loops, const void* padding);

// Vector and scalar work.

using SquareRows = std::array<Local, kSquareSide>;

struct SquareRepeats {
  bool dst_high_half;
  bool src_high_half;
  Index count;
  Index dst_stride;
  Index src_stride;
};

REAXIS_API void transpose_squares(Call call, const SquareRows& dst, const SquareRows& src,
                                  DType dtype, SquareRepeats repeats);
REAXIS_API void gather(Call call, Local dst, Local src, Local offsets, Index width, Index base,
                       Index count);
REAXIS_API void get_value(Call call, Local src, void* value, Index width);
REAXIS_API void set_value(Call call, Local dst, const void* value, Index width);

/// Checks a scene's operands, and calls `kernel` with its temporary space if they are right: `tmp`,
/// or else what is left of the buffer. Findings in it get the line of `call`.
REAXIS_API void run_scene(Call call, Local dst, Local src, std::optional<Local> tmp, DType dtype,
                          TransposeType type, const ConfusionTransposeTiling& tiling,
                          const std::function<void(Local tmp)>& kernel);

// SIMT.

REAXIS_API void run_threads(Call call, Index count, const std::function<void(Index)>& thread);
/// Through a pointer, by a thread or by the scalar pipe.
REAXIS_API void read_global(SourceLine where, Global src, void* value, Index width);
REAXIS_API void write_global(SourceLine where, Global dst, const void* value, Index width);
REAXIS_API void report_division(Call call, std::uint64_t operand);

}  // namespace reaxis::ascend::simulator

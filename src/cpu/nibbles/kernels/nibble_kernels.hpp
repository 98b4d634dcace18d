// Kernels for 4-bit elements. Offsets and steps count nibbles, and may be odd or negative.
//
// Half of a byte is always written atomically, because its other half may be another thread's.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reaxis::cpu {

/// A tile's side in elements: 256 bytes on both sides keeps the memory streaming, and the
/// transposed tile within the second-level cache.
inline constexpr int kNibbleTileSide = 512;
/// Source rows that are transposed together: they fill one cache line of each destination row.
inline constexpr int kNibbleStripRows = 128;
/// An odd number of cache lines, so that the rows of a buffer spread over all cache sets.
inline constexpr int kNibbleBufferPitch = kNibbleTileSide / 2 + 64;
inline constexpr int kNibbleScratchBytes =
    (kNibbleStripRows + kNibbleTileSide) * kNibbleBufferPitch;

/// As the offset of a source row: it is padding.
inline constexpr std::int64_t kNoSource = INT64_MIN;

/// Element `x` of source row `y` becomes element `y` of destination row `x`.
struct NibbleTile {
  const std::int64_t* src_rows;
  const std::int64_t* dst_rows;
  int src_row_count;
  int dst_row_count;
  /// Destination rows from here on are padding.
  int valid_dst_rows;
  /// From one element of a row to the next.
  std::int64_t src_step;
  std::int64_t dst_step;
  bool streaming;
};

/// `valid` elements, and then zeros up to `extent`.
struct NibbleRow {
  std::int64_t src_offset;
  std::int64_t dst_offset;
  std::int64_t src_step;
  std::int64_t dst_step;
  std::int64_t valid;
  std::int64_t extent;
};

struct NibbleKernels {
  void (*transpose_tile)(const NibbleTile& tile, const std::byte* src, std::byte* dst,
                         std::byte* scratch);
  void (*copy_row)(const NibbleRow& row, const std::byte* src, std::byte* dst);
};

namespace baseline {
extern const NibbleKernels nibble_kernels;
}
namespace avx2 {
extern const NibbleKernels nibble_kernels;
}

}  // namespace reaxis::cpu

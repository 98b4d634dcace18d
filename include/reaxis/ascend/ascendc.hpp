// The scenes under the names of AscendC, and with its order of arguments: the destination first.
#pragma once

#include <cstdint>
#include <span>

#include "reaxis/ascend/scenes.hpp"

namespace reaxis::ascend {

/// Made by `GetTransposeTilingInfo`. Unlike AscendC's, it is not a layout of parameters for a chip.
struct ConfusionTransposeTiling {
  Dims srcShape;
  std::uint32_t typeSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_TYPE_NONE;
  /// May be set afterwards.
  SceneOptions options{};
};

/// As `tmp_size`.
REAXIS_API void GetTransposeMaxMinTmpSize(const Dims& srcShape, std::uint32_t typeSize,
                                          std::uint32_t transposeTypeIn, std::uint32_t& maxValue,
                                          std::uint32_t& minValue);

/// `stackBufferSize` has no effect: it never changes where an element goes.
REAXIS_API void GetTransposeTilingInfo(const Dims& srcShape, std::uint32_t stackBufferSize,
                                       std::uint32_t typeSize, std::uint32_t transposeTypeIn,
                                       ConfusionTransposeTiling& tiling);

REAXIS_API void Transpose(const View& dst, const ConstView& src, TransposeType transposeType,
                          const ConfusionTransposeTiling& tiling);

/// Refuses a buffer under the minimum, which the chip would overrun. The buffer is left untouched.
REAXIS_API void Transpose(const View& dst, const ConstView& src,
                          std::span<std::uint8_t> sharedTmpBuffer, TransposeType transposeType,
                          const ConfusionTransposeTiling& tiling);

}  // namespace reaxis::ascend

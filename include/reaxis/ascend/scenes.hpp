// The scenes of AscendC's Transpose, on the CPU or a CUDA device. See docs/scenes.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "reaxis/plan.hpp"
#include "reaxis/view.hpp"

namespace reaxis::ascend {

/// AscendC's names and values. Its Transpose takes 1 to 7 and 13 to 16.
enum class TransposeType : std::uint8_t {
  TRANSPOSE_TYPE_NONE,
  TRANSPOSE_NZ2ND_0213,
  TRANSPOSE_NZ2NZ_0213,
  TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITHOUT_N,
  TRANSPOSE_NZ2NZ_012_WITHOUT_N,
  TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM,
  TRANSPOSE_GRAD_ND_UB_GM,
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW,
  TRANSPOSE_ND2ND_021,
  TRANSPOSE_ND2ND_102,
  TRANSPOSE_ND2ND_210,
  TRANSPOSE_ND2NZ_WITH_INTLV,
};

/// The enumerator's name.
[[nodiscard]] REAXIS_API std::string to_string(TransposeType type);

/// Throws unless `number` is one of the 11 scenes.
[[nodiscard]] REAXIS_API TransposeType scene_type(Index number);

/// The two readings of scene 16.
enum class SceneVariant : std::uint8_t {
  manual,  // [W/2, H/16, 16, 2], as the vendor documents it
  kernel,  // [W/16, H/2, 16, 2], as the vendor's kernel appears to write it
};

struct SceneOptions {
  /// Leaves the padding out of an ND result.
  bool dense = false;
  SceneVariant variant = SceneVariant::manual;
};

/// A scene applied to a shape: [B, N, S, H/N] for scenes 1 to 6, and the source's for the others.
class REAXIS_API Scene {
 public:
  Scene(TransposeType type, const Dims& shape, const SceneOptions& options = {});

  /// The storage shapes of the two sides.
  [[nodiscard]] const Dims& source_shape() const { return source_shape_; }
  [[nodiscard]] const Dims& result_shape() const { return result_shape_; }

  /// Throws unless `shape` is the source's storage shape, or that flattened.
  void check_source(const Dims& shape) const;

  /// What takes the result back to the source.
  [[nodiscard]] Scene inverse() const;

  /// Checks the operands and describes the scene as moves. Each has its storage shape or is flat,
  /// with any strides.
  [[nodiscard]] Problem lower(const TensorDesc& src, const TensorDesc& dst) const;

 private:
  void check_shape(const Dims& shape, const Dims& stored, const char* name) const;

  TransposeType type_;
  Dims shape_;
  SceneOptions options_;
  Dims source_shape_;
  Dims result_shape_;
  bool inverted_ = false;
};

/// All padding is written as zeros. If the views overlap, the result is as if `src` had been copied
/// first.
REAXIS_API void transpose(const ConstView& src, const View& dst, const Scene& scene,
                          const Options& options = {});

// The same under the names of AscendC, and with its order of arguments: the destination first.

/// Made by `GetTransposeTilingInfo`. Unlike AscendC's, it is not a layout of parameters for a chip.
struct ConfusionTransposeTiling {
  Dims srcShape;
  std::uint32_t typeSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_TYPE_NONE;
  /// May be set afterwards.
  SceneOptions options{};
};

/// The bytes of temporary space that AscendC needs, and the most that it can use.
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

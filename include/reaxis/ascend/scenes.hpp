// The scenes of AscendC's Transpose, on the CPU or a CUDA device. See docs/scenes.md.
#pragma once

#include <cstdint>
#include <string>

#include "reaxis/operation.hpp"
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

 private:
  friend REAXIS_API Problem lower_transpose(const TensorDesc& src, const TensorDesc& dst,
                                            const Scene& scene);

  [[nodiscard]] Problem lower(const TensorDesc& src, const TensorDesc& dst) const;
  void check_shape(const Dims& shape, const Dims& stored, const char* name) const;

  TransposeType type_;
  Dims shape_;
  SceneOptions options_;
  Dims source_shape_;
  Dims result_shape_;
  bool inverted_ = false;
};

/// Checks the operands and describes the scene as moves. Each has its storage shape or is flat,
/// with any strides.
[[nodiscard]] REAXIS_API Problem lower_transpose(const TensorDesc& src, const TensorDesc& dst,
                                                 const Scene& scene);

/// The scene as an operation, whose result has its storage shape or is `flat`.
[[nodiscard]] REAXIS_API Operation operation_of(const Scene& scene, bool flat = false);

/// All padding is written as zeros. If the views overlap, the result is as if `src` had been copied
/// first.
REAXIS_API void transpose(const ConstView& src, const View& dst, const Scene& scene,
                          const Options& options = {});

/// The bytes of temporary space that AscendC needs for a scene, and the most that it can use.
struct TmpSize {
  Index min_bytes = 0;
  Index max_bytes = 0;
};

/// Throws if a size is beyond AscendC's 32 bits. Only a kernel needs that space.
[[nodiscard]] REAXIS_API TmpSize tmp_size(TransposeType type, const Dims& shape, DType dtype);

}  // namespace reaxis::ascend

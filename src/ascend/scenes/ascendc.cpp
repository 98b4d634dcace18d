// The scenes behind the calls that AscendC programs make.
#include <limits>

#include "ascend/scenes/heads.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "reaxis/ascend/scenes.hpp"

namespace reaxis::ascend {
namespace {

using enum TransposeType;

TransposeType checked_type(const Dims& shape, std::uint32_t type_size, std::uint32_t number) {
  const TransposeType type = scene_type(number);
  static_cast<void>(Scene(type, shape));
  if (type_size == 0) refuse("typeSize must be at least 1 byte");
  return type;
}

Index fractal_bytes(std::uint32_t type_size) { return kFractal * kFractal * type_size; }

// Scenes 1 and 2 stage one fractal or more; 3 to 6 transpose one into a second.
Index least_fractals(TransposeType type) {
  if (type <= TRANSPOSE_NZ2NZ_0213) return 1;
  return type < TRANSPOSE_ND2ND_ONLY ? 2 : 0;
}

void check_element(DType dtype, const char* name, const ConfusionTransposeTiling& tiling) {
  if (dtype.bits == Index{8} * tiling.typeSize) return;
  fail(ErrorCode::invalid_type, name, " has ", dtype, " elements, but the tiling was made for ",
       tiling.typeSize, "-byte ones");
}

Scene checked_scene(const View& dst, const ConstView& src, TransposeType type,
                    const ConfusionTransposeTiling& tiling) {
  if (scene_type(static_cast<Index>(type)) != tiling.transposeType) {
    refuse("transposeType is ", type, ", but the tiling was made for ", tiling.transposeType);
  }
  check_element(src.dtype, "the source", tiling);
  check_element(dst.dtype, "the destination", tiling);
  return {type, tiling.srcShape, tiling.options};
}

// AscendC's call moves bits, so two types of one size must not turn into a cast.
void move_bits(View dst, const ConstView& src, const Scene& scene) {
  dst.dtype = src.dtype;
  transpose(src, dst, scene);
}

}  // namespace

void GetTransposeMaxMinTmpSize(const Dims& srcShape, std::uint32_t typeSize,
                               std::uint32_t transposeTypeIn, std::uint32_t& maxValue,
                               std::uint32_t& minValue) {
  const TransposeType type = checked_type(srcShape, typeSize, transposeTypeIn);
  const Index least = least_fractals(type);
  // Scenes 1 and 2 can stage a whole column of fractals.
  const Index most =
      type <= TRANSPOSE_NZ2NZ_0213 ? std::max(ceil_div(srcShape[2], kFractal), least) : least;
  if (most > std::numeric_limits<std::uint32_t>::max() / fractal_bytes(typeSize)) {
    refuse("the temporary size for shape ", srcShape, " of ", typeSize,
           "-byte elements overflows the 32 bits that AscendC gives it");
  }
  maxValue = static_cast<std::uint32_t>(most * fractal_bytes(typeSize));
  minValue = static_cast<std::uint32_t>(least * fractal_bytes(typeSize));
}

void GetTransposeTilingInfo(const Dims& srcShape, std::uint32_t /*stackBufferSize*/,
                            std::uint32_t typeSize, std::uint32_t transposeTypeIn,
                            ConfusionTransposeTiling& tiling) {
  tiling = {srcShape, typeSize, checked_type(srcShape, typeSize, transposeTypeIn)};
}

void Transpose(const View& dst, const ConstView& src, TransposeType transposeType,
               const ConfusionTransposeTiling& tiling) {
  move_bits(dst, src, checked_scene(dst, src, transposeType, tiling));
}

void Transpose(const View& dst, const ConstView& src, std::span<std::uint8_t> sharedTmpBuffer,
               TransposeType transposeType, const ConfusionTransposeTiling& tiling) {
  const Scene scene = checked_scene(dst, src, transposeType, tiling);
  const Index least = least_fractals(transposeType) * fractal_bytes(tiling.typeSize);
  if (std::ssize(sharedTmpBuffer) < least) {
    refuse("sharedTmpBuffer has ", sharedTmpBuffer.size(), " bytes, but ", transposeType,
           " needs at least ", least);
  }
  move_bits(dst, src, scene);
}

}  // namespace reaxis::ascend

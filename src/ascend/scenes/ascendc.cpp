#include "reaxis/ascend/ascendc.hpp"

#include "core/fail.hpp"

namespace reaxis::ascend {
namespace {

TransposeType checked_type(const Dims& shape, std::uint32_t type_size, std::uint32_t number) {
  const TransposeType type = scene_type(number);
  static_cast<void>(Scene(type, shape));
  if (type_size == 0) refuse("typeSize must be at least 1 byte");
  return type;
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
  const TmpSize size = tmp_size(type, srcShape, DType::opaque(typeSize));
  maxValue = static_cast<std::uint32_t>(size.max_bytes);
  minValue = static_cast<std::uint32_t>(size.min_bytes);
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
  const Index least = tmp_size(transposeType, tiling.srcShape, src.dtype).min_bytes;
  if (std::ssize(sharedTmpBuffer) < least) {
    refuse("sharedTmpBuffer has ", sharedTmpBuffer.size(), " bytes, but ", transposeType,
           " needs at least ", least);
  }
  move_bits(dst, src, scene);
}

}  // namespace reaxis::ascend

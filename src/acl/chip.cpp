#include "acl/chip.hpp"

#include <cstdlib>

#include "acl/boundary.hpp"
#include "acl/data_types.hpp"

namespace reaxis::acl {
namespace {

constexpr const char* kChipVariable = "REAXIS_ACL_CHIP";

ascend::Chip chip_named(const char* name) {
  try {
    return ascend::find_chip(name);
  } catch (const Error& error) {
    reject(ACLNN_ERR_RUNTIME_ERROR, kChipVariable, " names an ", error.what());
  }
}

}  // namespace

std::optional<ascend::Tiling> tiling_on_chip(const Dims& shape, const Dims& order,
                                             aclDataType type) {
  const char* name = std::getenv(kChipVariable);
  if (name == nullptr || *name == '\0') return std::nullopt;
  const ascend::Chip chip = chip_named(name);
  // Only TransposeV2's three types are told from others of their size.
  const bool is_usual_float = type == ACL_FLOAT || type == ACL_FLOAT16 || type == ACL_BF16;
  const DType dtype = is_usual_float ? number_of(type) : DType{DTypeKind::opaque, bits_of(type)};

  std::optional<ascend::Tiling> tiling;
  if (ascend::permute_operator(shape, order, dtype, chip.name).name == "TransposeV2") {
    tiling = ascend::tiling_v2(shape, order, dtype, {.chip = chip.name});
  } else if (chip.family == ascend::ChipFamily::ascend950 && !shape.empty() && dtype.bits <= 64) {
    tiling = ascend::tiling(shape, order, dtype, {.chip = chip.name});
  } else {
    return std::nullopt;
  }
  for (const ascend::TilingNote& note : tiling->info().findings) {
    if (note.name != "buffer_overflow") continue;
    reject(ACLNN_ERR_INNER_TILING_ERROR, "CANN's formulas for ", tiling->info().strategy, " on ",
           chip.name, " fail for shape ", shape, ": ", note.text);
  }
  return tiling;
}

}  // namespace reaxis::acl

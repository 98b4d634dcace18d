#include "reaxis/dtype.hpp"

#include <utility>

#include "core/fail.hpp"

namespace reaxis {
namespace {

constexpr std::pair<std::string_view, DType> kNamedTypes[] = {
    {"int8", kInt8},
    {"int16", kInt16},
    {"int32", kInt32},
    {"int64", kInt64},
    {"uint8", kUInt8},
    {"uint16", kUInt16},
    {"uint32", kUInt32},
    {"uint64", kUInt64},
    {"float16", kFloat16},
    {"bfloat16", kBFloat16},
    {"float32", kFloat32},
    {"float64", kFloat64},
    {"complex64", kComplex64},
    {"complex128", kComplex128},
    {"bool", kBool},
    {"float8_e4m3fn", kFloat8E4M3FN},
    {"float8_e5m2", kFloat8E5M2},
    {">i2", kInt16.byte_swapped()},
    {">i4", kInt32.byte_swapped()},
    {">i8", kInt64.byte_swapped()},
    {">u2", kUInt16.byte_swapped()},
    {">u4", kUInt32.byte_swapped()},
    {">u8", kUInt64.byte_swapped()},
    {">f2", kFloat16.byte_swapped()},
    {">f4", kFloat32.byte_swapped()},
    {">f8", kFloat64.byte_swapped()},
    {">c8", kComplex64.byte_swapped()},
    {">c16", kComplex128.byte_swapped()},
    {">bfloat16", kBFloat16.byte_swapped()},
};

}  // namespace

std::string to_string(DType dtype) {
  for (const auto& [name, named] : kNamedTypes) {
    if (named == dtype) return std::string(name);
  }
  return dtype.bits % 8 == 0 ? concat(dtype.bits / 8, "-byte") : concat(dtype.bits, "-bit");
}

std::optional<DType> find_dtype(std::string_view name) {
  for (const auto& [known, dtype] : kNamedTypes) {
    if (known == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace reaxis

// Every element type that has a name: NumPy's, or else that of ml_dtypes or of PyTorch. The table
// of each library and file format only maps its own spellings to these.
#pragma once

#include <string_view>

#include "reaxis/dtype.hpp"

namespace reaxis {

struct NamedType {
  std::string_view name;
  DType dtype;
  /// If an item packs several elements, the bits of one.
  int packed_bits = 0;
};

constexpr DType only_moved(Index bits) { return {DTypeKind::opaque, bits}; }

inline constexpr NamedType kNamedTypes[] = {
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
    {"float8_e4m3fnuz", only_moved(8)},
    {"float8_e5m2fnuz", only_moved(8)},
    {"float8_e8m0fnu", only_moved(8)},
    {"float6_e2m3fn", only_moved(6)},
    {"float6_e3m2fn", only_moved(6)},
    {"float4_e2m1fn", kNibble},
    {"int4", kNibble},
    {"uint4", kNibble},
    {"complex32", only_moved(32)},
    {"bits16", only_moved(16)},
    {"bits8", only_moved(8)},
    {"float4_e2m1fn_x2", only_moved(8), 4},
    {"bits4x2", only_moved(8), 4},
    {"bits2x4", only_moved(8), 2},
    {"bits1x8", only_moved(8), 1},
};

/// Null if there is none.
constexpr const NamedType* type_named(std::string_view name) {
  for (const NamedType& type : kNamedTypes) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

}  // namespace reaxis

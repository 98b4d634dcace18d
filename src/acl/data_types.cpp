#include "acl/data_types.hpp"

#include "core/fail.hpp"
#include "core/rounding.hpp"

namespace reaxis::acl {
namespace {

struct Row {
  aclDataType type;
  const char* name;
  Index bits;
  int uses;
};

constexpr int kMoved = kPermute | kCopy;
constexpr int kReal = kMoved | kShuffle | kConfusion;

// A call takes a type if it does on any chip.
constexpr Row kRows[] = {
    {ACL_FLOAT, "FLOAT", 32, kReal | kFormatCast},
    {ACL_FLOAT16, "FLOAT16", 16, kReal | kFormatCast | kWeight},
    {ACL_BF16, "BF16", 16, kReal | kFormatCast | kWeight},
    {ACL_DOUBLE, "DOUBLE", 64, kMoved | kShuffle},
    {ACL_INT8, "INT8", 8, kReal | kFormatCast | kWeight},
    {ACL_INT16, "INT16", 16, kReal},
    {ACL_INT32, "INT32", 32, kReal | kFormatCast},
    {ACL_INT64, "INT64", 64, kReal},
    {ACL_UINT8, "UINT8", 8, kReal | kFormatCast | kWeight},
    {ACL_UINT16, "UINT16", 16, kMoved | kConfusion},
    {ACL_UINT32, "UINT32", 32, kMoved | kConfusion | kFormatCast},
    {ACL_UINT64, "UINT64", 64, kMoved | kConfusion},
    {ACL_BOOL, "BOOL", 8, kMoved | kShuffle},
    {ACL_COMPLEX32, "COMPLEX32", 32, 0},
    {ACL_COMPLEX64, "COMPLEX64", 64, kMoved | kShuffle},
    {ACL_COMPLEX128, "COMPLEX128", 128, kMoved | kShuffle},
    {ACL_HIFLOAT8, "HIFLOAT8", 8, kMoved | kFormatCast | kWeight},
    {ACL_FLOAT8_E5M2, "FLOAT8_E5M2", 8, kMoved},
    {ACL_FLOAT8_E4M3FN, "FLOAT8_E4M3FN", 8, kMoved | kFormatCast | kWeight},
    {ACL_FLOAT8_E8M0, "FLOAT8_E8M0", 8, kCopy},
    {ACL_FLOAT6_E3M2, "FLOAT6_E3M2", 6, 0},
    {ACL_FLOAT6_E2M3, "FLOAT6_E2M3", 6, 0},
    {ACL_FLOAT4_E2M1, "FLOAT4_E2M1", 4, kFormatCast},
    {ACL_FLOAT4_E1M2, "FLOAT4_E1M2", 4, kFormatCast},
    {ACL_INT4, "INT4", 4, 0},
    {ACL_UINT1, "UINT1", 1, 0},
    {ACL_STRING, "STRING", 0, 0},
    {ACL_DT_UNDEFINED, "DT_UNDEFINED", 0, 0},
};

Row row_of(aclDataType type) {
  for (const Row& row : kRows) {
    if (row.type == type) return row;
  }
  return {type, nullptr, 0, 0};
}

}  // namespace

std::string name_of(aclDataType type) {
  const char* name = row_of(type).name;
  return name == nullptr ? concat(type) : concat("ACL_", name);
}

Index bits_of(aclDataType type) { return row_of(type).bits; }

DType element_for(Use use, aclDataType type, const char* tensor_name) {
  const Row row = row_of(type);
  if ((row.uses & use) != 0) return {DTypeKind::opaque, row.bits};
  std::string taken;
  for (const Row& other : kRows) {
    if ((other.uses & use) != 0) taken += concat(taken.empty() ? "" : ", ", other.name);
  }
  refuse(tensor_name, " has dtype ", name_of(type), ", which is not one of ", taken);
}

}  // namespace reaxis::acl

size_t aclDataTypeSize(aclDataType dataType) {
  return static_cast<size_t>(reaxis::acl::bits_of(dataType) / 8);
}

float aclFloat16ToFloat(aclFloat16 value) { return reaxis::float16_to_float(value); }

aclFloat16 aclFloatToFloat16(float value) { return reaxis::float_to_float16(value); }

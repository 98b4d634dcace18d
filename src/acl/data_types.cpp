#include "acl/data_types.hpp"

#include <utility>

#include "core/fail.hpp"
#include "core/named_types.hpp"
#include "core/number_kinds.hpp"
#include "core/rounding.hpp"

namespace reaxis::acl {
namespace {

struct Row {
  aclDataType type;
  const char* name;
  DType element;
  int uses;
};

constexpr int kMoved = kPermute | kCopy | kCast;
constexpr int kByteFloat = kMoved | kCat | kStridedSlice;
constexpr int kNumber = kByteFloat | kSplit;
constexpr int kReal = kNumber | kFlatten | kConfusion;
constexpr int kUsual = kReal | kShuffle | kSlice | kRoll;

// A call takes a type if it does on any chip.
constexpr Row kRows[] = {
    {ACL_FLOAT, "FLOAT", kFloat32, kUsual | kFormatCast},
    {ACL_FLOAT16, "FLOAT16", kFloat16, kUsual | kFormatCast | kWeight},
    {ACL_BF16, "BF16", kBFloat16, kUsual | kFormatCast | kWeight},
    {ACL_DOUBLE, "DOUBLE", kFloat64, kMoved | kCat | kSplit | kShuffle},
    {ACL_INT8, "INT8", kInt8, kUsual | kFormatCast | kWeight},
    {ACL_INT16, "INT16", kInt16, kReal | kShuffle | kRoll},
    {ACL_INT32, "INT32", kInt32, kUsual | kFormatCast},
    {ACL_INT64, "INT64", kInt64, kUsual},
    {ACL_UINT8, "UINT8", kUInt8, kUsual | kFormatCast | kWeight},
    {ACL_UINT16, "UINT16", kUInt16, kReal},
    {ACL_UINT32, "UINT32", kUInt32, kReal | kRoll | kFormatCast},
    {ACL_UINT64, "UINT64", kUInt64, kReal},
    {ACL_BOOL, "BOOL", kBool, kUsual & ~kConfusion},
    {ACL_COMPLEX32, "COMPLEX32", only_moved(32), kCast | kStridedSlice},
    {ACL_COMPLEX64, "COMPLEX64", kComplex64, kNumber | kShuffle | kRoll},
    {ACL_COMPLEX128, "COMPLEX128", kComplex128, kMoved | kSplit | kShuffle},
    {ACL_HIFLOAT8, "HIFLOAT8", only_moved(8), kByteFloat | kFormatCast | kWeight},
    {ACL_FLOAT8_E5M2, "FLOAT8_E5M2", kFloat8E5M2, kByteFloat},
    {ACL_FLOAT8_E4M3FN, "FLOAT8_E4M3FN", kFloat8E4M3FN, kByteFloat | kFormatCast | kWeight},
    {ACL_FLOAT8_E8M0, "FLOAT8_E8M0", only_moved(8), kCopy | kCat},
    {ACL_FLOAT6_E3M2, "FLOAT6_E3M2", only_moved(6), 0},
    {ACL_FLOAT6_E2M3, "FLOAT6_E2M3", only_moved(6), 0},
    {ACL_FLOAT4_E2M1, "FLOAT4_E2M1", only_moved(4), kFormatCast},
    {ACL_FLOAT4_E1M2, "FLOAT4_E1M2", only_moved(4), kFormatCast},
    {ACL_INT4, "INT4", only_moved(4), 0},
    {ACL_UINT1, "UINT1", only_moved(1), 0},
    {ACL_STRING, "STRING", only_moved(0), 0},
    {ACL_DT_UNDEFINED, "DT_UNDEFINED", only_moved(0), 0},
};

Row row_of(aclDataType type) {
  for (const Row& row : kRows) {
    if (row.type == type) return row;
  }
  return {type, nullptr, only_moved(0), 0};
}

// Each can hold the results of those before it.
enum class Category : std::uint8_t { boolean, integer, real, complex };

Category category_of(DType number) {
  if (number == kBool) return Category::boolean;
  if (is_integer(number)) return Category::integer;
  return is_complex(number) ? Category::complex : Category::real;
}

}  // namespace

std::string name_of(aclDataType type) {
  const char* name = row_of(type).name;
  return name == nullptr ? concat(type) : concat("ACL_", name);
}

Index bits_of(aclDataType type) { return row_of(type).element.bits; }

DType element_for(Use use, aclDataType type, const char* tensor_name) {
  const Row row = row_of(type);
  if ((row.uses & use) != 0) return only_moved(row.element.bits);
  std::string taken;
  for (const Row& other : kRows) {
    if ((other.uses & use) != 0) taken += concat(taken.empty() ? "" : ", ", other.name);
  }
  refuse(tensor_name, " has dtype ", name_of(type), ", which is not one of ", taken);
}

DType number_of(aclDataType type) {
  const DType element = row_of(type).element;
  if (element.kind == DTypeKind::opaque) {
    refuse(name_of(type), " elements can be moved, but not cast");
  }
  return element;
}

aclDataType promoted(aclDataType a, aclDataType b) {
  if (a == b) return a;
  const auto rank = [](aclDataType type) {
    return std::pair(category_of(number_of(type)), bits_of(type));
  };
  if (rank(a) > rank(b)) std::swap(a, b);
  const DType low = number_of(a);
  const DType high = number_of(b);
  for (const DType number : {low, high}) {
    const bool wide_unsigned = number.kind == DTypeKind::unsigned_int && number.bits > 8;
    if ((is_float(number) && number.bits == 8) || (wide_unsigned && !is_float(high))) {
      refuse("dtypes ", name_of(a), " and ", name_of(b), " have no common type");
    }
  }
  if (rank(a) == rank(b)) return is_integer(low) ? ACL_INT16 : ACL_FLOAT;
  return a == ACL_DOUBLE ? ACL_COMPLEX128 : b;
}

bool can_hold_result(aclDataType result, aclDataType out) {
  return result == out || category_of(number_of(result)) <= category_of(number_of(out));
}

}  // namespace reaxis::acl

size_t aclDataTypeSize(aclDataType dataType) {
  return static_cast<size_t>(reaxis::acl::bits_of(dataType) / 8);
}

float aclFloat16ToFloat(aclFloat16 value) { return reaxis::float16_to_float(value); }

aclFloat16 aclFloatToFloat16(float value) { return reaxis::float_to_float16(value); }

#include "reaxis/dtype.hpp"

#include "core/fail.hpp"
#include "core/named_types.hpp"

namespace reaxis {

std::string to_string(DType dtype) {
  for (const NamedType& type : kNamedTypes) {
    if (type.dtype == dtype && dtype.kind != DTypeKind::opaque) return std::string(type.name);
  }
  return dtype.bits % 8 == 0 ? concat(dtype.bits / 8, "-byte") : concat(dtype.bits, "-bit");
}

std::optional<DType> find_dtype(std::string_view name) {
  const NamedType* const type = type_named(name);
  if (type == nullptr || type->dtype.kind == DTypeKind::opaque) return std::nullopt;
  return type->dtype;
}

}  // namespace reaxis

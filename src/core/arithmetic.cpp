#include "reaxis/arithmetic.hpp"

#include "core/fail.hpp"

namespace reaxis {

void check_arithmetic(DType src, DType dst, const Arithmetic& arithmetic) {
  if (src != dst) fail(ErrorCode::invalid_type, "cannot cast ", src, " to ", dst);
  if (!arithmetic.is_identity()) fail(ErrorCode::unsupported, "this build has no arithmetic");
}

}  // namespace reaxis

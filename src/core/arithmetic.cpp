#include "reaxis/arithmetic.hpp"

#include "core/channels.hpp"
#include "core/fail.hpp"
#include "core/number_kinds.hpp"

namespace reaxis {
namespace {

static_assert(std::is_trivially_copyable_v<Arithmetic>, "every call copies it");

// Null if arithmetic is defined.
const char* obstacle(DType src, DType dst) {
  if (!is_number(src) || !is_number(dst)) return "they can only be moved";
  if (is_complex(src) != is_complex(dst)) return "either both sides are complex, or neither";
  if (is_complex(src) || is_float(dst) || (is_float(src) && dst != kBool)) return nullptr;
  return "give the result a float type";
}

void check_real(std::complex<double> scalar, const char* name, DType dst) {
  if (scalar.imag() != 0) {
    fail(ErrorCode::invalid_type, name, " has the imaginary part ", scalar.imag(),
         ", but the result has the real type ", dst);
  }
}

}  // namespace

void check_arithmetic(DType src, DType dst, const Arithmetic& arithmetic) {
  if (src != dst && !(is_number(src) && is_number(dst))) {
    fail(ErrorCode::invalid_type, "cannot cast ", src, " to ", dst, ": ",
         is_number(src) ? dst : src, " elements can only be moved");
  }
  if (arithmetic.is_identity()) return;
  if (const char* why = obstacle(src, dst)) {
    fail(ErrorCode::invalid_type, "cannot do arithmetic on ", src, " elements",
         src == dst ? "" : concat(" for a result of ", dst), ": ", why);
  }
  if (!is_complex(dst)) {
    check_real(arithmetic.alpha, "alpha", dst);
    check_real(arithmetic.beta, "beta", dst);
  }
  if (arithmetic.channels != nullptr && arithmetic.channels->tables().dtype != dst) {
    fail(ErrorCode::invalid_type, "the scale and offset were prepared for a destination of ",
         arithmetic.channels->tables().dtype, ", not of ", dst);
  }
}

}  // namespace reaxis

#include "reaxis/arithmetic.hpp"

#include "core/channels.hpp"
#include "core/fail.hpp"

namespace reaxis {
namespace {

static_assert(std::is_trivially_copyable_v<Arithmetic>, "every call copies it");

bool is_float(DType dtype) {
  return dtype == kFloat16 || dtype == kBFloat16 || dtype == kFloat32 || dtype == kFloat64;
}

bool is_complex(DType dtype) { return dtype == kComplex64 || dtype == kComplex128; }

bool is_byte(DType dtype) { return dtype == kInt8 || dtype == kUInt8; }

bool is_small_integer(DType dtype) {
  return is_byte(dtype) || dtype == kInt16 || dtype == kUInt16 || dtype == kInt32 ||
         dtype == kUInt32;
}

bool can_cast(DType src, DType dst) {
  return is_float(src) ? is_float(dst) || is_byte(dst) : is_small_integer(src) && is_float(dst);
}

void check_real(std::complex<double> scalar, const char* name, DType dst) {
  if (scalar.imag() != 0) {
    fail(ErrorCode::invalid_type, name, " has the imaginary part ", scalar.imag(),
         ", but the result has the real type ", dst);
  }
}

}  // namespace

void check_arithmetic(DType src, DType dst, const Arithmetic& arithmetic) {
  if (src != dst && !can_cast(src, dst)) {
    fail(ErrorCode::invalid_type, "cannot cast ", src, " to ", dst,
         ": casts go among float16, bfloat16, float32 and float64, from 8-, 16- and 32-bit "
         "integers to those, and from those to int8 and uint8");
  }
  if (arithmetic.is_identity()) return;
  if (src == dst && !is_float(src) && !is_complex(src)) {
    fail(ErrorCode::invalid_type, "cannot do arithmetic on ", src, " elements: ",
         is_small_integer(src)
             ? "give the result a float type"
             : "it takes float16, bfloat16, float32, float64, complex64 or complex128");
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

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "reaxis/export.h"

namespace reaxis {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  // a shape, axis, stride or option is wrong
  invalid_type,      // element types do not match, or the operation is not defined for them
  unsupported,       // valid, but beyond this build or this device
  out_of_memory,
  device,  // a CUDA or MPI call failed
  io,      // a file could not be read or written
};

/// The one exception that reaxis throws. Arguments are checked before the first byte moves.
class REAXIS_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

/// An `invalid_argument` for which NumPy has a class of its own too.
class REAXIS_API AxisOutOfRange : public Error {
 public:
  explicit AxisOutOfRange(const std::string& message)
      : Error(ErrorCode::invalid_argument, message) {}
};

}  // namespace reaxis

// How a thread rounds, and whether it flushes subnormals. A thread inherits that when it starts,
// and does not follow a later change in its parent.
#pragma once

#include <cstdint>

namespace reaxis {

#if defined(__x86_64__)
inline std::uint64_t float_mode() {
  constexpr unsigned kExceptionFlags = 0x3F;
  return __builtin_ia32_stmxcsr() & ~kExceptionFlags;
}
inline void set_float_mode(std::uint64_t mode) {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode));
}
#elif defined(__aarch64__)
inline std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
inline std::uint64_t float_mode() { return 0; }
inline void set_float_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace reaxis

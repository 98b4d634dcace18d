#include "files/overflows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "core/function_ref.hpp"
#include "core/number_kinds.hpp"
#include "cpu/epilogue/epilogue.hpp"
#include "files/windows.hpp"

namespace reaxis::files {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Values are widened and tested this many at a time, on the stack.
constexpr Index kTestedTogether = 512;

// Values from `low` up to, but not including, `high` round into a type.
struct Limits {
  double low;
  double high;
};

Limits limits_of(DType dtype) {
  const DType part = real_part(dtype).native();
  if (part == kBool) return {0, 1};
  if (is_integer(part)) {
    const bool is_signed = is_signed_integer(part);
    const double end = std::ldexp(1.0, static_cast<int>(part.bits) - int{is_signed});
    return {(is_signed ? -end : 0) - 0.5, end - 0.5};
  }
  const double high = part == kFloat8E4M3FN ? std::nextafter(464.0, kInfinity)
                      : part == kFloat8E5M2 ? 0x1.ep15
                      : part == kFloat16    ? 0x1.ffep15
                      : part == kBFloat16   ? 0x1.ffp127
                      : part == kFloat32    ? 0x1.ffffffp127
                                            : kInfinity;
  return {-high, high};
}

using CountInRun = FunctionRef<Index(const std::byte* first, Index length)>;

Index count_in_box(const std::byte* first, std::span<const Axis> axes, Index width,
                   CountInRun count_in_run) {
  const Axis axis = axes.empty() ? Axis(1, width, 0) : axes.front();
  if (axes.size() <= 1 && axis.src_stride == width) return count_in_run(first, axis.extent);
  Index count = 0;
  for (Index i = 0; i < axis.extent; ++i) {
    count += count_in_box(first + i * axis.src_stride, axes.subspan(1), width, count_in_run);
  }
  return count;
}

// Visits the elements of one side in the order of their addresses, without the padding.
Index count_on(Side side, const Problem& problem, const std::byte* data, CountInRun count_in_run) {
  const Index width = (side == Side::source ? problem.src_dtype : problem.dst_dtype).width();
  Index count = 0;
  for (Move move : problem.moves) {
    if (side == Side::destination) move.src_offset = move.dst_offset;
    for (Axis& axis : move.axes) {
      const Index stride = side == Side::source ? axis.src_stride : axis.dst_stride;
      axis = {axis.valid(), stride, stride};
    }
    move = simplify(move);
    count += count_in_box(data + move.src_offset, {move.axes.begin(), move.axes.end()}, width,
                          count_in_run);
  }
  return count;
}

// `Real` holds every value of the source, or rounds none across a limit.
template <class Real, class Test>
Index count_values(const Problem& problem, DType from, const std::byte* src, Test test) {
  const Index parts = is_complex(problem.dst_dtype) && is_complex(from) ? 2 : 1;
  if (parts == 2) from = real_part(from);
  const cpu::Epilogue widen(from, DType::of<Real>(), {}, nullptr, cpu::active_isa());
  return count_on(Side::source, problem, src, [&](const std::byte* first, Index length) {
    Index count = 0;
    Real values[kTestedTogether];
    for (Index done = 0; done < length * parts; done += kTestedTogether) {
      const Index size = std::min(kTestedTogether, length * parts - done);
      widen.store(first + done * from.width(), size, reinterpret_cast<std::byte*>(values),
                  sizeof(Real));
      int found = 0;
      for (Index i = 0; i < size; ++i) found += test(values[i]);
      count += found;
    }
    return count;
  });
}

// The tests have no branches, so that they are vectorised.
template <class Real>
Index count_beyond(const Problem& problem, DType from, DType to, const std::byte* src) {
  const Limits limits = limits_of(to);
  const auto low = static_cast<Real>(limits.low);
  auto high = static_cast<Real>(limits.high);
  if (high < limits.high) high = std::nextafter(high, static_cast<Real>(kInfinity));
  if (is_integer(to)) {
    return count_values<Real>(problem, from, src, [low, high](Real x) {
      return int{x >= low} + int{x < high} != 2;  // true for NaN
    });
  }
  // An infinity is lost only to the type that has none.
  using Range = std::numeric_limits<Real>;
  const Real largest = to == kFloat8E4M3FN ? Range::infinity() : Range::max();
  return count_values<Real>(problem, from, src, [high, largest](Real x) {
    return int{std::abs(x) >= high} + int{std::abs(x) <= largest} == 2;
  });
}

// The bits of a float's significand.
int digits_of(DType dtype) {
  const DType part = real_part(dtype).native();
  if (part.bits == 8) return part == kFloat8E5M2 ? 3 : 4;
  if (part.bits == 16) return part == kBFloat16 ? 8 : 11;
  return part.bits == 32 ? 24 : 53;
}

// Integers are indices, counts and codes: one that is rounded is as wrong as one that is clipped.
template <class Integer>
Index count_inexact(const Problem& problem, const std::byte* src) {
  const int digits = digits_of(problem.dst_dtype);
  const double high = limits_of(problem.dst_dtype).high;
  // Most are small, which a test on vectors shows in a fraction of the time.
  const auto is_large = [exact = std::ldexp(1.0F, digits)](float x) {
    return std::abs(x) >= exact;
  };
  if (count_values<float>(problem, problem.src_dtype, src, is_large) == 0) return 0;
  return count_values<Integer>(problem, problem.src_dtype, src, [digits, high](Integer x) {
    const auto bits = static_cast<std::uint64_t>(x);
    const std::uint64_t size = std::cmp_less(x, 0) ? 0 - bits : bits;
    return size >> digits != 0 &&
           (size >> std::countr_zero(size) >> digits != 0 || static_cast<double>(size) >= high);
  });
}

// The usual cast, to a 16-bit float, is cleared by a look at the result, which is the smaller side.
bool has_infinity(const Problem& problem, const std::byte* dst) {
  const std::uint16_t infinity = problem.dst_dtype == kFloat16 ? 0x7c00 : 0x7f80;
  return count_on(Side::destination, problem, dst,
                  [infinity](const std::byte* first, Index length) {
                    std::uint16_t found = 0;
                    for (Index i = 0; i < length; ++i) {
                      std::uint16_t word = 0;
                      std::memcpy(&word, first + 2 * i, 2);
                      found |= static_cast<std::uint16_t>(word & 0x7fff) == infinity;
                    }
                    return Index{found};
                  }) > 0;
}

bool may_have_overflowed(const Problem& problem, const std::byte* dst) {
  const DType from = problem.src_dtype;
  const DType to = problem.dst_dtype;
  if (from == to || !is_number(from) || !is_number(to) || to == kBool) return false;
  if (is_integer(to) && is_float(real_part(from))) return true;
  const Limits held = limits_of(from);
  const Limits room = limits_of(to);
  if (held.low >= room.low && held.high <= room.high) return false;
  return (to != kFloat16 && to != kBFloat16) || has_infinity(problem, dst);
}

}  // namespace

Index count_overflows(const Problem& problem, const std::byte* src, const std::byte* dst) {
  DType from = problem.src_dtype;
  DType to = problem.dst_dtype;
  if (is_integer(from) && is_float(real_part(to))) {
    if (from.bits <= digits_of(to)) return 0;
    return is_signed_integer(from) ? count_inexact<std::int64_t>(problem, src)
                                   : count_inexact<std::uint64_t>(problem, src);
  }
  if (!may_have_overflowed(problem, dst)) return 0;
  if (from.native() == kUInt64 && to.native() == kInt64) {
    // float64 would round some across 2^63. Those beyond it are negative as the other type.
    from = from.is_swapped() ? kInt64.byte_swapped() : kInt64;
    to = kUInt64;
  }
  return needs_double(from) ? count_beyond<double>(problem, from, to, src)
                            : count_beyond<float>(problem, from, to, src);
}

}  // namespace reaxis::files

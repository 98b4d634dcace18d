#include "files/overflows.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "core/rounding.hpp"
#include "files/windows.hpp"

namespace reaxis::files {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Values from `low` to `high` round into a type, but for the ends that tie away from it.
struct Limits {
  double low;
  double high;
  bool is_integer = false;
};

Limits limits_of(DType dtype) {
  if (dtype == kInt8) return {-128.5, 127.5, true};
  if (dtype == kUInt8) return {-0.5, 255.5, true};
  if (dtype == kFloat16) return {-0x1.ffep15, 0x1.ffep15};
  if (dtype == kBFloat16) return {-0x1.ffp127, 0x1.ffp127};
  if (dtype == kFloat32) return {-0x1.ffffffp127, 0x1.ffffffp127};
  return {-kInfinity, kInfinity};
}

double largest_of(DType dtype) {
  if (dtype.kind != DTypeKind::signed_int && dtype.kind != DTypeKind::unsigned_int) {
    return limits_of(dtype).high;
  }
  return std::ldexp(1.0, static_cast<int>(dtype.bits) - (dtype.kind == DTypeKind::signed_int));
}

template <class Word, class Test>
Index count_in_run(const std::byte* first, Index length, Test test) {
  // Counted in the words' own width, so that the loop is vectorised at that width.
  constexpr Index kChunk = std::numeric_limits<std::uint16_t>::max() / 2 + 1;
  Index count = 0;
  for (Index begin = 0; begin < length; begin += kChunk) {
    Word found = 0;
    for (Index i = begin, end = std::min(begin + kChunk, length); i < end; ++i) {
      Word word;
      std::memcpy(&word, first + i * Index{sizeof word}, sizeof word);
      found += test(word);
    }
    count += static_cast<Index>(found);
  }
  return count;
}

template <class Word, class Test>
Index count_in_box(const std::byte* first, std::span<const Axis> axes, Test test) {
  const Axis axis = axes.empty() ? Axis(1, sizeof(Word), 0) : axes.front();
  if (axes.size() <= 1 && axis.src_stride == sizeof(Word)) {
    return count_in_run<Word>(first, axis.extent, test);
  }
  Index count = 0;
  for (Index i = 0; i < axis.extent; ++i) {
    count += count_in_box<Word>(first + i * axis.src_stride, axes.subspan(1), test);
  }
  return count;
}

// Visits the elements of one side in the order of their addresses, without the padding.
template <class Word, class Test>
Index count_on(Side side, const Problem& problem, const std::byte* data, Test test) {
  Index count = 0;
  for (Move move : problem.moves) {
    if (side == Side::destination) move.src_offset = move.dst_offset;
    for (Axis& axis : move.axes) {
      const Index stride = side == Side::source ? axis.src_stride : axis.dst_stride;
      axis = {axis.valid(), stride, stride};
    }
    move = simplify(move);
    count += count_in_box<Word>(data + move.src_offset, {move.axes.begin(), move.axes.end()}, test);
  }
  return count;
}

// `Real` holds every value of the source, or rounds none across a limit.
template <class Word, DTypeKind Kind, class Real = float>
Index count_as(const Problem& problem, const std::byte* src) {
  const Limits limits = limits_of(problem.dst_dtype);
  const auto low = static_cast<Real>(limits.low);
  const auto high = static_cast<Real>(limits.high);
  if (!limits.is_integer) {
    return count_on<Word>(Side::source, problem, src, [high](Word word) {
      const Real x = widen<Real>(word, Kind);
      return std::abs(x) >= high && std::isfinite(x);
    });
  }
  return count_on<Word>(Side::source, problem, src, [low, high](Word word) {
    const Real x = widen<Real>(word, Kind);
    return int{x >= low} + int{x < high} != 2;  // without a branch, and true for NaN
  });
}

// The usual cast, to a 16-bit float, is cleared by a look at the result, which is the smaller side.
bool may_have_overflowed(const Problem& problem, const std::byte* dst) {
  const DType to = problem.dst_dtype;
  if (largest_of(problem.src_dtype) <= limits_of(to).high) return false;
  if (to != kFloat16 && to != kBFloat16) return true;
  const std::uint16_t infinity = to == kFloat16 ? 0x7c00 : 0x7f80;
  return count_on<std::uint16_t>(Side::destination, problem, dst, [infinity](std::uint16_t word) {
           return static_cast<std::uint16_t>(word & 0x7fff) == infinity;
         }) > 0;
}

}  // namespace

Index count_overflows(const Problem& problem, const std::byte* src, const std::byte* dst) {
  using enum DTypeKind;
  const DType from = problem.src_dtype;
  if (!may_have_overflowed(problem, dst)) return 0;
  if (from == kFloat64) return count_as<std::uint64_t, ieee_float, double>(problem, src);
  if (from == kFloat32) return count_as<std::uint32_t, ieee_float>(problem, src);
  if (from == kFloat16) return count_as<std::uint16_t, ieee_float>(problem, src);
  if (from == kBFloat16) return count_as<std::uint16_t, brain_float>(problem, src);
  if (from == kInt32) return count_as<std::uint32_t, signed_int>(problem, src);
  if (from == kUInt32) return count_as<std::uint32_t, unsigned_int>(problem, src);
  return count_as<std::uint16_t, unsigned_int>(problem, src);
}

}  // namespace reaxis::files

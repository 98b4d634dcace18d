#include "cpu/epilogue/cast.hpp"

#include <algorithm>

#include "core/cache_line.hpp"

namespace reaxis::cpu {
namespace {

Number number_of(DType dtype) {
  constexpr DType kInOrder[] = {kFloat16, kBFloat16, kFloat32, kFloat64, kInt8,      kUInt8,
                                kInt16,   kUInt16,   kInt32,   kUInt32,  kComplex64, kComplex128};
  return static_cast<Number>(std::ranges::find(kInOrder, dtype) - kInOrder);
}

}  // namespace

EpilogueKernel common_kernel(const Isa& isa, DType src, DType dst) {
  return isa.find_epilogue(number_of(src), number_of(dst));
}

Cast::Cast(DType src, DType dst, CastRule rule, const Isa& isa)
    : isa_(isa), steps_(*isa.cast_steps), rule_(rule) {
  if (src == dst || src.kind == DTypeKind::opaque || dst.kind == DTypeKind::opaque) return;
  add_swap(src);
  add_cast(src.native(), dst.native());
  add_swap(dst);
}

const std::byte* Cast::run(const std::byte* from, Index count, std::byte* to) const {
  if (changes_nothing()) return from;
  static constexpr Formula kBareCast;
  static constexpr RunTerms kBareTerms;
  alignas(kLineBytes) std::byte between[2][kMaxPieceBytes];
  for (int i = 0; i < size_; ++i) {
    const Link& link = links_[i];
    std::byte* const results = i + 1 == size_ ? to : between[i % 2];
    if (link.step != nullptr) {
      link.step(from, count * link.numbers_per_element, results, link.terms);
    } else {
      link.kernel(kBareCast, kBareTerms, from, count * link.numbers_per_element, results);
    }
    from = results;
  }
  return to;
}

void Cast::add(CastStep step, StepTerms terms, Index numbers_per_element) {
  links_[size_++] = {step, terms, nullptr, numbers_per_element};
}

void Cast::add_swap(DType dtype) {
  if (!dtype.is_swapped()) return;
  add(steps_.swap_bytes(real_part(dtype).width()), {}, is_complex(dtype) ? 2 : 1);
}

void Cast::add_cast(DType from, DType to) {
  if (from == to) return;
  if (from == kBool || to == kBool) {
    std::uint64_t mask = any_type(from).part.magnitude_mask();
    if (from == kComplex64) mask |= mask << 32;
    add(steps_.test_bits(from.width()), {.high = mask});
    if (from == kBool) add_cast(kUInt8, to);
  } else if (is_complex(from) || is_complex(to)) {
    add_complex(from, to);
  } else if (from.bits == 8 && is_float(from)) {
    add(steps_.from_float8(from == kFloat8E5M2));
    add_cast(kFloat32, to);
  } else if (is_integer(to)) {
    is_integer(from) ? add_integers(from, to) : add_rounding(from, to);
  } else {
    add_float(from, to);
  }
}

void Cast::add_complex(DType from, DType to) {
  const bool both = is_complex(from) && is_complex(to);
  if (is_complex(from) && !both) add(steps_.resize(from.width(), from.width() / 2, false));
  add_cast(real_part(from), real_part(to));
  if (both) links_[size_ - 1].numbers_per_element = 2;
  if (is_complex(to) && !both) add(steps_.resize(to.width() / 2, to.width(), false));
}

void Cast::add_integers(DType from, DType to) {
  const RealType source = any_type(from).part;
  const RealType result = any_type(to).part;
  const StepTerms common{
      source.is_signed() && result.is_signed() ? source.least() | result.least() : 0,
      source.greatest() & result.greatest()};
  Index width = from.width();
  if (rule_ == CastRule::nearest &&
      (common.low != source.least() || common.high != source.greatest())) {
    width = std::min(width, to.width());
    add(steps_.clamp(from.width(), width, source.is_signed()), common);
  }
  if (width != to.width()) add(steps_.resize(width, to.width(), source.is_signed()));
}

void Cast::add_rounding(DType from, DType to) {
  const bool nearest = rule_ == CastRule::nearest;
  if (nearest && is_common_pair(from, to)) return add_float(from, to);
  const DType wide = nearest && !needs_double(from) && !needs_double(to) ? kFloat32 : kFloat64;
  const RealType result = any_type(to).part;
  add_cast(from, wide);
  const StepTerms range{result.least(), result.greatest()};
  add(!nearest        ? steps_.truncate
      : to.bits == 64 ? steps_.round_to_long
                      : steps_.round(wide.width()),
      range);
  if (to.bits != wide.bits) add(steps_.resize(wide.width(), to.width(), false));
}

void Cast::add_float(DType from, DType to) {
  const bool to_float8 = to.bits == 8 && is_float(to);
  if (from.bits == 64 && is_integer(from)) {
    add(steps_.to_double(from == kInt64, to != kFloat64));
    add_cast(kFloat64, to);
  } else if (rule_ == CastRule::pytorch && needs_double(from) && to.bits <= 16) {
    add_cast(from, kFloat32);
    add_cast(kFloat32, to);
  } else if (to_float8) {
    // An integer that float32 rounds is far beyond either format.
    from == kFloat64 ? add(steps_.to_odd_float) : add_cast(from, kFloat32);
    add(steps_.to_float8(to == kFloat8E5M2), {.high = any_type(to).part.overflow_code(rule_)});
  } else {
    links_[size_++] = {nullptr, {}, common_kernel(isa_, from, to), 1};
  }
}

}  // namespace reaxis::cpu

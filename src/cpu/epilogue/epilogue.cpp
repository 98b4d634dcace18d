#include "cpu/epilogue/epilogue.hpp"

#include <algorithm>
#include <cstring>

#include "core/cache_line.hpp"
#include "core/channels.hpp"

namespace reaxis::cpu {
namespace {

constexpr RunTerms kNoTerms;
// A strided run is made dense in pieces of this many elements, on the stack.
constexpr Index kStridedPiece = 128;
constexpr Index kMaxWidth = kComplex128.width();

template <Index Width = kMaxWidth>
void copy_elements(Index width, Index count, const std::byte* from, Index from_stride,
                   std::byte* to, Index to_stride) {
  if constexpr (Width > 1) {
    if (width < Width) {
      return copy_elements<Width / 2>(width, count, from, from_stride, to, to_stride);
    }
  }
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Width);
}

template <class Real>
RunTerms per_element(const Real* scales, const Real* offsets) {
  return {.scales = reinterpret_cast<const std::byte*>(scales),
          .offsets = reinterpret_cast<const std::byte*>(offsets)};
}

template <class Real>
RunTerms per_element(const ChannelTerms<Real>& run, Index first) {
  return per_element(run.scale.data() + first, run.offset.data() + first);
}

// The terms of a piece of a strided run, looked up one element at a time.
template <class Real>
struct GatheredTerms {
  Real scales[kStridedPiece];
  Real offsets[kStridedPiece];

  RunTerms gather(const PerChannel::Tables& tables, Index first, Index stride, Index count) {
    for (Index i = 0; i < count; ++i) {
      const Index channel = tables.index.channel_at(first + i * stride);
      scales[i] = static_cast<Real>(tables.channels.scale[channel]);
      offsets[i] = static_cast<Real>(tables.channels.offset[channel]);
    }
    return per_element(scales, offsets);
  }
};

}  // namespace

Epilogue::Epilogue(DType src, DType dst, const Arithmetic& arithmetic, const std::byte* origin,
                   const Isa& isa)
    : formula_(src, dst, arithmetic),
      src_width_(src.width()),
      dst_width_(dst.width()),
      min_count_((formula_.is_common ? kMinCommonNumbers : kMinKernelNumbers) /
                 (is_complex(src) && is_complex(dst) ? 2 : 1)),
      channels_(arithmetic.channels == nullptr ? nullptr : &arithmetic.channels->tables()),
      origin_(origin) {
  if (formula_.is_common) {
    kernel_ = common_kernel(isa, src, dst);
  } else if (!formula_.scales && !(formula_.conj && is_complex(src))) {
    cast_.emplace(src, dst, arithmetic.cast, isa);
  } else {
    const DType real = formula_.in_double ? kFloat64 : kFloat32;
    const DType wide = is_complex(src) ? DType{DTypeKind::complex, 2 * real.bits} : real;
    kernel_ = common_kernel(isa, wide, wide);
    stages_.emplace(Stages{{src, wide, arithmetic.cast, isa},
                           {dst, wide, arithmetic.cast, isa},
                           {wide, dst, arithmetic.cast, isa}});
  }
}

inline void Epilogue::run_whole(const RunTerms& terms, const std::byte* values, Index count,
                                std::byte* results) const {
  if (formula_.is_common) return kernel_(formula_, terms, values, count, results);
  cast_ ? run_cast(values, count, results) : run_in_stages(terms, values, count, results);
}

[[gnu::noinline]] void Epilogue::run_cast(const std::byte* values, Index count,
                                          std::byte* results) const {
  for_each_piece(formula_, count, [&](Index first, Index length) {
    std::byte* const to = results + first * dst_width_;
    const std::byte* const made = cast_->run(values + first * src_width_, length, to);
    if (made != to) std::memcpy(to, made, length * dst_width_);
  });
}

[[gnu::noinline]] void Epilogue::run_in_stages(const RunTerms& terms, const std::byte* values,
                                               Index count, std::byte* results) const {
  alignas(kLineBytes) std::byte wide_values[kMaxPieceBytes];
  alignas(kLineBytes) std::byte wide_results[kMaxPieceBytes];
  const Index term_width = formula_.in_double ? sizeof(double) : sizeof(float);
  for_each_piece(formula_, count, [&](Index first, Index length) {
    RunTerms own = terms;
    if (terms.scales != nullptr) {
      own.scales += first * term_width;
      own.offsets += first * term_width;
    }
    std::byte* const to = results + first * dst_width_;
    std::byte* const sums = stages_->narrow.changes_nothing() ? to : wide_results;
    if (formula_.reads_destination) stages_->widen_results.run(to, length, sums);
    const std::byte* widened =
        stages_->widen_values.run(values + first * src_width_, length, wide_values);
    kernel_(formula_, own, widened, length, sums);
    stages_->narrow.run(sums, length, to);
  });
}

inline void Epilogue::run_kernel(const RunTerms& terms, const std::byte* values, Index count,
                                 std::byte* results) const {
  if (count < min_count_) return run_padded(terms, values, count, results);
  run_whole(terms, values, count, results);
}

void Epilogue::store(const std::byte* values, Index count, std::byte* dst, Index dst_stride) const {
  if (dst_stride != dst_width_) return store_strided(values, count, dst, dst_stride);
  compute(values, count, dst, dst);
}

void Epilogue::compute(const std::byte* values, Index count, const std::byte* dst,
                       std::byte* results) const {
  if (channels_ != nullptr) return compute_by_channel(values, count, dst, results);
  run_kernel(kNoTerms, values, count, results);
}

// Short runs take the same instructions as long ones, so that they round alike.
[[gnu::noinline]] void Epilogue::run_padded(const RunTerms& terms, const std::byte* values,
                                            Index count, std::byte* results) const {
  constexpr Index kBytes = kMinKernelNumbers * sizeof(double);
  std::byte padded_values[kMinKernelNumbers * kMaxWidth] = {};
  std::byte padded_results[kMinKernelNumbers * kMaxWidth] = {};
  std::byte scales[kBytes] = {};
  std::byte offsets[kBytes] = {};
  RunTerms padded_terms = terms;
  if (terms.scales != nullptr) {
    const Index bytes = count * (formula_.in_double ? sizeof(double) : sizeof(float));
    std::memcpy(scales, terms.scales, bytes);
    std::memcpy(offsets, terms.offsets, bytes);
    padded_terms = {.scales = scales, .offsets = offsets};
  }
  std::memcpy(padded_values, values, count * src_width_);
  if (formula_.reads_destination) std::memcpy(padded_results, results, count * dst_width_);
  run_whole(padded_terms, padded_values, min_count_, padded_results);
  std::memcpy(results, padded_results, count * dst_width_);
}

// Cuts the run where a pitch ends, and where the channel changes or the spelled-out terms end.
[[gnu::noinline]] void Epilogue::compute_by_channel(const std::byte* values, Index count,
                                                    const std::byte* dst,
                                                    std::byte* results) const {
  const PerChannel::Tables& tables = *channels_;
  const ChannelIndex& index = tables.index;
  const Index spelled_out = std::ssize(tables.run_of_floats.scale);
  const int width_bits = __builtin_ctzll(dst_width_);
  const auto elements_in = [&](std::uint64_t bytes) {
    return static_cast<Index>((bytes + dst_width_ - 1) >> width_bits);
  };

  for (Index done = 0; done < count;) {
    Index length = count - done;
    std::uint64_t place =
        static_cast<std::uint64_t>(dst - origin_ + done * dst_width_) + index.shift;
    for (int i = 0; i < index.pitch_count; ++i) {
      place %= index.pitches[i];
      length = std::min(length, elements_in(index.pitches[i] - place));
    }
    place %= index.stride * index.count;

    RunTerms terms;
    if (spelled_out != 0) {
      const auto first = static_cast<Index>(place >> width_bits);
      length = std::min(length, spelled_out - first);
      terms = formula_.in_double ? per_element(tables.run_of_doubles, first)
                                 : per_element(tables.run_of_floats, first);
    } else {
      const std::uint64_t channel = place / index.stride;
      length = std::min(length, elements_in((channel + 1) * index.stride - place));
      terms = {tables.channels.scale[channel], tables.channels.offset[channel]};
    }
    run_kernel(terms, values + done * src_width_, length, results + done * dst_width_);
    done += length;
  }
}

[[gnu::noinline]] void Epilogue::store_strided(const std::byte* values, Index count, std::byte* dst,
                                               Index dst_stride) const {
  std::byte results[kStridedPiece * kMaxWidth];
  GatheredTerms<float> floats;
  GatheredTerms<double> doubles;
  for (Index done = 0; done < count; done += kStridedPiece) {
    const Index length = std::min(kStridedPiece, count - done);
    std::byte* first = dst + done * dst_stride;
    RunTerms terms;
    if (channels_ != nullptr) {
      terms = formula_.in_double ? doubles.gather(*channels_, first - origin_, dst_stride, length)
                                 : floats.gather(*channels_, first - origin_, dst_stride, length);
    }
    if (formula_.reads_destination) {
      copy_elements(dst_width_, length, first, dst_stride, results, dst_width_);
    }
    run_kernel(terms, values + done * src_width_, length, results);
    copy_elements(dst_width_, length, results, dst_width_, first, dst_stride);
  }
}

}  // namespace reaxis::cpu

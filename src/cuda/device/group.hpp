// `Formula` for a few neighbouring elements of a common pair of types.
#pragma once

#include "cuda/device/epilogue.hpp"

namespace reaxis::cuda {

template <class Part, class Whole>
REAXIS_KERNEL_CODE Part part_of(const Whole& whole, U32 i) {
  if constexpr (sizeof(Part) == sizeof(Whole)) {
    return whole;
  } else if constexpr (sizeof(Whole) < kVectorBytes) {
    return static_cast<Part>(whole >> 8 * sizeof(Part) * i);
  } else if constexpr (sizeof(Part) == 8) {
    return U64{whole.word[2 * i + 1]} << 32 | whole.word[2 * i];
  } else {
    return part_of<Part>(whole.word[i * sizeof(Part) / 4], i % (4 / sizeof(Part)));
  }
}

/// The part's place must hold zeros.
template <class Part, class Whole>
REAXIS_KERNEL_CODE void put_part(Whole& whole, U32 i, Part part) {
  if constexpr (sizeof(Part) == sizeof(Whole)) {
    whole = part;
  } else if constexpr (sizeof(Whole) < kVectorBytes) {
    whole |= static_cast<Whole>(Whole{part} << 8 * sizeof(Part) * i);
  } else if constexpr (sizeof(Part) == 8) {
    whole.word[2 * i] = static_cast<U32>(part);
    whole.word[2 * i + 1] = static_cast<U32>(part >> 32);
  } else {
    put_part(whole.word[i * sizeof(Part) / 4], i % (4 / sizeof(Part)), part);
  }
}

/// As many elements as fill a vector on the wider side.
REAXIS_HOST_DEVICE constexpr U32 group_size(U32 src_width, U32 dst_width) {
  return kVectorBytes / (src_width > dst_width ? src_width : dst_width);
}

template <class From, class To, U32 kCount>
class Group {
 public:
  using Src = typename From::Word;
  using Dst = typename To::Word;
  using SrcWord = WordOf<kCount * sizeof(Src)>;
  using DstWord = WordOf<kCount * sizeof(Dst)>;

  /// Writes the results at an address that is aligned to a `DstWord`. `cursor` stands there.
  template <class Memory>
  REAXIS_KERNEL_CODE static void finish(const Epilogue& epilogue, SrcWord values, std::byte* to,
                                        const ChannelCursor& cursor, Memory& memory) {
    if constexpr (From::kKind == DTypeKind::complex) {
      memory.store(to, complex_results(epilogue.formula, values, to, memory));
    } else {
      Real reals[kCount];
      REAXIS_UNROLL
      for (U32 i = 0; i < kCount; ++i) {
        reals[i] = widened<From>(part_of<Src>(values, i), epilogue.sign_bit);
      }
      if (epilogue.formula.scales) {
        scale(epilogue, cursor, reals, memory);
        if (epilogue.formula.reads_destination) accumulate(epilogue, to, reals, memory);
      }
      DstWord results{};
      REAXIS_UNROLL
      for (U32 i = 0; i < kCount; ++i) put_part(results, i, narrowed(reals[i], epilogue.lowest));
      memory.store(to, results);
    }
  }

 private:
  static constexpr bool kInDouble = From::kNeedsDouble || To::kNeedsDouble;
  using Real = std::conditional_t<kInDouble, double, float>;

  template <class Type>
  REAXIS_KERNEL_CODE static Real widened(typename Type::Word bits, [[maybe_unused]] U32 sign_bit) {
    if constexpr (Type::kIsInteger) {
      return static_cast<Real>(bits ^ sign_bit) - static_cast<Real>(sign_bit);
    } else {
      return widen<Real>(bits, Type::kKind);
    }
  }

  REAXIS_KERNEL_CODE static Dst narrowed(Real value, [[maybe_unused]] int lowest) {
    if constexpr (To::kIsInteger) {
      return static_cast<Dst>(round_and_saturate(round_to_odd(value), lowest, lowest + 255));
    } else {
      return narrow<Dst>(value, To::kKind);
    }
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void scale(const Epilogue& epilogue, ChannelCursor cursor,
                                       Real (&reals)[kCount], Memory& memory) {
    Term<Real> term{kInDouble ? static_cast<Real>(epilogue.formula.alpha_real) : epilogue.alpha,
                    -0.0F};
    if (epilogue.channels.exist) {
      if (kCount > 1 && !cursor.lasts(sizeof(DstWord))) {
        REAXIS_UNROLL
        for (Real& real : reals) {
          term = cursor.term<Real>(memory);
          real = real * term.factor + term.offset;
          cursor.advance(sizeof(Dst));
        }
        return;
      }
      term = cursor.term<Real>(memory);
    }
    REAXIS_UNROLL
    for (Real& real : reals) real = real * term.factor + term.offset;
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void accumulate(const Epilogue& epilogue, const std::byte* to,
                                            Real (&reals)[kCount], Memory& memory) {
    const Real beta = kInDouble ? static_cast<Real>(epilogue.formula.beta_real) : epilogue.beta;
    const auto old = memory.template load<DstWord>(to);
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) {
      reals[i] += beta * widened<To>(part_of<Dst>(old, i), static_cast<U32>(-epilogue.lowest));
    }
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static DstWord complex_results(const Formula& formula, SrcWord values,
                                                    const std::byte* to, Memory& memory) {
    using Part = std::conditional_t<sizeof(Src) == kVectorBytes, double, float>;
    const DstWord old = formula.reads_destination ? memory.template load<DstWord>(to) : DstWord{};
    DstWord results{};
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) {
      put_part(results, i,
               formula.apply_complex<Part>(part_of<Src>(values, i), part_of<Dst>(old, i)));
    }
    return results;
  }
};

}  // namespace reaxis::cuda

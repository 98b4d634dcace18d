// Arithmetic on the way out. For the common pairs of types a kernel holds one branch per pair of
// widths. One more branch takes all other pairs, an element at a time.
#pragma once

#include "core/channels.hpp"
#include "core/formula.hpp"
#include "cuda/device/words.hpp"

namespace reaxis::cuda {

/// What a kernel that only moves bytes has in place of an `Epilogue`.
struct NoEpilogue {};

struct alignas(kVectorBytes) ChannelTerm {
  double scale;
  double offset;
};

struct Epilogue {
  /// This many channels travel in the kernel's parameters, and need no device memory.
  static constexpr Index kMaxInlineChannels = 64;

  Formula formula;
  U32 src_width;
  U32 dst_width;
  /// The elements in a `Group` of these widths, or 1 if the pair is not common.
  U32 group_size;

  bool has_channels;
  ChannelIndex channels;
  /// The destination's pointer, from which `channels` counts.
  const std::byte* origin;
  /// In device memory; null if the terms are those below.
  const ChannelTerm* terms;
  ChannelTerm inline_terms[kMaxInlineChannels];
};

/// Follows the channel along consecutive destination elements.
class ChannelCursor {
 public:
  REAXIS_KERNEL_CODE ChannelCursor(const Epilogue& epilogue, const std::byte* first)
      : epilogue_(epilogue) {
    if (!epilogue.has_channels) return;
    const ChannelIndex& index = epilogue.channels;
    U64 place = static_cast<U64>(first - epilogue.origin) + index.shift;
    REAXIS_KEEP_LOOP
    for (int i = 0; i < index.pitch_count; ++i) place %= index.pitches[i];
    const U64 passed = place / index.stride;
    within_ = place - passed * index.stride;
    channel_ = passed % index.count;
  }

  /// Whether the next `count` elements share their terms.
  [[nodiscard]] REAXIS_KERNEL_CODE bool lasts(U32 count) const {
    return !epilogue_.has_channels ||
           within_ + U64{count} * epilogue_.dst_width <= epilogue_.channels.stride;
  }

  template <class Memory>
  REAXIS_KERNEL_CODE ChannelTerm next(Memory& memory) {
    if (!epilogue_.has_channels) return {1.0, -0.0};
    const U64 channel = channel_;
    within_ += epilogue_.dst_width;
    if (within_ >= epilogue_.channels.stride) {
      within_ = 0;
      channel_ = channel + 1 == epilogue_.channels.count ? 0 : channel + 1;
    }
    if (epilogue_.terms == nullptr) return epilogue_.inline_terms[channel];
    const auto* term = reinterpret_cast<const std::byte*>(epilogue_.terms + channel);
    return same_bits<ChannelTerm>(memory.template load<Vector>(term));
  }

 private:
  const Epilogue& epilogue_;
  U64 within_ = 0;
  U64 channel_ = 0;
};

/// Calls `use` with a zero of the source's word type and one of the destination's.
template <class Use>
REAXIS_KERNEL_CODE void with_words(const Epilogue& epilogue, const Use& use) {
  with_word(epilogue.src_width, [&](auto src) {
    with_word(epilogue.dst_width, [&](auto dst) {
      // No common pair changes the width of a complex128, and none goes from byte to byte.
      if constexpr ((sizeof src == 16) == (sizeof dst == 16) && sizeof src + sizeof dst > 2) {
        use(src, dst);
      }
    });
  });
}

/// Reads one element at any address.
template <class Word, class Memory>
REAXIS_KERNEL_CODE Word load_element(const std::byte* from, Memory& memory) {
  if (misalignment(from) % sizeof(Word) == 0) return memory.template load<Word>(from);
  const Vector bytes = load_bytewise(from, sizeof(Word), memory);
  if constexpr (sizeof(Word) == kVectorBytes) {
    return bytes;
  } else {
    return static_cast<Word>(U64{bytes.word[1]} << 32 | bytes.word[0]);
  }
}

/// Writes one element at any address.
template <class Dst, class Memory>
REAXIS_KERNEL_CODE void store_element(std::byte* to, Dst result, Memory& memory) {
  if (misalignment(to) % sizeof(Dst) == 0) return memory.store(to, result);
  REAXIS_KEEP_LOOP
  for (U32 i = 0; i < sizeof(Dst); ++i) {
    if constexpr (sizeof(Dst) == kVectorBytes) {
      memory.store(to + i, static_cast<std::uint8_t>(result.word[0]));
      result = window(result, {}, 1);
    } else {
      memory.store(to + i, static_cast<std::uint8_t>(result >> 8 * i));
    }
  }
}

/// Writes the result for one source element, at any address.
template <class Dst, class Src, class Memory>
REAXIS_KERNEL_CODE void finish_element(const Epilogue& epilogue, Src value, std::byte* to,
                                       const ChannelTerm& term, Memory& memory) {
  const Dst old = epilogue.formula.reads_destination ? load_element<Dst>(to, memory) : Dst{};
  store_element(to, epilogue.formula.apply(value, old, term.scale, term.offset), memory);
}

/// What `load` returns for a zero of the word type that has `width` bytes.
template <class Load>
REAXIS_KERNEL_CODE AnyBits load_any(U32 width, const Load& load) {
  AnyBits bits;
  with_word(width, [&](auto zero) {
    if constexpr (sizeof zero == kVectorBytes) {
      bits = same_bits<AnyBits>(load(zero));
    } else {
      bits.low = load(zero);
    }
  });
  return bits;
}

template <class Memory>
REAXIS_KERNEL_CODE AnyBits load_any_element(const std::byte* from, U32 width, Memory& memory) {
  return load_any(width, [&](auto zero) { return load_element<decltype(zero)>(from, memory); });
}

/// As `finish_element`, for any pair of types.
template <class Memory>
REAXIS_KERNEL_CODE void finish_any_element(const Epilogue& epilogue, AnyBits value, std::byte* to,
                                           Memory& memory) {
  const ChannelTerm term = ChannelCursor(epilogue, to).next(memory);
  AnyBits result;
  if (epilogue.formula.reads_destination) result = load_any_element(to, epilogue.dst_width, memory);
  result = epilogue.formula.apply_to_any(value, result, term.scale, term.offset);
  with_word(epilogue.dst_width, [&](auto zero) {
    if constexpr (sizeof zero == kVectorBytes) {
      store_element(to, same_bits<Vector>(result), memory);
    } else {
      store_element(to, static_cast<decltype(zero)>(result.low), memory);
    }
  });
}

/// As many elements as fill a vector on the wider side.
template <class Src, class Dst>
struct Group {
  static constexpr U32 kCount =
      kVectorBytes / (sizeof(Src) > sizeof(Dst) ? sizeof(Src) : sizeof(Dst));
  using SrcWord = WordOf<kCount * sizeof(Src)>;
  using DstWord = WordOf<kCount * sizeof(Dst)>;

  /// Writes the results for a whole group, at an address that is aligned to a `DstWord`.
  template <class Memory>
  REAXIS_KERNEL_CODE static void finish(const Epilogue& epilogue, SrcWord values, std::byte* to,
                                        ChannelCursor& cursor, Memory& memory) {
    const DstWord old =
        epilogue.formula.reads_destination ? memory.template load<DstWord>(to) : DstWord{};
    DstWord results{};
    const auto compute = [&](U32 i, const ChannelTerm& term) {
      put(results, i,
          epilogue.formula.apply(get<Src>(values, i), get<Dst>(old, i), term.scale, term.offset));
    };
    if (cursor.lasts(kCount)) {
      const ChannelTerm term = cursor.next(memory);
      REAXIS_UNROLL
      for (U32 i = 0; i < kCount; ++i) compute(i, term);
    } else {
      REAXIS_UNROLL
      for (U32 i = 0; i < kCount; ++i) compute(i, cursor.next(memory));
    }
    memory.store(to, results);
  }

 private:
  template <class Part, class Whole>
  REAXIS_KERNEL_CODE static Part get(const Whole& whole, U32 i) {
    if constexpr (sizeof(Part) == sizeof(Whole)) {
      return whole;
    } else if constexpr (sizeof(Whole) < kVectorBytes) {
      return static_cast<Part>(whole >> 8 * sizeof(Part) * i);
    } else if constexpr (sizeof(Part) == 8) {
      return U64{whole.word[2 * i + 1]} << 32 | whole.word[2 * i];
    } else {
      return get<Part>(whole.word[i * sizeof(Part) / 4], i % (4 / sizeof(Part)));
    }
  }

  // The part's place must hold zeros.
  template <class Part, class Whole>
  REAXIS_KERNEL_CODE static void put(Whole& whole, U32 i, Part part) {
    if constexpr (sizeof(Part) == sizeof(Whole)) {
      whole = part;
    } else if constexpr (sizeof(Whole) < kVectorBytes) {
      whole |= static_cast<Whole>(Whole{part} << 8 * sizeof(Part) * i);
    } else if constexpr (sizeof(Part) == 8) {
      whole.word[2 * i] = static_cast<U32>(part);
      whole.word[2 * i + 1] = static_cast<U32>(part >> 32);
    } else {
      put(whole.word[i * sizeof(Part) / 4], i % (4 / sizeof(Part)), part);
    }
  }
};

}  // namespace reaxis::cuda

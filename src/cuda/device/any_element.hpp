// Arithmetic for any pair of types at any address, an element at a time.
#pragma once

#include "cuda/device/epilogue.hpp"

namespace reaxis::cuda {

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

/// Writes the result for one source element, at any address.
template <class Memory>
REAXIS_KERNEL_CODE void finish_any_element(const Epilogue& epilogue, AnyBits value, std::byte* to,
                                           Memory& memory) {
  Term<double> term{1.0, -0.0};
  if (epilogue.channels.exist) {
    const ChannelCursor cursor(epilogue.channels, to);
    if (epilogue.formula.in_double) {
      term = cursor.term<double>(memory);
    } else {
      const Term<float> floats = cursor.term<float>(memory);
      term = {floats.factor, floats.offset};
    }
  }
  AnyBits result;
  if (epilogue.formula.reads_destination) result = load_any_element(to, epilogue.dst_width, memory);
  result = epilogue.formula.apply_to_any(value, result, term.factor, term.offset);
  with_word(epilogue.dst_width, [&](auto zero) {
    if constexpr (sizeof zero == kVectorBytes) {
      store_element(to, same_bits<Vector>(result), memory);
    } else {
      store_element(to, static_cast<decltype(zero)>(result.low), memory);
    }
  });
}

}  // namespace reaxis::cuda

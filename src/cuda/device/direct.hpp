// Each thread works out where its own units come from; nothing is staged. A unit is the widest
// word that the unmoved last axis and the pointers allow, or one element where there is arithmetic.
#pragma once

#include "cuda/device/epilogue.hpp"
#include "cuda/device/schedule.hpp"

namespace reaxis::cuda {

struct DirectAxis {
  Index src_stride;
  Index dst_stride;
  Divisor extent;
  U32 valid;
};

struct DirectMove {
  Index src_offset;
  Index dst_offset;
  U32 units;
  /// Its axes among those of the launch, fastest first.
  U32 first_axis;
  U32 end_axis;
};

/// Consecutive in the destination, so blocks of a dense one meet on 128-byte lines.
inline constexpr U32 kDirectBlockUnits = kBlockThreads * kLoadsInFlight;

template <U32 kMoves, U32 kAxes, class Extra>
struct DirectKernel {
  static constexpr U32 kMaxMoves = kMoves;
  static constexpr U32 kMaxAxes = kAxes;
  static constexpr bool kComputes = std::is_same_v<Extra, Epilogue>;
  static constexpr int kPhases = 1;
  static constexpr int kBlocksPerMultiprocessor = 4;

  struct Parameters {
    const std::byte* src;
    std::byte* dst;
    U32 unit_bytes;
    Schedule<kMoves> schedule;
    DirectMove moves[kMoves];
    DirectAxis axes[kAxes];
    Extra epilogue;
  };

  using Block = Assignment;

  REAXIS_KERNEL_CODE static Block locate(const Parameters& all, U32 block) {
    return all.schedule.assign(block);
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void run(int /*phase*/, const Parameters& all, const Block& block,
                                     U32 thread, Memory& memory) {
    if (block.idle) return;
    const DirectMove& move = all.moves[block.move];
    const U32 first = block.block * kDirectBlockUnits + thread;
    if constexpr (kComputes) {
      REAXIS_KEEP_LOOP
      for (U32 i = 0; i < kLoadsInFlight; ++i) {
        Unit units[1];
        find_units(all, move, first + i * kBlockThreads, units);
        memory.step(i);
        if (units[0].exists) compute(all.epilogue, units[0], memory);
      }
    } else {
      Unit units[kLoadsInFlight];
      find_units(all, move, first, units);
      with_word(all.unit_bytes, [&](auto zero) { move_units<decltype(zero)>(units, memory); });
    }
  }

 private:
  struct Unit {
    const std::byte* from;
    std::byte* to;
    bool exists;
    bool has_source;
  };

  template <U32 kCount>
  REAXIS_KERNEL_CODE static void find_units(const Parameters& all, const DirectMove& move,
                                            U32 first, Unit (&units)[kCount]) {
    U32 rest[kCount];
    Index from[kCount];
    Index to[kCount];
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) {
      rest[i] = first + i * kBlockThreads;
      from[i] = move.src_offset;
      to[i] = move.dst_offset;
      units[i].exists = units[i].has_source = rest[i] < move.units;
    }
    REAXIS_KEEP_LOOP
    for (U32 a = move.first_axis; a < move.end_axis; ++a) {
      const DirectAxis& axis = all.axes[a];
      REAXIS_UNROLL
      for (U32 i = 0; i < kCount; ++i) {
        const U32 position = axis.extent.take_digit(rest[i]);
        from[i] += position * axis.src_stride;
        to[i] += position * axis.dst_stride;
        units[i].has_source &= position < axis.valid;
      }
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kCount; ++i) {
      units[i].from = displaced(all.src, from[i]);
      units[i].to = displaced(all.dst, to[i]);
    }
  }

  template <class Word, class Memory>
  REAXIS_KERNEL_CODE static void move_units(const Unit (&units)[kLoadsInFlight], Memory& memory) {
    Word values[kLoadsInFlight] = {};
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      memory.step(i);
      if (units[i].has_source) values[i] = memory.template load<Word>(units[i].from);
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      memory.step(i);
      if (units[i].exists) memory.store(units[i].to, values[i]);
    }
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void compute(const Epilogue& epilogue, const Unit& unit,
                                         Memory& memory) {
    if (!epilogue.formula.is_common) {
      AnyBits value;
      if (unit.has_source) value = load_any_element(unit.from, epilogue.src_width, memory);
      return finish_any_element(epilogue, value, unit.to, memory);
    }
    const ChannelTerm term = ChannelCursor(epilogue, unit.to).next(memory);
    with_words(epilogue, [&](auto src, auto dst) {
      if (unit.has_source) src = load_element<decltype(src)>(unit.from, memory);
      finish_element<decltype(dst)>(epilogue, src, unit.to, term, memory);
    });
  }
};

}  // namespace reaxis::cuda

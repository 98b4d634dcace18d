// Each thread works out where its own units come from; nothing is staged. A unit is the widest
// word that the unmoved last axis and the pointers allow, or one element where there is arithmetic.
#pragma once

#include "cuda/device/any_element.hpp"
#include "cuda/device/group.hpp"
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
    Unit units[kLoadsInFlight];
    find_units(all, move, first, units);
    if constexpr (kComputes) {
      if (!all.epilogue.has_forms) return compute_any_units(all.epilogue, units, memory);
      with_pair(all.epilogue.src_form, all.epilogue.dst_form, [&](auto from, auto to) {
        compute_units<Group<decltype(from), decltype(to), 1>>(all.epilogue, units, memory);
      });
    } else {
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

  REAXIS_KERNEL_CODE static void find_units(const Parameters& all, const DirectMove& move,
                                            U32 first, Unit (&units)[kLoadsInFlight]) {
    U32 rest[kLoadsInFlight];
    Index from[kLoadsInFlight];
    Index to[kLoadsInFlight];
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      rest[i] = first + i * kBlockThreads;
      from[i] = move.src_offset;
      to[i] = move.dst_offset;
      units[i].exists = units[i].has_source = rest[i] < move.units;
    }
    REAXIS_KEEP_LOOP
    for (U32 a = move.first_axis; a < move.end_axis; ++a) {
      const DirectAxis& axis = all.axes[a];
      REAXIS_UNROLL
      for (U32 i = 0; i < kLoadsInFlight; ++i) {
        const U32 position = axis.extent.take_digit(rest[i]);
        from[i] += position * axis.src_stride;
        to[i] += position * axis.dst_stride;
        units[i].has_source &= position < axis.valid;
      }
    }
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      units[i].from = displaced(all.src, from[i]);
      units[i].to = displaced(all.dst, to[i]);
    }
  }

  template <class Word, class Memory>
  REAXIS_KERNEL_CODE static void load_units(const Unit (&units)[kLoadsInFlight],
                                            Word (&values)[kLoadsInFlight], Memory& memory) {
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      memory.step(i);
      if (units[i].has_source) values[i] = memory.template load<Word>(units[i].from);
    }
  }

  template <class Word, class Memory>
  REAXIS_KERNEL_CODE static void move_units(const Unit (&units)[kLoadsInFlight], Memory& memory) {
    Word values[kLoadsInFlight] = {};
    load_units(units, values, memory);
    REAXIS_UNROLL
    for (U32 i = 0; i < kLoadsInFlight; ++i) {
      memory.step(i);
      if (units[i].exists) memory.store(units[i].to, values[i]);
    }
  }

  // Lets a loop that is not unrolled take an array from its front, which stays in registers.
  template <class Item>
  REAXIS_KERNEL_CODE static void move_up(Item (&items)[kLoadsInFlight]) {
    REAXIS_UNROLL
    for (U32 i = 1; i < kLoadsInFlight; ++i) items[i - 1] = items[i];
  }

  template <class One, class Memory>
  REAXIS_KERNEL_CODE static void compute_units(const Epilogue& epilogue,
                                               Unit (&units)[kLoadsInFlight], Memory& memory) {
    typename One::Src values[kLoadsInFlight] = {};
    load_units(units, values, memory);
    REAXIS_KEEP_LOOP
    for (U32 i = 0; i < kLoadsInFlight && units[0].exists; ++i) {
      memory.step(kLoadsInFlight + i);
      std::byte* to = units[0].to;
      One::finish(epilogue, values[0], to, ChannelCursor(epilogue.channels, to), memory);
      move_up(units);
      move_up(values);
    }
  }

  template <class Memory>
  REAXIS_KERNEL_CODE static void compute_any_units(const Epilogue& epilogue,
                                                   Unit (&units)[kLoadsInFlight], Memory& memory) {
    REAXIS_KEEP_LOOP
    for (U32 i = 0; i < kLoadsInFlight && units[0].exists; ++i) {
      memory.step(i);
      AnyBits value;
      if (units[0].has_source) value = load_any_element(units[0].from, epilogue.src_width, memory);
      finish_any_element(epilogue, value, units[0].to, memory);
      move_up(units);
    }
  }
};

}  // namespace reaxis::cuda

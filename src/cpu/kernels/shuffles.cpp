// Runs a `ShufflePattern`: each window of output is merged from a few byte-shuffled windows of the
// source. Where a vector holds two windows, they work on neighbouring periods, and so share their
// picks.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// What a pattern does with windows of a lane. `apart` leads to the second period.
struct LaneWindows {
  using Bytes = Vector;
  static constexpr Index kSize = kLaneBytes;
  static constexpr Index kPeriods = kLanes;

  REAXIS_INLINE static Bytes read(const std::byte* from, Index apart) {
    return join_lanes(load<Lane>(from), load<Lane>(from + apart));
  }
  REAXIS_INLINE static Bytes merge(Bytes merged, Bytes value, Bytes picks) {
    return merged | pick_bytes(value, picks);
  }

  template <bool Streaming>
  REAXIS_INLINE static void write(std::byte* to, Index apart, Bytes merged) {
    write_lane<Streaming>(to, lane_of<0>(merged));
    if constexpr (kLanes > 1) write_lane<Streaming>(to + apart, lane_of<1>(merged));
  }
};

#ifdef REAXIS_LINE_REGISTERS
struct LineWindows {
  using Bytes = Register;
  static constexpr Index kSize = kLineBytes;
  static constexpr Index kPeriods = 1;

  REAXIS_INLINE static Bytes read(const std::byte* from, Index) { return load<Bytes>(from); }
  REAXIS_INLINE static Bytes merge(Bytes merged, Bytes value, Bytes picks) {
    return pick_bytes_into(merged, value, picks);
  }

  template <bool Streaming>
  REAXIS_INLINE static void write(std::byte* to, Index, Bytes merged) {
    if (!Streaming) return store(to, merged);
    if (address_of(to) % kLineBytes == 0) return stream(to, merged);
    unroll<kSize / kLaneBytes>(
        [&](auto i) REAXIS_INLINED { write_lane<true>(to + i * kLaneBytes, lane_of<i>(merged)); });
  }
};
#endif

// For fewer rows than a period, where a whole window's load could leave the source.
[[gnu::noinline, maybe_unused]] void shuffle_singly(const ShufflePattern& pattern,
                                                    const std::byte* src, std::byte* out,
                                                    Index bytes) {
  std::memset(out, 0, bytes);
  const Term* term = pattern.terms;
  for (Index next = 0; next < pattern.bytes; next += pattern.window) {
    const Index at = lesser(next, pattern.bytes - pattern.window);
    for (const Term* const end = term + pattern.terms_per_window; term != end; ++term) {
      for (Index i = 0; i < lesser(pattern.window, bytes - at); ++i) {
        if (term->picks[i] != Term::kNoByte) out[at + i] = src[term->src + term->picks[i]];
      }
    }
  }
}

// A count of 0 is taken at run time. With both known, all windows draw on the same loads.
template <class Windows, bool Streaming, int WindowCount, int TermCount>
[[gnu::noinline]] void repeat_pattern(const Block& block, MemoryQueue* memory_queue) {
  using Bytes = typename Windows::Bytes;
  constexpr Index kPeriods = Windows::kPeriods;
  const auto picks_of = [](const Term& term) REAXIS_INLINED {
    return load<Bytes>(reinterpret_cast<const std::byte*>(term.picks));
  };
  const Block b = block;
  const ShufflePattern pattern = *b.pattern;
  const Index term_count = TermCount > 0 ? TermCount : pattern.terms_per_window;
  Bytes picks[WindowCount * TermCount + 1];
  unroll<WindowCount * TermCount>([&](int i)
                                      REAXIS_INLINED { picks[i] = picks_of(pattern.terms[i]); });
  constexpr int kShared = int{WindowCount > 0} * TermCount;
  Index sources[kShared + 1];
  unroll<kShared>([&](int i) REAXIS_INLINED { sources[i] = pattern.terms[i].src; });
  const Index bytes = WindowCount > 0 ? WindowCount * Windows::kSize : pattern.bytes;

  const auto make = [&](const std::byte* from, std::byte* to, Offsets apart) REAXIS_INLINED {
    Bytes values[kShared + 1];
    unroll<kShared>(
        [&](int i) REAXIS_INLINED { values[i] = Windows::read(from + sources[i], apart.src); });
    unroll<WindowCount>([&](int window) REAXIS_INLINED {
      Bytes merged{};
      unroll<TermCount>([&](int i) REAXIS_INLINED {
        merged = Windows::merge(merged, values[i], picks[window * TermCount + i]);
      });
      Windows::template write<Streaming>(to + window * Windows::kSize, apart.out, merged);
    });
    const Term* term = pattern.terms;
    for (Index at = 0; WindowCount == 0 && at < bytes; at += Windows::kSize) {
      Bytes merged{};
      for (Index i = 0; i < term_count; ++i, ++term) {
        merged =
            Windows::merge(merged, Windows::read(from + term->src, apart.src), picks_of(*term));
      }
      Windows::template write<Streaming>(to + lesser(at, bytes - Windows::kSize), apart.out,
                                         merged);
    }
  };

  const Offsets step{pattern.period * pattern.src_step, bytes};
  const Index rows_per_step = kPeriods * pattern.period;
  const Index rows_per_turn =
      (kBytesPerTurn + kPeriods * bytes - 1) / (kPeriods * bytes) * rows_per_step;
  const Index last = b.rows - pattern.period;
  Interleaver interleaver(memory_queue);
  const auto make_rows = [&](const std::byte* src, std::byte* out, Index row,
                             Index end) REAXIS_INLINED {
    const std::byte* from = src + row * pattern.src_step;
    std::byte* to = out + row * b.row_step;
    while (row + rows_per_step <= end) {
      const Index first = row;
      for (const Index stop = lesser(end, row + rows_per_turn) - rows_per_step; row <= stop;
           row += rows_per_step, from += kPeriods * step.src, to += kPeriods * bytes) {
        make(from, to, step);
      }
      interleaver.add((row - first) * b.row_step);
    }
    if (row >= end) return;
    // The rows that are left go as whole periods that end with the last row.
    const Index tail = lesser(row, last);
    make(src + tail * pattern.src_step, out + tail * b.row_step,
         {(last - tail) * pattern.src_step, (last - tail) * b.row_step});
    interleaver.add((end - row) * b.row_step);
  };

  // Planes that are split from the same lines take turns, so that reading never pauses. Each turn
  // must then stream whole lines.
  const bool take_turns = Streaming && b.columns > 1 && b.column_step < kLineBytes &&
                          divides_lane(b.row_step) && b.rows >= 2 * rows_per_turn;
  const Index band = take_turns ? rows_per_turn : b.rows;
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    for (Index top = 0; top < b.rows; top += band) {
      for (Index column = 0; column < b.columns; ++column) {
        const std::byte* const src = b.src + item->src + column * b.column_step;
        std::byte* const out = b.out + item->out + b.out_columns[column];
        if (last < 0) {
          shuffle_singly(pattern, src, out, b.rows * b.row_step);
          continue;
        }
        const Index lead = take_turns ? static_cast<Index>(-address_of(out) % kLineBytes) >>
                                            __builtin_ctzll(b.row_step)
                                      : 0;
        for (Index row = 0; top == 0 && row < lead; row += rows_per_step) {
          make(src + row * pattern.src_step, out + row * b.row_step, step);
        }
        make_rows(src, out, top + lead, lesser(top + lead + band, b.rows));
      }
    }
  }
}

template <class Windows, bool Streaming>
void choose_repetition(const Block& block, MemoryQueue* memory_queue) {
  const ShufflePattern& pattern = *block.pattern;
  Producer chosen = repeat_pattern<Windows, Streaming, 0, 0>;
  unroll<8>([&](auto i) REAXIS_INLINED {
    constexpr int kTerms = i + 1;
    if (pattern.terms_per_window != kTerms) return;
    chosen = repeat_pattern<Windows, Streaming, 0, kTerms>;
    // Splitting n planes takes one window of n terms, and joining them n such windows.
    if (pattern.bytes == Windows::kSize) chosen = repeat_pattern<Windows, Streaming, 1, kTerms>;
    if (pattern.bytes == kTerms * Windows::kSize && pattern.shares_loads) {
      chosen = repeat_pattern<Windows, Streaming, kTerms, kTerms>;
    }
  });
  chosen(block, memory_queue);
}

}  // namespace

template <bool Streaming>
void shuffle_bytes(const Block& block, MemoryQueue* memory_queue) {
  [[maybe_unused]] const ShufflePattern& pattern = *block.pattern;
  REAXIS_REQUIRE(kHasByteShuffle && pattern.bytes >= pattern.window);
  REAXIS_REQUIRE(pattern.bytes == pattern.period * block.row_step);
#ifdef REAXIS_LINE_REGISTERS
  if (pattern.window == kLineBytes)
    return choose_repetition<LineWindows, Streaming>(block, memory_queue);
#endif
  REAXIS_REQUIRE(pattern.window == kLaneBytes);
  if constexpr (kHasByteShuffle) choose_repetition<LaneWindows, Streaming>(block, memory_queue);
}

template void shuffle_bytes<false>(const Block&, MemoryQueue*);
template void shuffle_bytes<true>(const Block&, MemoryQueue*);

}  // namespace reaxis::cpu::REAXIS_ISA

// Runs a `Pattern`: each lane of output is merged from a few byte-shuffled lanes of the source. The
// lanes of a vector work on neighbouring periods, so that they share their picks.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

REAXIS_INLINE Vector picks_of(const Term& term) {
  return load<Vector>(reinterpret_cast<const std::byte*>(term.picks));
}

// For fewer rows than a period, where a whole lane's load could leave the source.
[[gnu::noinline]] void shuffle_singly(const Pattern& pattern, const std::byte* src, std::byte* out,
                                      Index bytes) {
  std::memset(out, 0, bytes);
  const Term* term = pattern.terms;
  for (Index next = 0; next < pattern.bytes; next += kLaneBytes) {
    const Index at = lesser(next, pattern.bytes - kLaneBytes);
    for (const Term* const end = term + pattern.terms_per_lane; term != end; ++term) {
      for (Index i = 0; i < lesser(kLaneBytes, bytes - at); ++i) {
        if (term->picks[i] != Term::kNoByte) out[at + i] = src[term->src + term->picks[i]];
      }
    }
  }
}

// A count of 0 is taken at run time. With both known, the terms stay in registers.
template <bool Streaming, int LaneCount, int TermCount>
[[gnu::noinline]] void repeat_pattern(const Block& block, Pump* pump) {
  const Block b = block;
  const Pattern pattern = *b.pattern;
  const Index term_count = TermCount > 0 ? TermCount : pattern.terms_per_lane;
  Vector picks[LaneCount * TermCount + 1];
  Index sources[LaneCount * TermCount + 1];
  unroll<LaneCount * TermCount>([&](int i) REAXIS_INLINED {
    picks[i] = picks_of(pattern.terms[i]);
    sources[i] = pattern.terms[i].src;
  });
  const Index bytes = LaneCount > 0 ? LaneCount * kLaneBytes : pattern.bytes;

  // Two periods, the second `apart` from the first.
  const auto make = [&](const std::byte* from, std::byte* to, Offsets apart) REAXIS_INLINED {
    const auto pick = [&](Index source, Vector which) REAXIS_INLINED {
      return pick_bytes(join_lanes(load<Lane>(from + source), load<Lane>(from + apart.src + source)),
                        which);
    };
    const auto write = [&](Index at, Vector merged) REAXIS_INLINED {
      write_lane<Streaming>(to + at, lane_of<0>(merged));
      if constexpr (kLanes > 1) write_lane<Streaming>(to + apart.out + at, lane_of<1>(merged));
    };
    unroll<LaneCount>([&](int lane) REAXIS_INLINED {
      Vector merged{};
      unroll<TermCount>([&](int i) REAXIS_INLINED {
        merged |= pick(sources[lane * TermCount + i], picks[lane * TermCount + i]);
      });
      write(lane * kLaneBytes, merged);
    });
    const Term* term = pattern.terms;
    for (Index at = 0; LaneCount == 0 && at < bytes; at += kLaneBytes) {
      Vector merged{};
      for (Index i = 0; i < term_count; ++i, ++term) merged |= pick(term->src, picks_of(*term));
      write(lesser(at, bytes - kLaneBytes), merged);
    }
  };

  const Offsets step{pattern.period * pattern.src_step, bytes};
  const Index whole = b.rows / (kLanes * pattern.period);
  const Index per_turn = kBytesPerTurn / (kLanes * bytes) + 1;
  // The rows that are left go as two periods that end with the last row.
  const Index done = whole * kLanes * pattern.period;
  const Index last = b.rows - pattern.period;
  const Index tail = lesser(done, last);
  Pacer pacer(pump);
  for (const Offsets* item = b.items; item != b.items + b.item_count; ++item) {
    for (Index column = 0; column < b.columns; ++column) {
      const std::byte* const src = b.src + item->src + column * b.column_step;
      std::byte* const out = b.out + item->out + b.out_columns[column];
      if (last < 0) {
        shuffle_singly(pattern, src, out, b.rows * b.row_step);
        continue;
      }
      const std::byte* from = src;
      std::byte* to = out;
      for (Index left = whole; left > 0; left -= per_turn) {
        const Index count = lesser(left, per_turn);
        for (Index i = 0; i < count; ++i, from += kLanes * step.src, to += kLanes * bytes) {
          make(from, to, step);
        }
        pacer.add(count * kLanes * bytes);
      }
      if (done == b.rows) continue;
      make(src + tail * pattern.src_step, out + tail * b.row_step,
           {(last - tail) * pattern.src_step, (last - tail) * b.row_step});
      pacer.add((b.rows - done) * b.row_step);
    }
  }
}

}  // namespace

template <bool Streaming>
void shuffle_bytes(const Block& block, Pump* pump) {
  const Pattern& pattern = *block.pattern;
  REAXIS_REQUIRE(kHasByteShuffle && pattern.bytes >= kLaneBytes);
  REAXIS_REQUIRE(pattern.bytes == pattern.period * block.row_step);
  if constexpr (kHasByteShuffle) {
    Producer chosen = repeat_pattern<Streaming, 0, 0>;
    // Splitting n planes takes one lane of n terms, and joining them n such lanes.
    unroll<4>([&](auto i) REAXIS_INLINED {
      constexpr int kTerms = i + 1;
      if (pattern.terms_per_lane != kTerms) return;
      chosen = pattern.bytes == kLaneBytes            ? repeat_pattern<Streaming, 1, kTerms>
               : pattern.bytes == kTerms * kLaneBytes ? repeat_pattern<Streaming, kTerms, kTerms>
                                                      : repeat_pattern<Streaming, 0, kTerms>;
    });
    chosen(block, pump);
  }
}

template void shuffle_bytes<false>(const Block&, Pump*);
template void shuffle_bytes<true>(const Block&, Pump*);

}  // namespace reaxis::cpu::REAXIS_ISA

// A core can keep only so many cache lines in flight, and a plain copy keeps both its reads and its
// writes at that limit all the time. To match it, kernels call the pump every few lines: it streams
// out a little of the previous tile, and prefetches a little of the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/cache_line.hpp"

namespace reaxis::cpu {

/// The pump's unit of work is about 8 lines, and never more than this.
inline constexpr Index kMaxPieceLines = 12;

/// Addresses to prefetch: `count` of them, a line apart, the last a line before `end`.
struct Lines {
  Index end;
  Index count;
};

/// A contiguous run of the destination, or a part of one, and where it lies in the tile buffer.
struct Piece {
  Index dst;
  std::int32_t buffer;
  std::uint16_t bytes;  // at least a line
  bool starts_run;
  bool ends_run;
};

/// A run that ends inside a cache line leaves that line's first part here, so that the tile which
/// continues the run can stream the line whole. Writing it in two parts would cost a read.
struct Carry {
  std::byte line[kLineBytes];
  std::byte* end;  // where in the destination the run stopped; null if the slot is empty
};

/// A list to work through evenly while a tile is filled.
template <class Item>
struct Job {
  const Item* next;
  const Item* end;
  Index cost;    // the work that earns one item
  Index credit;  // negative until the next item is earned
};

struct Pump {
  Job<Lines> reads;
  const std::byte* read_base;
  Job<Lines> writes;  // lines that ordinary stores will need
  const std::byte* write_base;

  Job<Piece> pieces;
  const std::byte* buffer;  // a line before and after it may be read
  std::byte* dst;
  Carry* carry;  // advances by one slot for each run
};

}  // namespace reaxis::cpu

// Cuts a streamed sheet into stacks of squares, each a line a side.
//
// Where output rows start inside a line, the table of source rows is read from the first row that
// starts one. One square, the seam, is then left: it takes the last rows and then the first. Each
// of its lines holds the end of an output row and its beginning, both in the right place.
#pragma once

#include "cpu/kernels/block.hpp"
#include "cpu/streaming/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

/// The columns from `left` to `right`, at most a line's worth, of one item of the batch.
struct Band {
  const Sheet& sheet;
  const std::byte* src;
  std::byte* dst;
  const std::uint16_t* carry_slots;
  Index left;
  Index right;
};

/// Keeps the end of a column's output row, and makes the seam's `line` the one that the row starts
/// in. Returns where to stream that, or null if it has been written already.
template <int Width>
REAXIS_INLINE std::byte* join(const Band& band, Index column, Carry* carries, Line& line) {
  std::byte* const start = band.dst + band.sheet.out_rows[column];
  Carry& carry = carries[band.carry_slots[column]];
  const Line ends = line;
  const bool is_whole = continue_carry(carry, start, line);
  hold(carry, ends, start + band.sheet.rows * Width);
  return is_whole ? start - offset_in_line(start) : nullptr;
}

/// `Writer::stack` takes the squares from one row to another, and `Writer::seam` the seam. They are
/// kept out of line, because each store of a spilled register holds up the streaming ones.
template <int Width, class Writer>
void stream_sheet(const StreamedSheet& work, Batch batch, const std::byte* src, std::byte* dst,
                  Streams& streams) {
  constexpr Index kSide = kLineBytes / Width;
  const Sheet& sheet = work.sheet;
  for (Index item = 0; item < batch.count; ++item) {
    Band band{sheet,
              src + batch.offsets[item].src,
              dst + batch.offsets[item].out,
              work.carry_slots + item * sheet.columns,
              0,
              0};
    const Index first = (kLineBytes - offset_in_line(band.dst)) % kLineBytes / Width;
    const Index end = first == 0 ? sheet.rows : first + sheet.rows - kSide;
    for (; band.left < sheet.columns; band.left = band.right) {
      band.right = lesser(band.left + kSide, sheet.columns);
      for (Index top = first; top < end; top += kMaxDepth * kSide) {
        const Index bottom = lesser(top + kMaxDepth * kSide, end);
        Writer::stack(band, top, bottom, streams);
        catch_up(streams.feed, bottom - top);
      }
      if (first == 0) continue;
      Writer::seam(band, end, streams);
      catch_up(streams.feed, kSide);
    }
  }
  finish(streams.feed);
}

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA

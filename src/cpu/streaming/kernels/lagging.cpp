// Streams a transpose of small elements with a delay. A stack waits in the backlog, and leaves a
// line at a time between the shuffles of the next. So memory never idles during the shuffles, and
// the lines of each output row leave together.
#include "cpu/streaming/kernels/stacks.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width, bool Aliased>
class LaggingWriter {
 public:
  [[gnu::noinline]] static void stack(const Band& band, Index top, Index bottom, Streams& streams) {
    Backlog::Page& page = make(band, top, bottom, streams);
    const Index depth = (bottom - top) / kSide;
    const std::byte* line = page.lines + kSlackBytes;
    Waiting* waiting = page.waiting;
    for (Index column = band.left; column < band.right; ++column) {
      note_row(line, band.dst + band.sheet.out_rows[column] + top * Width, waiting);
      line += kLineBytes;
      waiting += depth;
    }
    streams.backlog->count = waiting - page.waiting;
  }

  [[gnu::noinline]] static void seam(const Band& band, Index top, Streams& streams) {
    Backlog::Page& page = make(band, top, top + kSide, streams);
    Waiting* waiting = page.waiting;
    std::byte* at = page.lines + kSlackBytes;
    for (Index column = band.left; column < band.right; ++column, at += kLineBytes) {
      Line line = load_line(at);
      std::byte* const target = join<Width>(band, column, streams.carries, line);
      if (target == nullptr) continue;
      store_line(at, line);
      *waiting++ = {at, target};
    }
    streams.backlog->count = waiting - page.waiting;
  }

 private:
  using B = Block<Width, Vector>;
  static constexpr Index kSide = kLineBytes / Width;
  // A ragged edge is covered by moving the last block back, perhaps past the band's first column.
  static constexpr Index kSlackBytes = B::kSide * kLineBytes;
  static constexpr Index kSquareBytes = kSlackBytes + kSide * kLineBytes;
  // A block streams as many lines as it makes, spread over these turns.
  static constexpr int kLines = B::kSide / kVectorsPerLine;
  static constexpr int kTurns = B::kSteps + 1;

  struct Cursor {
    const Waiting* next;
    const Waiting* end;
    const std::byte* base;
    const Index* fetch;
  };

  // Notes the most squares that a stack can have, which takes the fewest stores. The next row
  // overwrites the excess.
  REAXIS_INLINE static void note_row(const std::byte* line, const std::byte* target,
                                     Waiting* waiting) {
    using Addresses = std::uintptr_t __attribute__((vector_size(kVectorBytes)));
    constexpr int kPerVector = kVectorBytes / sizeof(Waiting);
    Addresses entries;
    Addresses step;
    for (int i = 0; i < kPerVector; ++i) {
      entries[2 * i] = reinterpret_cast<std::uintptr_t>(line) + i * kSquareBytes;
      entries[2 * i + 1] = reinterpret_cast<std::uintptr_t>(target) + i * kLineBytes;
      step[2 * i] = kPerVector * kSquareBytes;
      step[2 * i + 1] = kPerVector * kLineBytes;
    }
    for (int i = 0; i < kMaxDepth; i += kPerVector, entries += step) {
      store(reinterpret_cast<std::byte*>(waiting + i), entries);
    }
  }

  // Fills the other page, and empties this one.
  [[gnu::noinline]] static Backlog::Page& make(const Band& band, Index top, Index bottom,
                                               Streams& streams) {
    Backlog& backlog = *streams.backlog;
    const Waiting* const waiting = backlog.pages[backlog.turn].waiting;
    Cursor cursor{waiting, waiting + backlog.count, streams.feed.base, streams.feed.next};
    Backlog::Page& page = backlog.pages[backlog.turn ^= 1];
    const RowFinder<true> finder(band.sheet.src_rows, band.sheet.rows);
#pragma GCC unroll 1
    for (std::size_t part = 0; top + static_cast<Index>(part) * B::kRows < bottom; ++part) {
      const Index* const src_rows = band.sheet.src_rows + top + part * B::kRows;
      std::byte* const lines = page.lines + kSlackBytes + part / kVectorsPerLine * kSquareBytes +
                               part % kVectorsPerLine * kVectorBytes;
      alignas(kLineBytes) std::byte aside[Aliased ? B::kRows : 1][kLineBytes];
      if constexpr (Aliased) {
        set_aside(finder.template from<B::kRows>(band.src + (band.right - kSide) * Width, src_rows),
                  aside);
      }
#pragma GCC unroll 1
      for (Index next = band.left; next < band.right; next += B::kSide) {
        const Index first = lesser(next, band.right - B::kSide);
        std::byte* const to = lines + (first - band.left) * kLineBytes;
        if constexpr (Aliased) {
          const std::byte* const from = opaque(aside[0] + (first - band.right + kSide) * Width);
          block([from](int row) REAXIS_INLINED { return from + row * kLineBytes; }, to, cursor);
        } else {
          block(finder.template from<B::kRows>(opaque(band.src + first * Width), opaque(src_rows)),
                to, cursor);
        }
      }
      if (cursor.fetch > streams.feed.end) cursor.fetch = streams.feed.end;
    }
    streams.feed.next = cursor.fetch;
    stream_all(cursor.next, cursor.end);
    return page;
  }

  template <class RowAt>
  REAXIS_INLINE static void block(RowAt row_at, std::byte* to, Cursor& cursor) {
    const Index left = cursor.end - cursor.next;
    const auto take_turn = [&](auto turn) REAXIS_INLINED {
      constexpr int kFirst = decltype(turn)::value * kLines / kTurns;
      constexpr int kEnd = (decltype(turn)::value + 1) * kLines / kTurns;
      unroll<kEnd - kFirst>([&](int i) REAXIS_INLINED {
        const Index line = kFirst + i;
        prefetch_line(cursor.base + cursor.fetch[line]);
        if (line >= left) [[unlikely]]
          return;
        stream_line(cursor.next[line].target, load_line(cursor.next[line].line));
      });
    };
    Vector rows[B::kSide];
    B::template compute<true>(row_at, rows, take_turn);
    unroll<B::kSide>([&](auto i) REAXIS_INLINED { store(to + i * kLineBytes, rows[i]); });
    take_turn(std::integral_constant<int, B::kSteps>{});
    cursor.next += lesser(kLines, left);
    cursor.fetch += kLines;
  }
};

template <int Width>
StreamingKernel<StreamedSheet> choose(Index columns, bool aliased) {
  if (columns < Block<Width, Vector>::kSide) return nullptr;
  return aliased && columns * Width >= kLineBytes
             ? stream_sheet<Width, LaggingWriter<Width, true>>
             : stream_sheet<Width, LaggingWriter<Width, false>>;
}

}  // namespace

StreamingKernel<StreamedSheet> lagging_kernel(Index width, Index columns, bool aliased) {
  return width == 1   ? choose<1>(columns, aliased)
         : width == 2 ? choose<2>(columns, aliased)
                      : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA

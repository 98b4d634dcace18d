// Streams a transpose of small elements with a delay. A stack waits in the backlog, and leaves a
// line at a time between the shuffles of the next. So memory never idles during the shuffles, and
// the lines of each output row leave together.
#include "cpu/streaming/kernels/stacks.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width, bool Aliased>
class LaggingWriter {
 public:
  [[gnu::noinline]] static void stack(const Strip& strip, Index top, Index bottom,
                                      Streams& streams) {
    Backlog::Page& page = make(strip, top, bottom, streams);
    // Noting the most squares each time takes fewer stores; the next row overwrites the excess.
    using Addresses = std::uintptr_t __attribute__((vector_size(kMaxDepth * sizeof(Waiting))));
    static_assert(kMaxDepth == 4 && sizeof(Waiting) == 2 * sizeof(std::uintptr_t));
    const auto line = reinterpret_cast<std::uintptr_t>(page.lines + kSlackBytes);
    const auto target = reinterpret_cast<std::uintptr_t>(strip.dst + top * Width);
    Addresses first{line,
                    target,
                    line + kSquareBytes,
                    target + kLineBytes,
                    line + 2 * kSquareBytes,
                    target + 2 * kLineBytes,
                    line + 3 * kSquareBytes,
                    target + 3 * kLineBytes};
    const Index depth = (bottom - top) / kSide;
    Waiting* waiting = page.waiting;
    for (Index column = strip.left; column < strip.right; ++column, waiting += depth) {
      const auto offset = static_cast<std::uintptr_t>(strip.sheet.out_rows[column]);
      const std::uintptr_t within = (column - strip.left) * kLineBytes;
      using Pair = std::uintptr_t __attribute__((vector_size(kVectorBytes)));
      Pair step;
      for (int i = 0; i < 2 * kLanes; ++i) step[i] = i % 2 == 0 ? within : offset;
      unroll<sizeof(Addresses) / kVectorBytes>([&](auto i) REAXIS_INLINED {
        store(reinterpret_cast<std::byte*>(waiting) + i * kVectorBytes,
              load<Pair>(reinterpret_cast<const std::byte*>(&first) + i * kVectorBytes) + step);
      });
    }
    streams.backlog->count = waiting - page.waiting;
  }

  [[gnu::noinline]] static void seam(const Strip& strip, Index top, Streams& streams) {
    Backlog::Page& page = make(strip, top, top + kSide, streams);
    Waiting* waiting = page.waiting;
    std::byte* at = page.lines + kSlackBytes;
    for (Index column = strip.left; column < strip.right; ++column, at += kLineBytes) {
      Line line = load_line(at);
      std::byte* const target = join<Width>(strip, column, streams.carries, line);
      if (target == nullptr) continue;
      store_line(at, line);
      *waiting++ = {at, target};
    }
    streams.backlog->count = waiting - page.waiting;
  }

 private:
  using B = Block<Width, Vector>;
  static constexpr Index kSide = kLineBytes / Width;
  // A ragged edge is covered by moving the last block back, perhaps past the strip's first column.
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

  // Fills the other page, and empties this one.
  [[gnu::noinline]] static Backlog::Page& make(const Strip& strip, Index top, Index bottom,
                                               Streams& streams) {
    Backlog& backlog = *streams.backlog;
    const Waiting* const waiting = backlog.pages[backlog.turn].waiting;
    Cursor cursor{waiting, waiting + backlog.count, streams.feed.base, streams.feed.next};
    Backlog::Page& page = backlog.pages[backlog.turn ^= 1];
    const RowFinder<true> finder(strip.sheet.src_rows, strip.sheet.rows);
#pragma GCC unroll 1
    for (std::size_t part = 0; top + static_cast<Index>(part) * B::kRows < bottom; ++part) {
      const Index* const src_rows = strip.sheet.src_rows + top + part * B::kRows;
      std::byte* const lines = page.lines + kSlackBytes + part / kVectorsPerLine * kSquareBytes +
                               part % kVectorsPerLine * kVectorBytes;
      alignas(kLineBytes) std::byte aside[Aliased ? B::kRows : 1][kLineBytes];
      if constexpr (Aliased) {
        set_aside(
            finder.template from<B::kRows>(strip.src + (strip.right - kSide) * Width, src_rows),
            aside);
      }
#pragma GCC unroll 1
      for (Index next = strip.left; next < strip.right; next += B::kSide) {
        const Index first = lesser(next, strip.right - B::kSide);
        std::byte* const to = lines + (first - strip.left) * kLineBytes;
        if constexpr (Aliased) {
          const std::byte* const from = opaque(aside[0] + (first - strip.right + kSide) * Width);
          block([from](int row) REAXIS_INLINED { return from + row * kLineBytes; }, to, cursor);
        } else {
          block(finder.template from<B::kRows>(opaque(strip.src + first * Width), opaque(src_rows)),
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
  if (columns < min_sheet_side(Width)) return nullptr;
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

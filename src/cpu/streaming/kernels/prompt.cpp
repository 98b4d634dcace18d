// Streams a transpose straight from the registers, which hold a few whole lines of wide elements.
#include "cpu/streaming/kernels/stacks.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int Width>
class PromptWriter {
 public:
  using B = Block<Width, Vector>;
  // Squares start at any lane, which for wider elements is not always a quad's first row.
  using Finder = RowFinder<Width * kQuad <= kLaneBytes>;

  [[gnu::noinline]] static void stack(const Strip& strip, Index top, Index bottom,
                                      Streams& streams) {
    const Finder finder(strip.sheet.src_rows, strip.sheet.rows);
    const Index left = strip.left;
    const Index whole = left + (strip.right - left) / B::kSide * B::kSide;
    const std::byte* const base = streams.feed.base;
    const Index* fetch = streams.feed.next;
    for (Index row = top; row < bottom; row += kLineBytes / Width) {
      const Index* const src_rows = strip.sheet.src_rows + row;
      std::byte* const dst = strip.dst + row * Width;
      const std::byte* src = strip.src + left * Width;
      const Index* const end = strip.sheet.out_rows + whole;
#pragma GCC unroll 1
      for (const Index* out_rows = strip.sheet.out_rows + left; out_rows != end;
           out_rows += B::kSide, src += kLaneBytes, fetch += B::kSide) {
        for_each_line(finder, src, src_rows, [&](int i, const Line& line) REAXIS_INLINED {
          prefetch_line(base + fetch[i]);
          stream_line(dst + out_rows[i], line);
        });
      }
      if (fetch > streams.feed.end) fetch = streams.feed.end;
    }
    streams.feed.next = fetch;
    if (whole != strip.right) ragged_edge(strip, whole, top, bottom, streams.feed);
  }

  [[gnu::noinline]] static void seam(const Strip& strip, Index top, Streams& streams) {
    const Finder finder(strip.sheet.src_rows, strip.sheet.rows);
#pragma GCC unroll 1
    for (Index next = strip.left; next < strip.right; next += B::kSide) {
      const Index first = lesser(next, strip.right - B::kSide);
      for_each_line(finder, strip.src + first * Width, strip.sheet.src_rows + top,
                    [&](int i, Line line) REAXIS_INLINED {
                      prefetch_line(streams.feed.base + streams.feed.next[i]);
                      if (first + i < next) return;
                      std::byte* const to = join<Width>(strip, first + i, streams.carries, line);
                      if (to != nullptr) stream_line(to, line);
                    });
      skip(streams.feed, B::kSide);
    }
  }

 private:
  // Of the block of columns at `src`.
  template <class Visit>
  REAXIS_INLINE static void for_each_line(const Finder& finder, const std::byte* src,
                                          const Index* src_rows, Visit visit) {
    Vector parts[kVectorsPerLine][B::kSide];
    const auto row_at = finder.template from<kLineBytes / Width>(src, src_rows);
    unroll<kVectorsPerLine>([&](auto part) REAXIS_INLINED {
      B::template compute<true>([&](int row)
                                    REAXIS_INLINED { return row_at(part * B::kRows + row); },
                                parts[part], [](int /*step*/) {});
    });
    unroll<B::kSide>([&](auto i) REAXIS_INLINED {
      Line line;
      unroll<kVectorsPerLine>([&](auto part) REAXIS_INLINED { line.parts[part] = parts[part][i]; });
      visit(i, line);
    });
  }

  // The last block is moved back, and streams only the columns from `left` on.
  [[gnu::noinline]] static void ragged_edge(const Strip& strip, Index left, Index top, Index bottom,
                                            Feed& feed) {
    const Finder finder(strip.sheet.src_rows, strip.sheet.rows);
    const Index first = strip.right - B::kSide;
    for (Index row = top; row < bottom; row += kLineBytes / Width) {
      for_each_line(finder, strip.src + first * Width, strip.sheet.src_rows + row,
                    [&](int i, const Line& line) REAXIS_INLINED {
                      prefetch_line(feed.base + feed.next[i]);
                      if (first + i < left) return;
                      stream_line(strip.dst + row * Width + strip.sheet.out_rows[first + i], line);
                    });
      skip(feed, B::kSide);
    }
  }
};

template <int Width>
StreamingKernel<StreamedSheet> choose(Index columns) {
  return columns >= min_sheet_side(Width) ? stream_sheet<Width, PromptWriter<Width>> : nullptr;
}

}  // namespace

StreamingKernel<StreamedSheet> prompt_kernel(Index width, Index columns) {
  return width == 4 ? choose<4>(columns) : width == 8 ? choose<8>(columns) : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA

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

  [[gnu::noinline]] static void stack(const Band& band, Index top, Index bottom, Streams& streams) {
    const Finder finder(band.sheet.src_rows, band.sheet.rows);
    const Index left = band.left;
    const Index whole = left + (band.right - left) / B::kSide * B::kSide;
    const std::byte* const base = streams.feed.base;
    const Index* fetch = streams.feed.next;
    for (Index row = top; row < bottom; row += kLineBytes / Width) {
      const Index* const src_rows = band.sheet.src_rows + row;
      std::byte* const dst = band.dst + row * Width;
      const std::byte* src = band.src + left * Width;
      const Index* const end = band.sheet.out_rows + whole;
#pragma GCC unroll 1
      for (const Index* out_rows = band.sheet.out_rows + left; out_rows != end;
           out_rows += B::kSide, src += kLaneBytes, fetch += B::kSide) {
        for_each_line(finder, src, src_rows, [&](int i, const Line& line) REAXIS_INLINED {
          prefetch_line(base + fetch[i]);
          stream_line(dst + out_rows[i], line);
        });
      }
      if (fetch > streams.feed.end) fetch = streams.feed.end;
    }
    streams.feed.next = fetch;
    if (whole != band.right) ragged_edge(band, whole, top, bottom, streams.feed);
  }

  [[gnu::noinline]] static void seam(const Band& band, Index top, Streams& streams) {
    const Finder finder(band.sheet.src_rows, band.sheet.rows);
#pragma GCC unroll 1
    for (Index next = band.left; next < band.right; next += B::kSide) {
      const Index first = lesser(next, band.right - B::kSide);
      for_each_line(finder, band.src + first * Width, band.sheet.src_rows + top,
                    [&](int i, Line line) REAXIS_INLINED {
                      prefetch_line(streams.feed.base + streams.feed.next[i]);
                      if (first + i < next) return;
                      std::byte* const to = join<Width>(band, first + i, streams.carries, line);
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
  [[gnu::noinline]] static void ragged_edge(const Band& band, Index left, Index top, Index bottom,
                                            Feed& feed) {
    const Finder finder(band.sheet.src_rows, band.sheet.rows);
    const Index first = band.right - B::kSide;
    for (Index row = top; row < bottom; row += kLineBytes / Width) {
      for_each_line(finder, band.src + first * Width, band.sheet.src_rows + row,
                    [&](int i, const Line& line) REAXIS_INLINED {
                      prefetch_line(feed.base + feed.next[i]);
                      if (first + i < left) return;
                      stream_line(band.dst + row * Width + band.sheet.out_rows[first + i], line);
                    });
      skip(feed, B::kSide);
    }
  }
};

template <int Width>
StreamingKernel<StreamedSheet> choose(Index columns) {
  return columns >= Block<Width, Vector>::kSide ? stream_sheet<Width, PromptWriter<Width>>
                                                : nullptr;
}

}  // namespace

StreamingKernel<StreamedSheet> prompt_kernel(Index width, Index columns) {
  return width == 4 ? choose<4>(columns) : width == 8 ? choose<8>(columns) : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA

#pragma once

#include "cpu/kernels/line.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp)

/// At most about `band` rows, in whole stacks, and so that all bands are about as high.
REAXIS_INLINE Index even_band(Index rows, Index band, Index stack) {
  return ((rows <= band ? rows - 1 : (rows - 1) / ((rows - 1) / band + 1)) / stack + 1) * stack;
}

/// A byte of each of some rows, for a kernel to prefetch among its loads.
struct Wanted {
  std::uintptr_t src;
  const Index* src_rows;

  REAXIS_INLINE void fetch(Index row) const { prefetch<3>(src + src_rows[row]); }
  REAXIS_INLINE void fetch_all(Index rows) const {
#pragma GCC unroll 4
    for (Index row = 0; row < rows; ++row) fetch(row);
  }
};

/// Runs through a block's source in front of its producer, and in the same order: strips of a few
/// columns, then bands of rows, then items. It leads by `Hints::lookahead` bytes, and so ends in
/// the next block.
class Lookahead {
 public:
  REAXIS_INLINE Lookahead(const Block& block, Index strip, Index band)
      : block_(block), strip_(strip), band_(band), src_(address_of(block.src)) {
    if (block.hints.lookahead == 0) return;
    const Index strips = (block.columns - 1) / strip + 1;
    const Index bands = (block.rows - 1) / band + 1;
    const Index bytes = lesser(band, block.rows) * lesser(strip, block.columns) * block.cell_bytes;
    const Index skipped =
        lesser((block.hints.lookahead - 1) / bytes, block.item_count * bands * strips - 1);
    left_ = skipped % strips * strip;
    top_ = skipped / strips % bands * band;
    item_ = skipped / strips / bands;
    locate();
  }

  REAXIS_INLINE explicit operator bool() const { return block_.hints.lookahead != 0; }

  /// The producer begins a strip.
  REAXIS_INLINE void step() {
    if ((left_ += strip_) >= block_.columns) {
      left_ = 0;
      if ((top_ += band_) >= block_.rows) {
        top_ = 0;
        if (++item_ == block_.item_count) {
          item_ = 0;
          src_ = block_.next_src - block_.items->src;
        }
      }
    }
    locate();
  }

  /// The producer will read `count` rows, from this one of its band. Prefetches all but the last
  /// line of each, which is returned.
  REAXIS_INLINE Wanted rows(Index row, Index count) const {
    const Index* const src_rows = block_.src_rows + lesser(top_ + row, block_.rows - count);
    for (std::uintptr_t at = first_; at < last_; at += kLineBytes) {
      Wanted{at, src_rows}.fetch_all(count);
    }
    return {last_, src_rows};
  }

 private:
  REAXIS_INLINE void locate() {
    const std::uintptr_t at = src_ + block_.items[item_].src + left_ * block_.column_step;
    // If the strip before ended here, it has fetched the first line.
    first_ = at == last_ + 1 ? last_ + kLineBytes : at;
    last_ = at + lesser(strip_, block_.columns - left_) * block_.cell_bytes - 1;
  }

  const Block& block_;
  Index strip_;
  Index band_;
  std::uintptr_t src_;
  Index item_ = 0;
  Index top_ = 0;
  Index left_ = 0;
  /// The strip's bytes in a row whose offset is 0.
  std::uintptr_t first_ = 0;
  std::uintptr_t last_ = 0;
};

}  // namespace
}  // namespace reaxis::cpu::REAXIS_ISA

#include "cpu/run/box.hpp"

#include <bit>
#include <cstring>

#include "core/integer.hpp"
#include "cpu/planner/costs.hpp"
#include "cpu/run/patches.hpp"

namespace reaxis::cpu {
namespace {

// The most rows or columns of a block, and the most matrices in it.
constexpr Index kMaxSide = 256;
constexpr Index kMaxItems = 32;
// A side this long has few ragged edges, and further axes would only lengthen its table.
constexpr Index kLongSideBytes = 512;
// A smaller matrix does not repay a call of its own.
constexpr Index kMinBlockBytes = 2048;

// Finding a patch takes about this long, and so does preparing it. It moves at most so many bytes
// in a cycle, and a smaller box is not even looked at.
constexpr Index kPatchSetUpCycles = 700;
constexpr Index kPatchedBytesPerCycle = 12;
constexpr Index kMinPatchedBytes = 2048;
// A smaller box is moved before hints could repay working them out.
constexpr Index kMinHintedBytes = 16384;

// Axes that one table spells out, fastest first. Only `step` positions of the last are in it.
struct Chain {
  const Axis* axes[std::bit_width(std::uint64_t{kMaxSide})];
  int size = 0;
  Index inner = 1;
  Index step = 1;
  Index extent = 1;

  [[nodiscard]] Index count() const { return inner * step; }
  [[nodiscard]] const Axis& last() const { return *axes[size - 1]; }
  [[nodiscard]] bool is_open(Index most) const { return step == extent && 2 * count() <= most; }

  void add(const Axis& axis, Index most) {
    axes[size++] = &axis;
    inner = count();
    step = extent = axis.extent;
    if (inner * extent > most) step = std::bit_floor(static_cast<std::uint64_t>(most / inner));
  }

  template <class Entry, class Shift>
  void spell_out(Entry* table, Shift shift) const {
    table[0] = {};
    Index filled = 1;
    for (int place = 0; place < size; ++place) {
      const Axis axis = *axes[place];
      const Index total = filled * (place + 1 == size ? step : axis.extent);
      if (filled == 1) {
        for (Index i = 1; i < total; ++i) table[i] = shift(Entry{}, axis, i);
      } else {
#pragma GCC unroll 1
        for (Index i = filled; i < total; ++i) table[i] = shift(table[i - filled], axis, 1);
      }
      filled = total;
    }
  }
};

// A box as a producer sees it. See `Block`.
class Matrices {
 public:
  [[gnu::always_inline]] Matrices(std::span<const Axis> axes, Index width)
      : cell(width), axes_(axes.data()) {
    auto rank = static_cast<int>(axes.size());
    if (rank > 0 && axes.back().src_stride == width && axes.back().dst_stride == width) {
      cell *= axes[--rank].extent;
    }
    if (rank == 0) return;
    // Every extent is at least 2, so there are fewer than 64 axes.
    free_ = (std::uint64_t{1} << rank) - 1;
    rows.add(take(rank - 1), kMaxSide);
    if (free_ != 0) columns.add(take(nearest(source_distance)), kMaxSide);
    if (free_ != 0) grow_sides(rank - 2);
    while (free_ != 0 && items.is_open(kMaxItems) &&
           cell * rows.count() * columns.count() * items.count() < kMinBlockBytes) {
      items.add(take_nearest(), kMaxItems);
    }
  }

  [[nodiscard]] bool is_one_small_block() const {
    return free_ == 0 && cell * rows.inner * rows.extent * columns.inner * columns.extent *
                                 items.inner * items.extent <
                             kMinPatchedBytes;
  }
  [[nodiscard]] bool has_axes_left() const { return free_ != 0; }
  const Axis& take_nearest() {
    return take(nearest([](const Axis& axis) {
      return std::min<std::uint64_t>(source_distance(axis), axis.dst_stride - 1);
    }));
  }

  [[nodiscard]] Index row_step() const { return rows.axes[0]->dst_stride; }
  [[nodiscard]] Index column_step() const {
    return columns.size == 0 ? 0 : columns.axes[0]->src_stride;
  }
  [[nodiscard]] Method method() const {
    return row_step() == cell && column_step() == cell && has_squares(cell) ? Method::squares
                                                                            : Method::cells;
  }

  [[nodiscard]] Index even_step() const {
    return columns.size > 0 && columns.axes[0]->extent * cell >= kLineBytes
               ? columns.axes[0]->dst_stride
               : 0;
  }
  [[nodiscard]] bool is_wide(Index bytes) const {
    return cpu::is_wide(bytes, rows.count(), columns.count() * cell) &&
           method() == Method::squares && caches().likes_write_bursts;
  }
  [[nodiscard]] Offsets pitches() const {
    return {rows.axes[0]->src_stride, columns.size == 0 ? 0 : columns.axes[0]->dst_stride};
  }

  [[nodiscard]] Index cycles(Index bytes, const Kernels& kernels) const {
    return bytes / (cell * rows.count() * columns.count()) *
               matrix_cycles(cell, rows.count(), columns.count(), method(), kernels) +
           bytes / (is_wide(bytes) ? kPrefetchedWaitBytes : kWaitBytes);
  }

  Index cell;
  Chain rows;
  Chain columns;
  Chain items;

 private:
  // An axis along which the source stands still is the farthest.
  static std::uint64_t source_distance(const Axis& axis) { return magnitude(axis.src_stride) - 1; }

  const Axis& take(int place) {
    free_ &= ~(std::uint64_t{1} << place);
    return axes_[place];
  }

  template <class Distance>
  [[nodiscard]] int nearest(Distance distance) const {
    int best = std::countr_zero(free_);
    for (std::uint64_t left = free_; (left &= left - 1) != 0;) {
      const int place = std::countr_zero(left);
      if (distance(axes_[place]) <= distance(axes_[best])) best = place;
    }
    return best;
  }

  // The shorter side takes the axis that continues it.
  void grow_sides(int next_row) {
    const auto can_grow = [&](const Chain& side) {
      return side.is_open(kMaxSide) && side.count() * cell < kLongSideBytes;
    };
    while (free_ != 0) {
      const bool row = can_grow(rows) && next_row >= 0 && (free_ >> next_row & 1U) != 0 &&
                       axes_[next_row].dst_stride == row_step() * rows.count();
      const int next_column = nearest(source_distance);
      const bool column =
          can_grow(columns) && axes_[next_column].src_stride == column_step() * columns.count();
      if (row && (!column || rows.count() <= columns.count())) {
        rows.add(take(next_row--), kMaxSide);
      } else if (column) {
        columns.add(take(next_column), kMaxSide);
      } else {
        return;
      }
    }
  }

  const Axis* axes_;
  std::uint64_t free_ = 0;
};

// Steps along an axis. If that is the last of a chain, `count` is the chain's size in the block.
struct BlockLoop {
  const Axis* axis;
  Index step;
  Index inner;
  Index* count;
};

void run_blocks(const BlockLoop* loop, const BlockLoop* innermost, Block& block,
                Producer producer) {
  const auto [axis, step, inner, count] = *loop;
  const std::byte* const src = block.src;
  std::byte* const out = block.out;
  for (Index at = 0; at < axis->extent; at += step) {
    block.src = src + at * axis->src_stride;
    block.out = out + at * axis->dst_stride;
    if (count != nullptr) *count = inner * std::min(step, axis->extent - at);
    loop == innermost ? producer(block, nullptr) : run_blocks(loop - 1, innermost, block, producer);
  }
}

Index bytes_in(std::span<const Axis> axes, Index width) {
  for (const Axis& axis : axes) width *= axis.extent;
  return width;
}

[[gnu::noinline]] bool try_patches(std::span<const Axis> axes, Index width, const std::byte* src,
                                   std::byte* dst, const Kernels& kernels, Index cycles_to_beat) {
  const std::optional<PatchShape> shape = find_patch(axes, width);
  const auto limit =
      static_cast<Index>(patch_margin(caches()) * static_cast<float>(cycles_to_beat));
  if (!shape || shape->cycles + kPatchSetUpCycles >= limit) return false;
  const Patches patches(*shape, axes);
  patches.run({0, patches.tile_count()}, src, dst, kernels);
  return true;
}

}  // namespace

void copy_box(std::span<const Axis> axes, Index width, const std::byte* src, std::byte* dst,
              const Kernels& kernels) {
  Matrices box(axes, width);
  if (box.rows.size == 0) {
    std::memcpy(dst, src, box.cell);
    return;
  }
  Hints hints;
  Index even_step = 0;
  if (kernels.patches != nullptr && !box.is_one_small_block()) {
    const Index bytes = bytes_in(axes, width);
    if (bytes >= kMinHintedBytes && caches().likes_write_bursts) {
      hints = hints_in_cache(box.is_wide(bytes), box.pitches(), box.cell);
      even_step = box.even_step();
    }
    const Index cycles = box.cycles(bytes, kernels);
    if (cycles > 2 * kPatchSetUpCycles + bytes / kPatchedBytesPerCycle &&
        try_patches(axes, width, src, dst, kernels, cycles)) {
      return;
    }
  }
  Index src_rows[kMaxSide];
  Index out_columns[kMaxSide];
  Offsets items[kMaxItems];
  box.rows.spell_out(src_rows,
                     [](Index at, const Axis& axis, Index i) { return at + i * axis.src_stride; });
  box.columns.spell_out(
      out_columns, [](Index at, const Axis& axis, Index i) { return at + i * axis.dst_stride; });
  box.items.spell_out(items, [](Offsets at, const Axis& axis, Index i) {
    return Offsets{at.src + i * axis.src_stride, at.out + i * axis.dst_stride};
  });
  Block block{src,
              dst,
              items,
              box.items.count(),
              src_rows,
              box.rows.count(),
              out_columns,
              box.columns.count(),
              box.cell,
              box.row_step(),
              box.column_step(),
              even_step,
              nullptr,
              hints};
  const Producer producer = box.method() == Method::squares ? kernels.squares : kernels.cells[0];

  BlockLoop loops[kMaxRank];
  BlockLoop* end = loops;
  const auto finish = [&](const Chain& chain, Index& count) {
    if (chain.step < chain.extent) *end++ = {&chain.last(), chain.step, chain.inner, &count};
  };
  finish(box.items, block.item_count);
  finish(box.rows, block.rows);
  finish(box.columns, block.columns);
  while (box.has_axes_left()) *end++ = {&box.take_nearest(), 1, 1, nullptr};
  end == loops ? producer(block, nullptr) : run_blocks(end - 1, loops, block, producer);
}

BoxCost box_cost(std::span<const Axis> axes, Index width, const Kernels& kernels) {
  const Matrices box(axes, width);
  const Index bytes = bytes_in(axes, width);
  if (box.rows.size == 0) return {bytes / kWaitBytes, false};
  return {box.cycles(bytes, kernels),
          box.method() == Method::squares && is_crowded(box.pitches(), box.cell)};
}

}  // namespace reaxis::cpu

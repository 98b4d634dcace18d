#include "inplace/phases.hpp"

#include <algorithm>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"

namespace reaxis::inplace {

Permutation Permutation::of(const Move& move, Index width) {
  Move simplified = simplify(move);
  Axes& axes = simplified.axes;
  Permutation permutation;
  permutation.width = width;
  if (!axes.empty() && axes.back().src_stride == width) {
    permutation.width *= axes.back().extent;
    axes.pop_back();
  }
  const bool batched = !axes.empty() && axes[0].src_stride == axes[0].dst_stride;
  if (batched) permutation.batch = axes[0].extent;
  for (int i = batched ? 1 : 0; i < axes.size(); ++i) permutation.axes.push_back(axes[i]);
  return permutation;
}

Permutation Permutation::transposition(Index batch, Index rows, Index columns, Index width) {
  const Index bytes = rows * columns * width;
  return of({.axes = {{batch, bytes, bytes},
                      {columns, width, rows * width},
                      {rows, columns * width, width}}},
            width);
}

Index Phases::scratch_bytes() const {
  Index most = 0;
  for (const auto& phase : phases_) most = std::max(most, phase->scratch_bytes());
  return most;
}

void Phases::run(std::byte* data, std::byte* scratch) const {
  for (const auto& phase : phases_) phase->run(data, scratch);
}

Mover::Mover(const Axes& axes, Index width, int threads)
    : plan_({{Move{.axes = axes}}, DType::opaque(width), DType::opaque(width)},
            {.threads = threads, .streaming = false}) {}

Index Mover::workspace_bytes() const { return round_up(plan_.workspace_bytes(), kLineBytes); }

void Mover::run(const std::byte* src, std::byte* dst, std::byte* workspace) const {
  plan_.run(src, dst, {.workspace = {workspace, static_cast<std::size_t>(workspace_bytes())}});
}

}  // namespace reaxis::inplace

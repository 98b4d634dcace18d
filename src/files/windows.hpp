// Which bytes of a file a slab needs, and where they lie in its buffer.
#pragma once

#include <utility>
#include <vector>

#include "pipeline/slabs.hpp"

namespace reaxis::files {

using pipeline::Moves;

enum class Side { source, destination };

/// A count and a stride.
using Repeat = std::pair<Index, Index>;

/// Equal runs of a file at regular strides, which lie back to back in a buffer. All in bytes.
struct Window {
  Range first_run;
  std::vector<Repeat> repeats;  // fastest first
  Index buffer_offset = 0;
  /// Whether it holds destination bits that its moves do not write, and so has to be read first.
  bool has_gaps = false;
  /// The indices of the moves that use it.
  std::vector<std::size_t> moves;

  [[nodiscard]] Index run_count() const;
  [[nodiscard]] Index bytes() const { return run_count() * first_run.size(); }
  [[nodiscard]] Index run_begin(Index run) const;
};

/// One side of a slab.
struct Windows {
  std::vector<Window> list;
  /// Axes with a stride of at least this repeat the runs; the others lie within a run.
  Index outer_stride = 0;
  Index buffer_bytes = 0;

  [[nodiscard]] bool has_gaps() const;
  [[nodiscard]] Index run_count() const;
  [[nodiscard]] Index bytes() const;
};

/// The cheapest windows for one side of a slab, if starting a run costs as much as `run_cost`
/// bytes.
[[nodiscard]] Windows choose_windows(const Moves& slab, Side side, DType dtype, Index run_cost);

/// Makes that side of the moves address the buffer instead of the file.
void address_buffer(Moves& slab, Side side, DType dtype, const Windows& windows);

}  // namespace reaxis::files

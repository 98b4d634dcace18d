#include "files/chunked_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "ops/kind.hpp"
#include "runtime/threads.hpp"

namespace reaxis::files {
namespace {

// Two slabs on each side, and as much for the copies that their libraries make.
constexpr Index kSlabsInBudget = 8;
// The temporary file's side makes none.
constexpr Index kSlabsInBudgetOfTwoPasses = 6;
// Larger slabs only delay the first write, once they hold enough chunks for all cores.
constexpr Index kAmpleChunkedSlab = Index{16} << 20;
// What a slab of one pass should share with a slab of the other, since that is read in one call.
constexpr Index kAmpleBlock = Index{256} << 10;

Dims slab_between(const ChunkedSide& from, const ChunkedSide& to, const Dims& shape,
                  const Dims& grain, Index max_elements) {
  const TensorDesc src(shape, strides_in_order(shape, from.order, 1), {});
  const TensorDesc dst(shape, strides_in_order(shape, to.order, 1), {});
  return slab_shape(ops::move_between(src, dst), grain, max_elements);
}

}  // namespace

Grid::Grid(const Box& whole, const Dims& cell, const Dims& order)
    : whole_(whole), cell_(cell), order_(order) {}

Index Grid::cells_along(Index axis) const {
  const Index begin = whole_.corner[axis];
  return ceil_div(begin + whole_.extents[axis], cell_[axis]) - begin / cell_[axis];
}

Index Grid::count() const {
  Index boxes = 1;
  for (const Index axis : order_) boxes *= cells_along(axis);
  return boxes;
}

Box Grid::operator[](Index number) const {
  Dims position = whole_.corner;
  for (int i = order_.size() - 1; i >= 0; --i) {
    const Index axis = order_[i];
    position[axis] += number % cells_along(axis) * cell_[axis];
    number /= cells_along(axis);
  }
  return around(position);
}

Box Grid::around(const Dims& position) const {
  Box box = whole_;
  for (const Index axis : order_) {
    const Index begin = round_down(position[axis], cell_[axis]);
    const Index end = std::min(begin + cell_[axis], whole_.corner[axis] + whole_.extents[axis]);
    box.corner[axis] = std::max(begin, whole_.corner[axis]);
    box.extents[axis] = end - box.corner[axis];
  }
  return box;
}

Index Grid::elements_before(const Box& box) const {
  Index before = 0;
  Index within = element_count(whole_.extents);
  for (const Index axis : order_) {
    within /= whole_.extents[axis];
    before += (box.corner[axis] - whole_.corner[axis]) * within;
    within *= box.extents[axis];
  }
  return before;
}

ChunkedSide::ChunkedSide(const StoredArray& stored, const Dims& own_axes)
    : array(stored), axes(own_axes), grain(own_axes), strides(own_axes), order(own_axes) {
  const int rank = array.shape.size();
  for (const Dims* listed : {&array.chunks, &array.strides}) {
    if (!listed->empty() && listed->size() != rank) {
      refuse("chunks or strides ", *listed, " do not go with shape ", array.shape);
    }
  }
  const bool is_dense = array.access || array.strides.empty();
  const Dims own = is_dense ? dense_strides(array.shape, array.dtype) : array.strides;
  for (int i = 0; i < rank; ++i) {
    const Index chunk = array.chunks.empty() ? 1 : array.chunks[i];
    if (chunk < 1) refuse("chunks ", array.chunks, " must be positive");
    grain[axes[i]] = std::min(chunk, array.shape[i]);
    strides[axes[i]] = own[i];
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return magnitude(strides[a]) > magnitude(strides[b]); });
}

Dims strides_in_order(const Dims& extents, const Dims& order, Index width) {
  Dims strides = extents;
  for (int i = order.size() - 1; i >= 0; --i) {
    strides[order[i]] = width;
    width *= extents[order[i]];
  }
  return strides;
}

Index run_bytes(const Dims& extents, const Dims& shape, const Dims& order, Index width) {
  for (int i = order.size() - 1; i >= 0; --i) {
    width *= extents[order[i]];
    if (extents[order[i]] < shape[order[i]]) break;
  }
  return width;
}

ChunkedPlan plan_chunked(const ChunkedSide& src, const ChunkedSide& dst,
                         const FileOptions& options) {
  const Dims& shape = src.array.shape;
  const Index width = std::max(src.array.dtype.width(), dst.array.dtype.width());
  // A library holds a chunk whole, even where it reaches beyond the array.
  const Index chunk = std::max(element_count(src.array.chunks), element_count(dst.array.chunks));
  if (chunk > options.memory / kMinChunksInMemory / width) {
    refuse("memory must hold ", kMinChunksInMemory, " chunks of ", chunk, " elements of ", width,
           " bytes, but is ", options.memory);
  }
  const Index most = options.memory / kSlabsInBudget / width;
  ChunkedPlan plan{.overlaps = options.ping_pong && chunk <= most,
                   .file_memory = std::max(options.memory / kSlabsInBudget, kMinFileMemory)};

  Dims both = shape;
  for (int i = 0; i < shape.size(); ++i) {
    const Index factor = src.grain[i] / std::gcd(src.grain[i], dst.grain[i]);
    if (factor <= shape[i] / dst.grain[i]) both[i] = factor * dst.grain[i];
  }
  const auto has_short_runs = [&](const ChunkedSide& side) {
    const Index run = run_bytes(plan.read, shape, side.order, side.array.dtype.width());
    const bool is_scattered = side.array.chunks.empty() && plan.read != shape;
    return is_scattered && run < options.min_run_bytes && options.min_run_bytes < most * width;
  };
  const bool has_runs = src.array.chunks.empty() || dst.array.chunks.empty();
  const Index ample = has_runs ? most : std::min(most, kAmpleChunkedSlab / width);
  plan.read = plan.written = slab_between(src, dst, shape, both, ample);
  if (element_count(both) <= std::max(most, chunk) && !has_short_runs(src) &&
      !has_short_runs(dst)) {
    return plan;
  }

  const double bytes = static_cast<double>(element_count(shape)) * static_cast<double>(width);
  const auto for_blocks = static_cast<Index>(std::sqrt(bytes * kAmpleBlock));
  const Index for_codecs = chunk * width * resolve_threads(options.threads);
  const Index room = options.memory / (plan.overlaps ? kSlabsInBudgetOfTwoPasses : kSlabsInBudget);
  const Index slab = std::min(room, std::max({for_blocks, for_codecs, kAmpleChunkedSlab})) / width;
  plan.read = slab_between(src, src, shape, src.grain, slab);
  plan.written = slab_between(dst, dst, shape, dst.grain, slab);
  plan.passes = 2;
  return plan;
}

}  // namespace reaxis::files

#include "mpi/staging.hpp"

#include <algorithm>
#include <cstdint>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "mpi/channel.hpp"
#include "mpi/tensors.hpp"
#include "mpi/tiles.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::mpi {
namespace {

// A remote run can cost a system call or a packet, so local ones get no more than a few lines.
constexpr Index kLocalRunBytes = 128;

Index budget_of(const TransferOptions& options) {
  if (options.workspace.empty()) return options.scratch_bytes;
  if (reinterpret_cast<std::uintptr_t>(options.workspace.data()) % kTileRowAlignment != 0) {
    refuse("the workspace must start on a multiple of ", kTileRowAlignment, " bytes");
  }
  return std::ssize(options.workspace);
}

// MPI walks the remote side, and is fast only along contiguous runs. With the axes in the remote
// side's order, any transposition falls to the plan on the local side.
void follow_remote_order(Staging& staging, DType dtype) {
  const Move move = simplify(
      box_copy(staging.shape, staging.local_strides, staging.remote_strides, dtype).moves[0]);
  staging.local_offset += move.src_offset;
  staging.remote_offset += move.dst_offset;
  staging.shape = staging.local_strides = staging.remote_strides = {};
  for (const Axis& axis : move.axes) {
    staging.shape.push_back(axis.extent);
    staging.local_strides.push_back(axis.src_stride);
    staging.remote_strides.push_back(axis.dst_stride);
  }
}

// A row is the last axis. If nobody looks at the tile, it also takes in the axes that continue it
// in remote memory: padding each pixel of an image would only break up the runs.
void set_tile(Staging& staging, const Dims& tile, Index width, bool is_seen) {
  staging.tile = staging.tile_strides = tile;
  Index size = width;
  bool in_row = true;
  for (int axis = tile.size() - 1; axis >= 0; --axis) {
    const bool continues = !is_seen && staging.remote_strides[axis] == size;
    in_row &= axis == tile.size() - 1 || continues;
    staging.tile_strides[axis] = in_row ? size : round_up(size, kTileRowAlignment);
    size = staging.tile_strides[axis] * tile[axis];
  }
  staging.tile_bytes = round_up(size, kTileRowAlignment);
}

Dims callers_tile(const Dims& shape, const Dims& extents, Index width) {
  if (extents.size() > shape.size() ||
      std::any_of(extents.begin(), extents.end(), [](Index extent) { return extent < 1; })) {
    refuse("tile is ", extents, ", but it takes at most ", shape.size(), " positive extents");
  }
  Dims tile = Dims::filled(shape.size(), 1);
  for (int i = 0, axis = shape.size() - extents.size(); i < extents.size(); ++i, ++axis) {
    tile[axis] = std::min(extents[i], shape[axis]);
  }
  if (element_count(tile) * width > kMaxMessageBytes) {
    refuse("tile is ", extents, ", which is over the limit of 2^30 bytes");
  }
  return tile;
}

void fit_tile(Staging& staging, Index width, Index room, bool is_seen) {
  const Dims& shape = staging.shape;
  // Padding is known only once the shape is, so shrink by what it cost until the tile fits.
  for (Index payload = room;;) {
    Dims tile = leading_tile(shape, reversed_axes(shape.size()), width, payload);
    if (!has_long_runs(tile, shape, staging.local_strides, width)) {
      tile = balanced_tile(shape, staging.local_strides, dense_strides(shape, DType::opaque(width)),
                           width, payload, kLocalRunBytes);
    }
    set_tile(staging, tile, width, is_seen);
    const Index bytes = element_count(tile) * width;
    if (staging.tile_bytes <= room || bytes == width) return;
    payload = bytes * room / staging.tile_bytes;
  }
}

}  // namespace

Staging plan_staging(const TensorDesc& local, const RemoteView& remote,
                     const TransferOptions& options, Index buffers) {
  Staging staging;
  staging.shape = local.shape;
  staging.local_strides = local.strides;
  staging.remote_strides = remote.strides;
  staging.remote_offset = remote.offset;
  const bool is_seen = static_cast<bool>(options.on_tile);
  if (!is_seen && !options.tile) follow_remote_order(staging, local.dtype);

  const Index width = local.dtype.width();
  const Index budget = budget_of(options);
  const Index room =
      round_down(std::clamp(budget / buffers, Index{0}, kMaxMessageBytes), kTileRowAlignment);
  if (options.tile) {
    set_tile(staging, callers_tile(staging.shape, *options.tile, width), width, is_seen);
  } else {
    fit_tile(staging, width, room, is_seen);
  }
  if (staging.tile_bytes > room) {
    refuse("scratch_bytes is ", budget, ", but tiles of shape ", staging.tile, " need ", buffers,
           " x ", staging.tile_bytes, " bytes, and one may not pass 2^30");
  }
  staging.staged =
      is_seen || options.add ||
      !same_layout(staging.tile, staging.local_strides, dense_strides(staging.tile, local.dtype));
  return staging;
}

}  // namespace reaxis::mpi

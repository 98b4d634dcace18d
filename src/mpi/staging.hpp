// How a put or a get is cut into tiles. Pure arithmetic.
#pragma once

#include "reaxis/mpi/transfer.hpp"

namespace reaxis::mpi {

/// The two sides of a transfer, with their axes in the order that tiles are laid out and visited.
struct Staging {
  Dims shape;
  Dims local_strides;
  Dims remote_strides;
  Index local_offset = 0;
  Index remote_offset = 0;
  Dims tile;
  Dims tile_strides;
  /// One tile with its padding: a multiple of `kTileRowAlignment`.
  Index tile_bytes = 0;
  /// False if each tile is contiguous in local memory, and can travel from or to its place.
  bool staged = true;
};

/// For views that are not empty. The budget is divided among `buffers` tiles.
Staging plan_staging(const TensorDesc& local, const RemoteView& remote,
                     const TransferOptions& options, Index buffers);

}  // namespace reaxis::mpi

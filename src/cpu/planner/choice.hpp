#pragma once

#include <string>
#include <vector>

#include "cpu/isa.hpp"
#include "reaxis/plan.hpp"
#include "runtime/machine.hpp"

namespace reaxis::cpu {

/// One simplified move of whole bytes, and what limits the ways to run it.
struct Job {
  Move move;
  Index src_width;
  Index dst_width;
  /// Whether it has a cast or arithmetic.
  bool converting = false;
  /// For 4-bit elements: an axis of two rows, which exchange halves of their bytes.
  int pair_axis = -1;
  Index max_tile_bytes = 0;
};

/// The producer: see `Kernels`.
enum class Method : std::uint8_t { cells, squares, shuffles };

/// All that is decided about a job. Every choice gives the same bits.
struct Choice {
  Method method = Method::cells;
  /// For shuffles: see `ShufflePattern`.
  Index window = kLaneBytes;
  /// Stores bypass the cache, where the destination's runs are long enough.
  bool streaming = false;
  /// Blocks go through a buffer. Casts, padding and some alignments require that.
  bool buffered = false;
  /// The memory queue prefetches the next tile.
  bool prefetching = false;
  /// For cores that like write bursts: the queue prefetches into the first-level cache, and not the
  /// second, and blocks get their `even_step`.
  bool bursts = false;
  Hints hints;
  /// Tiles follow each other in the source's order, rather than the destination's.
  bool source_order = false;
  /// The contiguous bytes that a tile should have on each side.
  Index src_run = 0;
  Index dst_run = 0;

  friend bool operator==(const Choice&, const Choice&) = default;
};

/// What a choice depends on besides the job.
struct Setting {
  const Isa* isa;
  Caches caches;
  PlanOptions options;
  /// Read and written by the whole problem. `TiledMoves` counts them.
  Index bytes = 0;
};

/// What wins on some processors or shapes. Each is a bit of a variant, and they are tried in this
/// order.
enum class Change : std::uint8_t {
  writer,  // with ordinary stores: patches in place of tiles, or the reverse
  stores,
  producer,
  longer_destination,
  shorter_runs,
  longer_source,
  prefetch,
  order
};
inline constexpr int kChanges = 8;

/// The estimate, which is variant 0, with the variant's changes where they apply.
Choice choose(const Job& job, const Setting& setting, unsigned variant);

/// Whether a job that patches can do, at this fraction of the cost of a matrix, is left to them.
bool prefers_patches(const Job& job, const Setting& setting, unsigned variant, double cost);

/// The name that a move's shape has among the strategies, whichever way it is run.
Strategy strategy_of(const Job& job);

}  // namespace reaxis::cpu

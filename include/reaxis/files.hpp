// Problems carried out from one file to another, within a memory budget. See docs/files.md.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "reaxis/move.hpp"

namespace reaxis {

inline constexpr Index kDefaultFileMemory = Index{512} << 20;
inline constexpr Index kMinFileMemory = Index{16} << 10;

/// A seekable file that the caller has opened. Its position is neither used nor changed.
struct OpenFile {
  int descriptor = -1;
  /// What error messages call it.
  std::string name = "the file";
  /// If not empty, these bytes stand in for a file: a slab that another library reads or writes.
  /// It must be the only source, or the only destination, and apart from the other side.
  std::span<std::byte> memory{};
};

/// A problem whose offsets count from these bytes of two files.
struct FileJob {
  Problem problem;
  Index src_offset = 0;
  Index dst_offset = 0;
  /// Which two, where there are several.
  std::size_t src_file = 0;
  std::size_t dst_file = 0;
  /// Whether it may be cut into slabs together with the job before it. Parts of a split or a join
  /// that interleave in a file then pass over that file once, rather than once each.
  bool with_previous = false;
};

struct FileOptions {
  /// The bytes that all buffers together may take.
  Index memory = kDefaultFileMemory;
  /// At most this many threads permute, beside those that write; 0 means `num_threads()`.
  int threads = 0;
  /// A job takes two passes if one would read or write fewer bytes than this at a time, on average.
  Index min_run_bytes = Index{8} << 10;
  /// Where a job of two passes keeps its nameless temporary file. Empty means TMPDIR, or /tmp.
  std::string temp_dir{};
  /// Whether one buffer is written while the next is read and permuted.
  bool ping_pong = true;
  /// Whether finished parts go to the device, and leave the page cache, during the run. That leaves
  /// `fsync` little to do.
  bool write_behind = true;
  /// Called on the caller's thread at least every 0.1 s in which the files respond, with the bytes
  /// written and to be written over all passes. To cancel, throw; the exception comes through.
  std::function<void(Index done, Index total)> progress{};
};

/// The traffic of a run, the temporary file's included.
struct FileStats {
  Index bytes_read = 0;
  Index bytes_written = 0;
  /// How many contiguous ranges those bytes came in.
  Index reads = 0;
  Index writes = 0;
  /// The most that any job took.
  int passes = 1;
  Index buffer_bytes = 0;
  /// For each job, how many values its cast could not hold: those that became infinite or, in an
  /// integer type, were clipped or NaN, and integers that a float rounded. Jobs that interleave in
  /// the destination share their counts.
  std::vector<Index> overflows{};
};

/// Carries out the jobs in order, on one pipeline. `dst` must be open for reading and writing. It
/// grows as needed, and bytes that no move writes keep their values. The two may be one file if the
/// ranges read and written are apart. After an error, the ranges to be written are undefined.
REAXIS_API FileStats execute(std::span<const FileJob> jobs, const OpenFile& src,
                             const OpenFile& dst, const FileOptions& options = {});

/// The same, between the files that each job names.
REAXIS_API FileStats execute(std::span<const FileJob> jobs, std::span<const OpenFile> sources,
                             std::span<const OpenFile> destinations,
                             const FileOptions& options = {});

inline FileStats execute(const Problem& problem, const OpenFile& src, const OpenFile& dst,
                         const FileOptions& options = {}) {
  const FileJob job{problem};
  return execute({&job, 1}, src, dst, options);
}

/// Shared, since a library that fails may leave work behind that still uses it.
using Slab = std::shared_ptr<std::byte>;

/// An array that lies in a file, or that another library reads or writes in chunks.
struct StoredArray {
  Dims shape;
  DType dtype;

  OpenFile file{};
  Index offset = 0;
  /// In bytes; empty for C order.
  Dims strides{};

  /// If set, this takes the file's place. It fills `slab` with a box of the array in C order, or
  /// stores the box from there. It is called for one box at a time, on another thread.
  std::function<void(const Dims& corner, const Dims& extents, const Slab& slab)> access{};
  /// Boxes are made of whole chunks, and each chunk is in one box. Empty means single elements.
  Dims chunks{};
};

/// A slab on each side, and the copies that a codec makes of one.
inline constexpr Index kMinChunksInMemory = 4;

/// Permutes and casts an array a slab at a time. If the budget holds no slab of whole chunks of
/// both sides, that takes two passes. Elements must be whole bytes.
REAXIS_API FileStats permute(const StoredArray& src, const StoredArray& dst, const Dims& axes,
                             const FileOptions& options = {});

/// The shape of the slabs that `move` is best cut into. Along each axis it is a multiple of
/// `grain`, or the whole extent. It holds at most `max_elements`, unless one grain is more, and its
/// runs are about as long on both sides. The source's grow beyond `ample_source_run` elements only
/// if the destination's cannot.
[[nodiscard]] REAXIS_API Dims
slab_shape(const Move& move, const Dims& grain, Index max_elements,
           Index ample_source_run = std::numeric_limits<Index>::max());

}  // namespace reaxis

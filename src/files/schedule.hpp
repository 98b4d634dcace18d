// Jobs turned into passes. Nothing here touches a file.
#pragma once

#include <span>
#include <vector>

#include "files/pieces.hpp"
#include "reaxis/files.hpp"

namespace reaxis::files {

enum class Route { direct, to_temporary, from_temporary };

struct Pass {
  Pieces pieces;
  Route route;
  /// Its position among the jobs.
  std::size_t job = 0;
};

/// What some passes will take.
struct Totals {
  FileStats traffic;
  Index pieces = 0;
  /// The largest of the pieces' sides.
  Index source_buffer = 0;
  Index destination_buffer = 0;
};

struct Schedule {
  std::vector<Pass> passes;
  Totals totals;
  Range read;
  Range written;
  Index temporary_bytes = 0;
};

/// Checks the jobs, and chooses one pass or two for each. `poll` is called often, and may throw.
[[nodiscard]] Schedule make_schedule(std::span<const FileJob> jobs, Index capacity,
                                     Index min_run_bytes, FunctionRef<void()> poll);

}  // namespace reaxis::files

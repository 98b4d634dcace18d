// Jobs turned into passes. Nothing here touches a file.
#pragma once

#include <span>
#include <vector>

#include "files/address_space.hpp"
#include "files/pieces.hpp"
#include "reaxis/files.hpp"

namespace reaxis::files {

enum class Route { direct, to_temporary, from_temporary };

struct Pass {
  Pieces pieces;
  Route route;
  /// The positions of the jobs that it is made of.
  std::vector<std::size_t> jobs{};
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
  AddressSpace sources;
  AddressSpace destinations;
  /// The addresses that each job writes within.
  std::vector<Range> written;
  Index temporary_bytes = 0;
  InMemory in_memory;
};

/// Checks the jobs, and chooses one pass or two for each. `poll` is called often, and may throw.
[[nodiscard]] Schedule make_schedule(std::span<const FileJob> jobs, Index capacity,
                                     Index min_run_bytes, FunctionRef<void()> poll,
                                     InMemory in_memory = {});

}  // namespace reaxis::files

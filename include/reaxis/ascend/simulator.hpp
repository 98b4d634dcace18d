// Runs AscendC kernels that only move data, and checks their synchronisation. See docs/ascendc.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/dims.hpp"

namespace reaxis::ascend {

/// The scalar pipe, and those that it issues to: loads, vector work and stores.
enum class Pipe : std::uint8_t { S, MTE2, V, MTE3 };

[[nodiscard]] REAXIS_API const char* to_string(Pipe pipe);

/// Where a kernel makes a call.
struct SourceLine {
  const char* file = "";
  int line = 0;

  /// As a default argument, the caller's.
  [[nodiscard]] static constexpr SourceLine current(const char* file = __builtin_FILE(),
                                                    int line = __builtin_LINE()) {
    return {file, line};
  }
  friend bool operator==(SourceLine a, SourceLine b) {
    return a.line == b.line && std::string_view(a.file) == b.file;
  }
};

/// "kernel.cpp:12"
[[nodiscard]] REAXIS_API std::string to_string(SourceLine where);

/// A range of global memory that a kernel may read, and unless it is constant, write.
struct GlobalRange {
  GlobalRange(const void* first, detail::AnyInteger size) : data(first), bytes(size) {}
  GlobalRange(void* first, detail::AnyInteger size) : data(first), bytes(size), writable(true) {}

  const void* data;
  Index bytes;
  bool writable = false;
};

struct LaunchOptions {
  /// What `TILING_KEY_IS` compares with.
  std::uint64_t tiling_key = 0;
  /// In place of the size of the chip's unified buffer: 64 bytes to 2 MiB.
  std::optional<Index> ub_bytes{};
  /// One of `Profile::waits`, which then orders nothing. If no finding follows, it was needless.
  std::optional<SourceLine> dropped_wait{};
};

/// A mistake: a fixed name for programs, and a sentence that begins with the line of the call.
struct Finding {
  std::string name;
  std::string text;
  SourceLine where{};
};

/// Calls that follow each other on one pipe with no wait between, such as the load of one tile.
struct Stage {
  Pipe pipe = Pipe::S;
  /// How many stages must run before it, one after the other.
  Index step = 0;
};

/// What a launch did. It holds no times.
struct Profile {
  /// Of global memory.
  Index read_bytes = 0;
  Index written_bytes = 0;
  /// Each contiguous run of global memory takes one for every 32 bytes, or part of them.
  Index bursts = 0;
  /// The bytes read and written, over those of the bursts.
  double burst_efficiency = 0;
  /// The stages of MTE2, and those of them that no wait keeps from running beside a store.
  Index loads = 0;
  Index overlapped_loads = 0;
  /// The first of each name at each line.
  std::vector<Finding> findings{};
  /// The lines at which a pipe waited.
  std::vector<SourceLine> waits{};
  /// Those of core 0, in the order of the program.
  std::vector<Stage> stages{};
};

/// Calls `kernel` once for each core, in turn, on this thread. A call with wrong parameters or
/// bounds is reported and left out, and a core that would hang on a queue is stopped.
[[nodiscard]] REAXIS_API Profile launch(std::string_view chip, Index cores,
                                        const std::vector<GlobalRange>& memory,
                                        const std::function<void()>& kernel,
                                        const LaunchOptions& options = {});

}  // namespace reaxis::ascend

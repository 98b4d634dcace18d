// The call that is being simulated, and what is found wrong with it.
#pragma once

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "reaxis/ascend/instructions.hpp"

namespace reaxis::ascend::simulator {

// The names of findings.
inline constexpr const char* kUnordered = "unordered";
inline constexpr const char* kQueueMisuse = "queue_misuse";
inline constexpr const char* kFlagMisuse = "flag_misuse";
inline constexpr const char* kUndefinedBytes = "undefined_bytes";
inline constexpr const char* kOutOfBounds = "out_of_bounds";
inline constexpr const char* kWrittenTwice = "written_twice";
inline constexpr const char* kMisaligned = "misaligned";
inline constexpr const char* kBadParameter = "bad_parameter";
inline constexpr const char* kBufferOverflow = "buffer_overflow";
inline constexpr const char* kUnavailable = "unavailable";
inline constexpr const char* kModeLeftOn = "mode_left_on";

/// Ends a core's kernel, where a chip would hang or trap.
struct Halt {};

class Report {
 public:
  Profile profile;
  Index core = 0;
  Call call{"", {}};

  /// The parts continue a sentence whose subject is the call.
  template <class... Parts>
  void add(const char* name, const Parts&... parts) {
    if (is_new(name)) record(name, concat(parts...));
  }

  /// Adds a finding unless `holds`, and returns that.
  template <class... Parts>
  bool require(bool holds, const char* name, const Parts&... parts) {
    if (!holds) [[unlikely]] {
      add(name, parts...);
    }
    return holds;
  }

  template <class... Parts>
  void require_or_halt(bool holds, const char* name, const Parts&... parts) {
    if (!require(holds, name, parts...)) throw Halt{};
  }

  bool require_within(const char* parameter, Index value, Index most) {
    return require(value >= 0 && value <= most, kBadParameter, "has ", parameter, ' ', value,
                   ", which is not from 0 to ", most);
  }

 private:
  [[nodiscard]] bool is_new(const char* name) const {
    return std::none_of(profile.findings.begin(), profile.findings.end(), [&](const Finding& old) {
      return old.where == call.where && old.name == name;
    });
  }
  void record(const char* name, const std::string& text) {
    profile.findings.push_back(
        {name, concat(call.where, ": on core ", core, ", ", call.name, ' ', text), call.where});
  }
};

}  // namespace reaxis::ascend::simulator

// What the fuzz targets share: how they read an input, and how they fail.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <optional>
#include <string_view>

#include "reaxis/reaxis.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace reaxis::fuzz {

/// A text up to the first zero byte, and then bytes that make choices. Once they run out, every
/// choice is the first.
class Input {
 public:
  Input(const std::uint8_t* data, std::size_t size)
      : rest_(reinterpret_cast<const char*>(data), size), text_(rest_.substr(0, rest_.find('\0'))) {
    rest_.remove_prefix(std::min(size, text_.size() + 1));
  }

  [[nodiscard]] std::string_view text() const { return text_; }

  /// From `low` to `high`, both included.
  Index between(Index low, Index high) {
    Index value = 0;
    for (Index range = high - low; range > 0 && !rest_.empty(); range >>= 8) {
      value = value << 8 | static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
    }
    return low + value % (high - low + 1);
  }

  bool one_in(Index n) { return between(1, n) == n; }

  Index pick(std::initializer_list<Index> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A number that tries the checks: negative, zero, or near a power of two.
  Index extreme() {
    if (one_in(8)) return std::numeric_limits<Index>::max() - between(0, 16);
    const Index power = Index{1} << between(0, 62);
    return (one_in(8) ? -power : power) + between(-1, 1);
  }

  Dims order(int rank) {
    Dims axes = reversed_axes(rank);
    for (int i = rank - 1; i > 0; --i) std::swap(axes[i], axes[between(0, i)]);
    return axes;
  }

 private:
  std::string_view rest_;
  std::string_view text_;
};

template <class... Details>
void require(bool holds, const char* claim, const Details&... details) {
  if (holds) return;
  std::cerr << "this does not hold: " << claim << '\n';
  ((std::cerr << details << '\n'), ...);
  std::abort();
}

/// The call's result, or nothing if it is refused with one line of plain text.
template <class Call>
auto unless_refused(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    require(std::all_of(message.begin(), message.end(), [](unsigned char c) { return c >= ' '; }),
            "a message has no control characters", message);
    return std::nullopt;
  }
}

}  // namespace reaxis::fuzz

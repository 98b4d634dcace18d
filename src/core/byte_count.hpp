#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "core/checks.hpp"
#include "core/text.hpp"

namespace reaxis {

/// A size as people type it, below 2^60: 4096, 256M, 1.5G or "512 MiB". Units are powers of 1024.
inline std::optional<Index> parse_byte_count(std::string_view text) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  long double number = 0;
  if (!is_digit(static_cast<char>((stream >> std::ws).peek())) || !(stream >> number)) return {};
  std::string unit;
  std::string rest;
  if (stream >> unit >> rest) return {};
  for (char& c : unit) c = to_upper(c);
  if (unit.ends_with('B')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('I')) unit.pop_back();
  for (const std::string_view known : {"", "K", "M", "G", "T"}) {
    if (unit == known && number < kMaxOffset) return static_cast<Index>(number);
    number *= 1024;
  }
  return {};
}

}  // namespace reaxis

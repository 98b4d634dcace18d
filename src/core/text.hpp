// Users' names and patterns, as ASCII. <cctype> depends on the locale.
#pragma once

#include <string>
#include <string_view>

namespace reaxis {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr char to_upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

std::string to_upper(std::string_view text);

/// A user's text for a message: in quotes, with control characters escaped, and cut if it is long.
std::string quote(std::string_view text);

/// How many insertions, deletions and substitutions turn one text into the other.
int edit_distance(std::string_view a, std::string_view b);

}  // namespace reaxis

#include "core/text.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace reaxis {
namespace {

// Any real pattern fits, and a message stays a few lines long.
constexpr std::size_t kMaxQuotedBytes = 200;

}  // namespace

std::string to_upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = to_upper(c);
  return upper;
}

std::string quote(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  unsigned previous = 0;
  for (const char c : text.substr(0, kMaxQuotedBytes)) {
    const unsigned byte = static_cast<unsigned char>(c);
    // Terminals also obey U+0080 to U+009F, which UTF-8 writes as C2 and that byte.
    const bool wide_control = previous == 0xC2 && byte >= 0x80 && byte < 0xA0;
    if (wide_control) quoted.pop_back();
    if (wide_control || byte < 0x20 || byte == 0x7F) {
      quoted += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    } else {
      quoted += c;
    }
    previous = byte;
  }
  return quoted + (text.size() > kMaxQuotedBytes ? "'..." : "'");
}

int edit_distance(std::string_view a, std::string_view b) {
  std::vector<int> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    int diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const int best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace reaxis

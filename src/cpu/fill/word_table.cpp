#include "cpu/fill/word_table.hpp"

#include <limits>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cpu/fill/row_tables.hpp"

namespace reaxis::cpu {

std::optional<WordTable> WordTable::of(const std::vector<Index>& elements, Index width,
                                       Index word) {
  // Each line of the source serves several runs, so it has to stay in the cache from one to the
  // next.
  if (width < kLineBytes / 2 && rows_alias(elements, std::ssize(elements))) return std::nullopt;
  WordTable table(word);
  for (const Index element : elements) {
    if (magnitude(element) + width > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
    for (Index at = 0; at < width; at += word) {
      table.sources_.push_back(static_cast<std::int32_t>(element + at));
    }
  }
  table.sources_.resize(table.sources_.size() + kLineBytes / word);
  return table;
}

std::string WordTable::describe() const { return concat("gathers of ", word_, "-byte words"); }

}  // namespace reaxis::cpu

#include "layout/pattern.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "core/per_thread.hpp"
#include "core/text.hpp"

namespace reaxis::layout {
namespace {

// Room for a long name on each of the most axes that a tensor can have, on both sides.
constexpr std::size_t kMaxPatternBytes = 4096;
// More than a program spells out; one that generates patterns must not grow the cache for ever.
constexpr std::size_t kRememberedPatterns = 1024;

constexpr std::string_view kArrow = "->";
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kSeparators = " \t\r\n()";

// Any character beyond ASCII counts as a letter, unless it is a control character.
bool is_name(std::string_view word) {
  const auto fits = [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || static_cast<unsigned char>(c) >= 0x80;
  };
  return std::all_of(word.begin(), word.end(), fits) && !is_digit(word.front()) &&
         word.front() != '_' && word.back() != '_' && quote(word).find('\\') == std::string::npos;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Pattern parse() {
    if (text_.size() > kMaxPatternBytes) {
      reject("it has ", text_.size(), " bytes, and the limit is ", kMaxPatternBytes);
    }
    const std::size_t arrow = text_.find(kArrow);
    if (arrow == std::string_view::npos || arrow != text_.rfind(kArrow)) {
      reject("it needs exactly one '->'");
    }
    pattern_.left = read_side(text_.substr(0, arrow));
    on_right_.emplace(pattern_.names.size(), false);
    pattern_.right = read_side(text_.substr(arrow + kArrow.size()));
    for (std::size_t name = 0; name < pattern_.names.size(); ++name) {
      if (!(*on_right_)[name]) reject("axis ", quote(pattern_.names[name]), " is only on the left");
    }
    return std::move(pattern_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    refuse("pattern ", quote(text_), ": ", parts...);
  }

  std::vector<Pattern::Group> read_side(std::string_view rest) {
    std::vector<Pattern::Group> groups;
    bool open = false;
    while (!rest.empty()) {
      const std::string_view word =
          rest.substr(0, std::max<std::size_t>(rest.find_first_of(kSeparators), 1));
      rest.remove_prefix(word.size());
      if (word == "(") {
        if (open) reject("parentheses cannot be nested");
        groups.push_back({{}, open = true});
      } else if (word == ")") {
        if (!open) reject("a ')' has no '('");
        open = false;
      } else if (kSpaces.find(word[0]) == std::string_view::npos) {
        if (!open) groups.emplace_back();
        if (word != "1") groups.back().names.push_back(read_name(word, open));
      }
    }
    if (open) reject("a '(' is not closed");
    return groups;
  }

  int read_name(std::string_view word, bool in_parentheses) {
    if (std::all_of(word.begin(), word.end(), is_digit)) {
      reject("axis ", quote(word), " needs a name, since only 1 may be written as a number");
    }
    if (word != kEllipsis && !is_name(word)) {
      reject(quote(word),
             " is not a name: use letters, digits and inner underscores, and begin "
             "with a letter");
    }
    const int known = pattern_.find(word);
    if (on_right_) {
      if (known < 0) reject("axis ", quote(word), " is only on the right");
      if ((*on_right_)[known]) reject("axis ", quote(word), " is repeated on the right");
      (*on_right_)[known] = true;
      return known;
    }
    if (known >= 0) reject("axis ", quote(word), " is repeated on the left");
    const int added = static_cast<int>(pattern_.names.size());
    if (word == kEllipsis) {
      if (in_parentheses) reject("'...' cannot be in parentheses on the left");
      pattern_.ellipsis = added;
    }
    pattern_.names.emplace_back(word);
    return added;
  }

  std::string_view text_;
  Pattern pattern_;
  // Once the left side is read: which names the right side has used.
  std::optional<std::vector<bool>> on_right_;
};

}  // namespace

int Pattern::find(std::string_view name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

std::string Pattern::spell(const Group& group) const {
  std::string text;
  for (const int name : group.names) text += (text.empty() ? "" : " ") + names[name];
  if (group.parenthesised) return "(" + text + ")";
  return text.empty() ? "1" : text;
}

const Pattern& parse_pattern(std::string_view text) {
  auto& remembered = per_thread<std::map<std::string, Pattern, std::less<>>>();
  const auto found = remembered.find(text);
  if (found != remembered.end()) return found->second;
  Pattern pattern = Parser(text).parse();
  if (remembered.size() == kRememberedPatterns) remembered.clear();
  return remembered.emplace(text, std::move(pattern)).first->second;
}

}  // namespace reaxis::layout

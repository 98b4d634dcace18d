#include "layout/pattern.hpp"

#include <algorithm>
#include <array>
#include <charconv>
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

// Empty unless the word is a positive number that fits.
std::optional<Index> as_extent(std::string_view word) {
  Index number = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, number);
  return error == std::errc{} && end == last && number > 0 ? std::optional(number) : std::nullopt;
}

class Parser {
 public:
  Parser(std::string_view text, bool repeats) : text_(text), repeats_(repeats) {
    if (text_.size() > kMaxPatternBytes) {
      reject("it has ", text_.size(), " bytes, and the limit is ", kMaxPatternBytes);
    }
  }

  [[nodiscard]] std::vector<std::string_view> parse_packing() const {
    std::vector<std::string_view> words;
    for (std::size_t at = 0; (at = text_.find_first_not_of(kSpaces, at)) != text_.npos;) {
      const std::string_view word = text_.substr(at, text_.find_first_of(kSpaces, at) - at);
      if (word != "*") check_name(word);
      if (std::ranges::count(words, word) > 0) reject(quote(word), " is repeated");
      words.push_back(word);
      at += word.size();
    }
    if (std::ranges::count(words, "*") == 0) reject("it needs a '*'");
    return words;
  }

  Pattern parse() {
    const std::size_t arrow = text_.find(kArrow);
    if (arrow == std::string_view::npos || arrow != text_.rfind(kArrow)) {
      reject("it needs exactly one '->'");
    }
    pattern_.left = read_side(text_.substr(0, arrow));
    pattern_.names_on_left = static_cast<int>(pattern_.names.size());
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

  void check_name(std::string_view word) const {
    if (is_name(word)) return;
    reject(quote(word),
           " is not a name: use letters, digits and inner underscores, and begin with a letter");
  }

  int add_on_right(std::string_view word) {
    pattern_.names.emplace_back(word);
    on_right_->push_back(true);
    return static_cast<int>(pattern_.names.size()) - 1;
  }

  int read_name(std::string_view word, bool in_parentheses) {
    const bool may_be_new = repeats_ && on_right_ && word != kEllipsis;
    if (std::all_of(word.begin(), word.end(), is_digit)) {
      if (!may_be_new) {
        reject("axis ", quote(word), " needs a name, since only 1 may be written as a number",
               repeats_ ? " on the left" : "");
      }
      if (!as_extent(word)) reject(quote(word), " is not a positive number of 64 bits");
      return add_on_right(word);
    }
    if (word != kEllipsis) check_name(word);
    const int known = pattern_.find(word);
    if (on_right_) {
      if (known < 0 && may_be_new) return add_on_right(word);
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
  bool repeats_;
  Pattern pattern_;
  // Once the left side is read: which names the right side has used.
  std::optional<std::vector<bool>> on_right_;
};

}  // namespace

int Pattern::find(std::string_view name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

std::optional<Index> Pattern::number(int name) const { return as_extent(names[name]); }

std::string Pattern::spell(const Group& group) const {
  std::string text;
  for (const int name : group.names) text += (text.empty() ? "" : " ") + names[name];
  if (group.parenthesised) return "(" + text + ")";
  return text.empty() ? "1" : text;
}

const Pattern& parse_pattern(std::string_view text, bool repeats) {
  using Patterns = std::map<std::string, Pattern, std::less<>>;
  Patterns& remembered = per_thread<std::array<Patterns, 2>>()[repeats ? 1 : 0];
  const auto found = remembered.find(text);
  if (found != remembered.end()) return found->second;
  Pattern pattern = Parser(text, repeats).parse();
  if (remembered.size() == kRememberedPatterns) remembered.clear();
  return remembered.emplace(text, std::move(pattern)).first->second;
}

std::vector<std::string_view> parse_packing(std::string_view text) {
  return Parser(text, false).parse_packing();
}

}  // namespace reaxis::layout

#include "ops/pattern_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <numeric>
#include <optional>

#include "core/fail.hpp"
#include "core/per_thread.hpp"
#include "core/text.hpp"
#include "reaxis/rearrange.hpp"

namespace reaxis::ops {
namespace {

// Room for a long name on each of the most axes that a tensor can have, on both sides.
constexpr std::size_t kMaxPatternBytes = 4096;
// More than a program spells out; one that generates patterns must not grow the cache for ever.
constexpr std::size_t kRememberedPatterns = 1024;

constexpr std::string_view kArrow = "->";
constexpr std::string_view kEllipsis = "...";
constexpr std::string_view kSeparators = " ()";

// The length of the space that `text` begins with, or 0. Patterns are pasted from pages and papers,
// so that is any of Unicode's spaces, or one of its invisible separators.
std::size_t space_at(std::string_view text) {
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  if (static_cast<unsigned char>(text[0]) < 0x80) return 0;
  const std::string_view three = text.substr(0, 3);
  if (three.size() == 3 && three >= "\u2000" && three <= "\u200B") return 3;
  for (const std::string_view space : {"\u0085", "\u00A0", "\u1680", "\u2028", "\u2029", "\u202F",
                                       "\u205F", "\u2060", "\u3000", "\uFEFF"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t space = space_at(text);
    plain += space == 0 ? text[0] : ' ';
    text.remove_prefix(std::max<std::size_t>(space, 1));
  }
  return plain;
}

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
  Parser(std::string_view text, bool repeats) : given_(text), repeats_(repeats) {
    if (text.size() > kMaxPatternBytes) {
      reject("it has ", text.size(), " bytes, and the limit is ", kMaxPatternBytes);
    }
    plain_ = with_plain_spaces(text);
    text_ = plain_;
  }

  [[nodiscard]] AroundStar parse_packing() const {
    std::vector<std::string_view> words;
    for (std::size_t at = 0; (at = text_.find_first_not_of(' ', at)) != text_.npos;) {
      const std::string_view word = text_.substr(at, text_.find(' ', at) - at);
      if (word != "*") check_name(word);
      if (std::ranges::count(words, word) > 0) reject(quote(word), " is repeated");
      words.push_back(word);
      at += word.size();
    }
    const auto star = std::ranges::find(words, "*");
    if (star == words.end()) reject("it needs a '*'");
    return {static_cast<int>(star - words.begin()), static_cast<int>(words.end() - star) - 1};
  }

  ParsedPattern parse() {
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
    if (std::ssize(pattern_.names) > kMaxPatternNames) {
      reject("it has ", pattern_.names.size(), " axes, and the limit is ", kMaxPatternNames);
    }
    pattern_.text = given_;
    return std::move(pattern_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    refuse("pattern ", quote(given_), ": ", parts...);
  }

  std::vector<ParsedPattern::Group> read_side(std::string_view rest) {
    std::vector<ParsedPattern::Group> groups;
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
      } else if (word != " ") {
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

  std::string_view given_;
  std::string plain_;
  std::string_view text_;
  bool repeats_;
  ParsedPattern pattern_;
  // Once the left side is read: which names the right side has used.
  std::optional<std::vector<bool>> on_right_;
};

// What `parse` makes of a text, from a table of this thread.
template <class Parsed, class Parse>
const Parsed& remembered(std::map<std::string, Parsed, std::less<>>& table, std::string_view text,
                         Parse parse) {
  const auto found = table.find(text);
  if (found != table.end()) return found->second;
  Parsed parsed = parse();
  if (table.size() == kRememberedPatterns) table.clear();
  return table.emplace(text, std::move(parsed)).first->second;
}

}  // namespace

int ParsedPattern::find(std::string_view name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? -1 : static_cast<int>(found - names.begin());
}

std::optional<Index> ParsedPattern::number(int name) const { return as_extent(names[name]); }

std::string ParsedPattern::spell(const Group& group) const {
  std::string words;
  for (const int name : group.names) words += (words.empty() ? "" : " ") + names[name];
  if (group.parenthesised) return "(" + words + ")";
  return words.empty() ? "1" : words;
}

std::shared_ptr<const ParsedPattern> parse_pattern(std::string_view text, bool repeats) {
  using Table = std::map<std::string, std::shared_ptr<const ParsedPattern>, std::less<>>;
  return remembered(per_thread<std::array<Table, 2>>()[repeats ? 1 : 0], text,
                    [&] { return std::make_shared<ParsedPattern>(Parser(text, repeats).parse()); });
}

AroundStar parse_packing(std::string_view text) {
  return remembered(per_thread<std::map<std::string, AroundStar, std::less<>>>(), text,
                    [&] { return Parser(text, false).parse_packing(); });
}

detail::Regrouping regrouping_of(const ParsedPattern& pattern, int rank) {
  if (!pattern.takes_rank(rank)) {
    refuse("pattern ", quote(pattern.text), " does not suit rank ", rank);
  }
  detail::Regrouping regrouping;
  std::vector<std::vector<int>> factors_of_name;
  for (int name = 0; name < std::ssize(pattern.names); ++name) {
    const bool is_ellipsis = name == pattern.ellipsis;
    std::vector<int>& own =
        factors_of_name.emplace_back(is_ellipsis ? rank - pattern.named_rank() : 1);
    std::iota(own.begin(), own.end(), static_cast<int>(regrouping.factors.size()));
    const std::optional<Index> number = pattern.number(name);
    regrouping.factors.insert(regrouping.factors.end(), own.size(),
                              {is_ellipsis || number ? "" : pattern.names[name], number});
  }
  const auto spell_out = [&](const std::vector<ParsedPattern::Group>& side) {
    detail::Regrouping::Groups groups;
    for (const ParsedPattern::Group& group : side) {
      const bool spread = pattern.is_ellipsis(group);
      if (!spread) groups.emplace_back();
      for (const int name : group.names) {
        for (const int factor : factors_of_name[name]) {
          (spread ? groups.emplace_back() : groups.back()).push_back(factor);
        }
      }
    }
    return groups;
  };
  regrouping.from = spell_out(pattern.left);
  regrouping.to = spell_out(pattern.right);
  return regrouping;
}

}  // namespace reaxis::ops

namespace reaxis {

PatternSides pattern_sides(std::string_view pattern, bool repeat) {
  const auto parsed = ops::parse_pattern(pattern, repeat);
  const auto names_of = [&](const std::vector<ops::ParsedPattern::Group>& side) {
    std::vector<std::vector<std::string>> axes;
    for (const auto& group : side) {
      axes.emplace_back();
      for (const int name : group.names) axes.back().push_back(parsed->names[name]);
    }
    return axes;
  };
  return {names_of(parsed->left), names_of(parsed->right)};
}

bool pattern_names(std::string_view pattern, std::string_view name, bool repeat) {
  return ops::parse_pattern(pattern, repeat)->find(name) >= 0;
}

std::string reversed_pattern(std::string_view pattern) {
  const auto parsed = ops::parse_pattern(pattern);
  std::string text;
  for (const auto& group : parsed->right) text += parsed->spell(group) + " ";
  text += "->";
  for (const auto& group : parsed->left) text += " " + parsed->spell(group);
  return text;
}

bool pattern_takes_rank(std::string_view pattern, int rank) {
  return ops::parse_pattern(pattern)->takes_rank(rank);
}

}  // namespace reaxis

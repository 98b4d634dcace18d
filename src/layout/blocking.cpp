#include "layout/blocking.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reaxis::detail {
namespace {

constexpr std::size_t kMaxTagLength = 64;
constexpr std::size_t kAbsent = std::string_view::npos;

// A tag takes its letters from one of these, which gives their natural order. Other letters make
// a layout only as capitals, which convert only among themselves: a misspelt name stays an error.
constexpr std::string_view kAlphabets[] = {"ncdhw", "ncl", "goidhw", "mk", "bnsd", "bsh", "tnd"};
// oneDNN's anonymous axes: a tag of rank r has the first r.
constexpr std::string_view kAnonymous = "abcdefghijkl";

// Until the letters are all known, `Factor::axis` holds the letter itself.
class TagReader {
 public:
  explicit TagReader(std::string_view text)
      : rest_(text),
        only_capitals_(std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; })) {}

  std::optional<Blocking> read() {
    if (!read_axes() || !read_blocks() || !order_letters()) return std::nullopt;
    spell();
    if (!result_.has_natural_order()) result_.tag = to_upper(result_.tag);
    for (Blocking::Factor& factor : result_.factors) {
      if (factor.axis == Blocking::kLeadingAxes) continue;
      factor.axis = static_cast<int>(result_.letters.find(static_cast<char>(factor.axis)));
    }
    return std::move(result_);
  }

 private:
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // 0 if there is none.
  char take_letter() {
    if (rest_.empty() || !is_letter(rest_[0])) return 0;
    const char letter = to_lower(rest_[0]);
    rest_.remove_prefix(1);
    return letter;
  }

  bool read_axes() {
    bool grouped = false;
    while (true) {
      const bool opens = !grouped && take("(");
      grouped |= opens;
      int axis = Blocking::kLeadingAxes;
      if (result_.factors.empty() && take("...")) {
        result_.has_leading_axes = true;
      } else {
        const char letter = take_letter();
        if (letter == 0) return !grouped && !result_.factors.empty();
        if (result_.letters.find(letter) != kAbsent) return false;
        result_.letters += letter;
        axis = static_cast<unsigned char>(letter);
      }
      result_.factors.push_back({axis, Blocking::kOuter, grouped, opens});
      if (grouped && take(")")) grouped = false;
    }
  }

  bool read_blocks() {
    while (!rest_.empty()) {
      Index block = take("*") ? Blocking::kC0 : 0;
      for (; block >= 0 && !rest_.empty() && is_digit(rest_[0]); rest_.remove_prefix(1)) {
        block = std::min(block * 10 + (rest_[0] - '0'), kMaxBlock + 1);
      }
      const char letter = take_letter();
      if (block == 0 || result_.letters.find(letter) == kAbsent) return false;
      if (block == Blocking::kC0 && !rest_.empty()) return false;
      if (block > kMaxBlock) refuse("a block of a layout is wider than the limit of ", kMaxBlock);
      result_.factors.push_back({letter, block, false, false});
    }
    // A group in a plain layout would hide the extents, as padding does.
    return !result_.is_plain() || std::none_of(result_.factors.begin(), result_.factors.end(),
                                               [](const auto& factor) { return factor.grouped; });
  }

  bool order_by(std::string_view alphabet) {
    std::string ordered;
    for (const char letter : alphabet) {
      if (result_.letters.find(letter) != kAbsent) ordered += letter;
    }
    if (ordered.size() != result_.letters.size()) return false;
    result_.letters = ordered;
    result_.alphabet = alphabet;
    return true;
  }

  bool order_letters() {
    for (const std::string_view alphabet : kAlphabets) {
      if (order_by(alphabet)) return true;
    }
    if (order_by(kAnonymous.substr(0, result_.letters.size()))) return true;
    std::sort(result_.letters.begin(), result_.letters.end());
    return only_capitals_;
  }

  void spell() {
    std::string& tag = result_.tag;
    bool grouped = false;
    for (const Blocking::Factor& factor : result_.factors) {
      if (grouped && (!factor.grouped || factor.opens_group)) tag += ')';
      if (factor.opens_group) tag += '(';
      grouped = factor.grouped;
      const char letter = static_cast<char>(factor.axis);
      if (factor.axis == Blocking::kLeadingAxes) {
        tag += "...";
      } else if (factor.block == Blocking::kOuter) {
        tag += letter;
      } else {
        char& outer = tag[to_upper(tag).find(to_upper(letter))];
        outer = to_upper(outer);
        tag += (factor.block == Blocking::kC0 ? "*" : std::to_string(factor.block)) + letter;
      }
    }
  }

  std::string_view rest_;
  bool only_capitals_;
  Blocking result_;
};

}  // namespace

std::optional<Blocking> Blocking::parse(std::string_view text) {
  return text.size() > kMaxTagLength ? std::nullopt : TagReader(text).read();
}

}  // namespace reaxis::detail

#include "cpu/planner/shuffle_pattern.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

constexpr Index kPadding = std::numeric_limits<Index>::max();

// Where a unit of output comes from, and where the stretch of the source that holds it ends. A
// stretch has no gap that could hide a page, so a load may lie anywhere in it.
struct Source {
  Index at;
  Index stretch_end;
};

// One period of a tiling's rows, in units that no window cuts.
class Period {
 public:
  Period(const Tiling& tiling, Index width)
      : tiling_(tiling), unit_(std::gcd(width, tiling.window)), stretch_{0, width} {
    const Places apart = find_stretch();
    Index units = width / unit_;
    for (const int place : tiling.rows) units *= count_of(place);
    sources_.reserve(units);
    for (Index at = 0; at < width; at += unit_) sources_.push_back({at, stretch_.end});
    for (const int place : tiling.rows) repeat(place, contains(apart, place));
  }

  [[nodiscard]] Index bytes() const { return std::ssize(sources_) * unit_; }
  [[nodiscard]] Range stretch() const { return stretch_; }

  // Covers the window of output from `first` on with as few loads as can be, but stops past `most`.
  void cover(Index first, Index most, std::vector<Term>& terms) const {
    const Index window = tiling_.window;
    const Source* const sources = sources_.data() + first / unit_;
    std::uint64_t left = 0;
    for (Index i = 0; i * unit_ < window; ++i) {
      left |= std::uint64_t{sources[i].at != kPadding} << i;
    }
    for (Index count = 0; left != 0 && count <= most; ++count) {
      const Source* lowest = sources + std::countr_zero(left);
      for (std::uint64_t bits = left; bits != 0; bits &= bits - 1) {
        const Source* const source = sources + std::countr_zero(bits);
        if (source->at < lowest->at) lowest = source;
      }
      Term& term =
          terms.emplace_back(idle_term(std::min(lowest->at, lowest->stretch_end - window)));
      for (std::uint64_t bits = left; bits != 0; bits &= bits - 1) {
        const int i = std::countr_zero(bits);
        const Index pick = sources[i].at - term.src;
        if (pick + unit_ > window) continue;
        std::iota(term.picks + i * unit_, term.picks + (i + 1) * unit_, pick);
        left &= ~(std::uint64_t{1} << i);
      }
      if (window == kLaneBytes) std::copy_n(term.picks, kLaneBytes, term.picks + kLaneBytes);
    }
  }

  static Term idle_term(Index src) {
    Term term{{}, src};
    std::ranges::fill(term.picks, Term::kNoByte);
    return term;
  }

 private:
  [[nodiscard]] Index count_of(int place) const {
    return place == tiling_.rows.back() ? tiling_.period : tiling_.move.axes[place].extent;
  }

  // Returns the axes that lead from one stretch to another.
  Places find_stretch() {
    const Axes& axes = tiling_.move.axes;
    Places nearest_first = tiling_.rows;
    std::ranges::sort(nearest_first, {},
                      [&](int place) { return magnitude(axes[place].src_stride); });
    Places apart;
    for (const int place : nearest_first) {
      const Index stride = axes[place].src_stride;
      if (magnitude(stride) >= stretch_.size() + kLineBytes) {
        apart.push_back(place);
      } else {
        const Index count = std::min(count_of(place), axes[place].valid());
        (stride < 0 ? stretch_.begin : stretch_.end) += (count - 1) * stride;
      }
    }
    return apart;
  }

  void repeat(int place, bool is_apart) {
    const Axis& axis = tiling_.move.axes[place];
    const Index inner = std::ssize(sources_);
    for (Index i = 1; i < count_of(place); ++i) {
      const Index shift = i * axis.src_stride;
      for (Index j = 0; j < inner; ++j) {
        const Source source = sources_[j];
        const bool padded = i >= axis.valid() || source.at == kPadding;
        sources_.push_back(
            {padded ? kPadding : source.at + shift, source.stretch_end + (is_apart ? shift : 0)});
      }
    }
  }

  const Tiling& tiling_;
  Index unit_;
  Range stretch_;
  std::vector<Source> sources_;
};

}  // namespace

Terms find_terms(const Tiling& tiling, Index width, Index most) {
  const auto is_empty = [&](int place) { return tiling.move.axes[place].valid() == 0; };
  if (tiling.period == 0 || std::ranges::any_of(tiling.rows, is_empty)) return {};
  const Period period(tiling, width);
  const Index window = tiling.window;
  if (period.stretch().size() < window) return {};

  Terms terms;
  std::vector<Term> found;
  std::vector<Index> ends;
  for (Index at = 0; at < period.bytes(); at += window) {
    const Index before = std::ssize(found);
    period.cover(std::min(at, period.bytes() - window), most, found);
    terms.per_window = std::max(terms.per_window, std::ssize(found) - before);
    if (terms.per_window > most) return {};
    ends.push_back(std::ssize(found));
  }
  terms.list.reserve(ends.size() * terms.per_window);
  for (Index begin = 0; const Index end : ends) {
    for (Index i = 0; i < terms.per_window; ++i) {
      terms.list.push_back(begin + i < end ? found[begin + i]
                                           : Period::idle_term(period.stretch().begin));
      terms.shares_loads &= terms.list.back().src == terms.list[i].src;
    }
    begin = end;
  }
  return terms;
}

}  // namespace reaxis::cpu

#include "cpu/planner/pattern.hpp"

#include <algorithm>
#include <limits>

#include "core/integer.hpp"

namespace reaxis::cpu {
namespace {

// Sorts after every source.
constexpr Index kPadding = std::numeric_limits<Index>::max();

// For each byte of a period's output: its source, or `kPadding`.
std::vector<Index> sources_of(const Tiling& tiling, Index width) {
  std::vector<Index> sources;
  for (Index byte = 0; byte < width; ++byte) sources.push_back(byte);
  for (const int place : tiling.rows) {
    const Axis& axis = tiling.move.axes[place];
    const Index inner = std::ssize(sources);
    const Index count = place == tiling.rows.back() ? tiling.period : axis.extent;
    for (Index i = 1; i < count; ++i) {
      for (Index j = 0; j < inner; ++j) {
        const bool padded = i >= axis.valid() || sources[j] == kPadding;
        sources.push_back(padded ? kPadding : sources[j] + i * axis.src_stride);
      }
    }
  }
  return sources;
}

// Where loads may lie: stretches of the source whose gaps are too short to hide a page.
std::vector<Range> readable_stretches(const std::vector<Index>& sources, Index width) {
  std::vector<Index> elements;
  for (Index i = 0; i < std::ssize(sources); i += width) elements.push_back(sources[i]);
  std::ranges::sort(elements);
  std::vector<Range> stretches;
  for (const Index source : elements) {
    if (source == kPadding) break;
    if (stretches.empty() || source >= stretches.back().end + kLineBytes) {
      stretches.push_back({source, source});
    }
    stretches.back().end = source + width;
  }
  return stretches;
}

Term term_at(Index src) {
  Term term{{}, src};
  std::ranges::fill(term.picks, Term::kNoByte);
  return term;
}

// Covers the sources of one window with as few loads as can be, but stops past `most`.
std::vector<Term> cover_window(std::vector<Index> left, const std::vector<Range>& stretches,
                               Index most) {
  const Index window = std::ssize(left);
  std::vector<Term> terms;
  for (Index lowest = 0;
       std::ssize(terms) <= most && (lowest = std::ranges::min(left)) != kPadding;) {
    const auto stretch = std::partition_point(stretches.begin(), stretches.end(),
                                              [&](Range range) { return range.end <= lowest; });
    Term& term = terms.emplace_back(term_at(std::min(lowest, stretch->end - window)));
    for (int i = 0; i < window; ++i) {
      if (left[i] >= term.src + window) continue;
      term.picks[i] = term.picks[(window + i) % kLineBytes] = left[i] - term.src;
      left[i] = kPadding;
    }
  }
  return terms;
}

}  // namespace

Terms find_terms(const Tiling& tiling, Index width, Index most) {
  const auto is_empty = [&](int place) { return tiling.move.axes[place].valid() == 0; };
  if (tiling.period == 0 || std::ranges::any_of(tiling.rows, is_empty)) return {};
  const std::vector<Index> sources = sources_of(tiling, width);
  const std::vector<Range> stretches = readable_stretches(sources, width);
  const Index window = tiling.window;
  if (std::ranges::any_of(stretches, [=](Range range) { return range.size() < window; })) return {};

  Terms terms;
  std::vector<std::vector<Term>> windows;
  for (Index at = 0; at < std::ssize(sources); at += window) {
    const auto first = sources.begin() + std::min(at, std::ssize(sources) - window);
    windows.push_back(cover_window({first, first + window}, stretches, most));
    terms.per_window = std::max(terms.per_window, std::ssize(windows.back()));
    if (terms.per_window > most) return {};
  }
  for (std::vector<Term>& covered : windows) {
    covered.resize(terms.per_window, term_at(stretches[0].begin));
    terms.shares_loads &= std::ranges::equal(covered, windows[0], {}, &Term::src, &Term::src);
    terms.list.insert(terms.list.end(), covered.begin(), covered.end());
  }
  return terms;
}

}  // namespace reaxis::cpu

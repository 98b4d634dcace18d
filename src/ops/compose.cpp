// In the tensor between two problems a move is a comb: equal cells at a regular step, each of which
// is a finer comb. Two combs are intersected by taking the coarser one apart:
//
//   coarse  |#####   |#####   |#####   |#####   |#####   |#####   |
//   fine        |###  |###  |###  |###  |###  |###  |###  |###  |
//
// Away from the ends of the fine comb, the picture repeats with the least common multiple of the
// two steps. So only one period's cells are looked into, and one more axis steps over the periods.
#include "reaxis/compose.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "core/checks.hpp"
#include "core/integer.hpp"

namespace reaxis {
namespace {

// A step counts elements of the tensor in between; a stride is that of the move's other side.
struct Level {
  Index extent;
  Index step;
  Index stride;
};

struct Comb {
  Index position;
  Index offset;
  std::span<const Level> levels;  // coarsest first

  [[nodiscard]] Index step() const { return levels.empty() ? 0 : levels.front().step; }
  [[nodiscard]] Index length() const {
    Index length = 1;
    for (const Level& level : levels) length += (level.extent - 1) * level.step;
    return length;
  }
  [[nodiscard]] Comb cell(Index i) const {
    return {position + i * step(), offset + i * levels.front().stride, levels.subspan(1)};
  }
};

// A move whose source is the tensor in between, which owns the levels of its comb.
class Reader {
 public:
  Reader(const Move& move, Index width)
      : position_(move.src_offset / width), offset_(move.dst_offset) {
    for (const Axis& axis : move.axes) {
      if (axis.extent == 1) continue;
      if (axis.src_stride == 0) {
        repeats_.push_back(axis);
        continue;
      }
      Level level{axis.extent, axis.src_stride / width, axis.dst_stride};
      if (level.step < 0) {
        position_ += (level.extent - 1) * level.step;
        offset_ += (level.extent - 1) * level.stride;
        level = {level.extent, -level.step, -level.stride};
      }
      levels_.push_back(level);
    }
    std::sort(levels_.begin(), levels_.end(), [](Level a, Level b) { return a.step > b.step; });
    for (Comb rest = comb(); !rest.levels.empty(); rest = rest.cell(0)) {
      if (rest.step() < rest.cell(0).length()) {
        refuse("only boxes of a dense tensor can be composed, and not ", move);
      }
    }
  }

  [[nodiscard]] Comb comb() const { return {position_, offset_, levels_}; }
  // The axes along which it reads the same elements again.
  [[nodiscard]] const std::vector<Axis>& repeats() const { return repeats_; }

 private:
  Index position_;
  Index offset_;
  std::vector<Level> levels_;
  std::vector<Axis> repeats_;
};

class Intersection {
 public:
  std::vector<Move> moves;

  void add(const Comb& src, const Comb& dst) {
    if (src.position >= dst.position + dst.length()) return;
    if (dst.position >= src.position + src.length()) return;
    if (src.step() != 0 || dst.step() != 0) {
      return src.step() >= dst.step() ? take_apart(src, dst, true) : take_apart(dst, src, false);
    }
    if (std::ssize(moves) == kMaxComposedMoves) {
      fail(ErrorCode::unsupported, "the steps cut each other into more than ", kMaxComposedMoves,
           " boxes, which is the limit; take them one after another");
    }
    moves.push_back({src.offset, dst.offset, outer_});
  }

 private:
  void take_apart(const Comb& coarse, const Comb& fine, bool coarse_is_source) {
    const auto add_cell = [&](Index i) {
      coarse_is_source ? add(coarse.cell(i), fine) : add(fine, coarse.cell(i));
    };
    const Index step = coarse.step();
    const Index cell_length = coarse.cell(0).length();
    const auto first_cell_from = [&](Index position) {
      return std::clamp<Index>(-floor_div(coarse.position - position, step), 0,
                               coarse.levels.front().extent);
    };
    const Range touching{first_cell_from(fine.position - cell_length + 1),
                         first_cell_from(fine.position + fine.length())};
    // These cells cannot tell the fine comb from an endless one.
    Range inner{touching.end, touching.end};
    if (fine.step() != 0) {
      const Index begin = fine.position - fine.step() + fine.cell(0).length();
      const Index end = fine.position + fine.levels.front().extent * fine.step();
      inner.begin = std::clamp(first_cell_from(begin), touching.begin, touching.end);
      inner.end = std::clamp(first_cell_from(end - cell_length + 1), inner.begin, touching.end);
    }

    for (Index i = touching.begin; i < inner.begin; ++i) add_cell(i);
    const Index common = std::gcd(step, fine.step());
    const Index period = fine.step() / common;
    for (Index i = 0; i < std::min(period, inner.size()); ++i) {
      const Index periods = ceil_div(inner.size() - i, period);
      if (periods > 1) {
        Axis axis{periods, period * coarse.levels.front().stride,
                  step / common * fine.levels.front().stride};
        if (!coarse_is_source) std::swap(axis.src_stride, axis.dst_stride);
        outer_.push_back(axis);
      }
      add_cell(inner.begin + i);
      if (periods > 1) outer_.pop_back();
    }
    for (Index i = inner.end; i < touching.end; ++i) add_cell(i);
  }

  Axes outer_;
};

Problem without_padding(Problem problem) {
  check_problem(problem);
  for (Move& move : problem.moves) {
    for (Axis& axis : move.axes) axis = {axis.valid(), axis.src_stride, axis.dst_stride};
  }
  return simplify(problem);
}

std::vector<Reader> readers_of(const Problem& problem) {
  std::vector<Reader> readers;
  readers.reserve(problem.moves.size());
  for (const Move& move : problem.moves) readers.emplace_back(move, problem.src_dtype.width());
  return readers;
}

}  // namespace

Problem invert(const Problem& problem) {
  Problem back = without_padding(problem);
  std::swap(back.src_dtype, back.dst_dtype);
  std::swap(back.src_device, back.dst_device);
  for (Move& move : back.moves) {
    std::swap(move.src_offset, move.dst_offset);
    for (Axis& axis : move.axes) std::swap(axis.src_stride, axis.dst_stride);
  }
  return back;
}

Problem compose(const Problem& first, const Problem& second) {
  const std::vector<Reader> sources = readers_of(invert(first));
  const std::vector<Reader> destinations = readers_of(without_padding(second));
  Intersection both;
  for (const Reader& destination : destinations) {
    const std::size_t begin = both.moves.size();
    for (const Reader& source : sources) both.add(source.comb(), destination.comb());
    for (Move& move : std::span(both.moves).subspan(begin)) {
      for (const Axis& axis : destination.repeats()) move.axes.push_back(axis);
    }
  }
  return simplify(Problem{std::move(both.moves), first.src_dtype, second.dst_dtype,
                          first.src_device, second.dst_device});
}

}  // namespace reaxis

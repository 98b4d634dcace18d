#include "files/windows.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"

namespace reaxis::files {
namespace {

constexpr Index kNoOuterAxes = std::numeric_limits<Index>::max();

// One side of a move, in the units of its strides.
struct SideView {
  SideView(Side side, DType dtype)
      : is_source(side == Side::source),
        offset(is_source ? &Move::src_offset : &Move::dst_offset),
        stride(is_source ? &Axis::src_stride : &Axis::dst_stride),
        width(dtype.width()),
        per_byte(dtype.is_nibble() ? 2 : 1) {}

  [[nodiscard]] Index count(const Axis& axis) const {
    return is_source ? axis.valid() : axis.extent;
  }
  [[nodiscard]] Index step(const Axis& axis) const {
    return count(axis) > 1 ? magnitude(axis.*stride) : 0;
  }
  [[nodiscard]] bool touches(const Move& move) const {
    return std::all_of(move.axes.begin(), move.axes.end(),
                       [&](const Axis& axis) { return count(axis) > 0; });
  }
  /// The axes that repeat runs, fastest first.
  [[nodiscard]] std::vector<int> outer_axes(const Move& move, Index outer_stride) const {
    std::vector<int> outer;
    for (int i = 0; i < move.axes.size(); ++i) {
      if (step(move.axes[i]) >= outer_stride) outer.push_back(i);
    }
    std::sort(outer.begin(), outer.end(), [&](int a, int b) {
      return std::pair(step(move.axes[a]), a) < std::pair(step(move.axes[b]), b);
    });
    return outer;
  }

  bool is_source;
  Index Move::*offset;
  Index Axis::*stride;
  Index width;
  Index per_byte;
};

// None if runs would begin in alternate halves of a byte.
std::optional<Window> window_of(const Move& move, const SideView& side, Index outer_stride) {
  Range run{move.*side.offset, move.*side.offset + side.width};
  for (const Axis& axis : move.axes) {
    const Index reach = (side.count(axis) - 1) * axis.*side.stride;
    if (reach < 0) run.begin += reach;
    const bool outer = side.step(axis) >= outer_stride;
    if (outer ? reach < 0 : reach > 0) run.end += reach;
  }
  Window window;
  window.first_run = {floor_div(run.begin, side.per_byte), -floor_div(-run.end, side.per_byte)};
  for (const int i : side.outer_axes(move, outer_stride)) {
    const Index step = side.step(move.axes[i]);
    if (step % side.per_byte != 0) return std::nullopt;
    window.repeats.emplace_back(side.count(move.axes[i]), step / side.per_byte);
  }
  return window;
}

// Joins windows that repeat alike and are at most `gap` bytes apart.
std::vector<Window> joined(std::vector<Window> windows, Index gap) {
  std::sort(windows.begin(), windows.end(), [](const Window& a, const Window& b) {
    return std::tie(a.repeats, a.first_run.begin) < std::tie(b.repeats, b.first_run.begin);
  });
  std::vector<Window> result;
  for (Window& window : windows) {
    if (result.empty() || result.back().repeats != window.repeats ||
        window.first_run.begin > result.back().first_run.end + gap) {
      result.push_back(std::move(window));
      continue;
    }
    Window& last = result.back();
    last.first_run.end = std::max(last.first_run.end, window.first_run.end);
    last.moves.push_back(window.moves.front());
  }
  return result;
}

bool runs_are_apart(const Window& window) {
  Index reach = window.first_run.size();
  for (const auto& [count, stride] : window.repeats) {
    if (stride < reach) return false;
    reach += (count - 1) * stride;
  }
  return true;
}

std::optional<Windows> windows_for(const Moves& slab, const SideView& side, Index outer_stride,
                                   Index run_cost) {
  std::vector<Window> each;
  for (std::size_t m = 0; m < slab.size(); ++m) {
    if (!side.touches(slab[m])) continue;
    std::optional<Window> window = window_of(slab[m], side, outer_stride);
    if (!window) return std::nullopt;
    window->moves = {m};
    each.push_back(std::move(*window));
  }
  Windows windows{joined(std::move(each), side.is_source ? run_cost : 0), outer_stride};
  for (Window& window : windows.list) {
    // Runs that overlap would be read twice, and written back with each other's stale bytes.
    if (!runs_are_apart(window)) return std::nullopt;
    window.buffer_offset = round_up(windows.buffer_bytes, kLineBytes);
    windows.buffer_bytes = window.buffer_offset + window.bytes();
    if (side.is_source) continue;
    Index written = 0;
    for (const std::size_t m : window.moves) written += slab[m].element_count() * side.width;
    window.has_gaps = written != window.bytes() * side.per_byte;
  }
  return windows;
}

double cost_of(const Windows& windows, Index run_cost) {
  double cost = 0;
  for (const Window& window : windows.list) {
    cost += (window.has_gaps ? 2.0 : 1.0) * static_cast<double>(window.run_count()) *
            static_cast<double>(run_cost + window.first_run.size());
  }
  return cost;
}

}  // namespace

Index Window::run_count() const {
  Index runs = 1;
  for (const auto& [count, stride] : repeats) runs *= count;
  return runs;
}

Index Window::run_begin(Index run) const {
  Index begin = first_run.begin;
  for (const auto& [count, stride] : repeats) {
    begin += run % count * stride;
    run /= count;
  }
  return begin;
}

bool Windows::has_gaps() const {
  return std::any_of(list.begin(), list.end(), [](const Window& one) { return one.has_gaps; });
}

Index Windows::run_count() const {
  Index runs = 0;
  for (const Window& window : list) runs += window.run_count();
  return runs;
}

Index Windows::bytes() const {
  Index total = 0;
  for (const Window& window : list) total += window.bytes();
  return total;
}

Windows choose_windows(const Moves& slab, Side side, DType dtype, Index run_cost) {
  const SideView view(side, dtype);
  std::vector<Index> strides;
  for (const Move& move : slab) {
    for (const Axis& axis : move.axes) {
      if (view.step(axis) > 0) strides.push_back(view.step(axis));
    }
  }
  std::sort(strides.begin(), strides.end());
  strides.erase(std::unique(strides.begin(), strides.end()), strides.end());

  // One run around each move is always possible.
  Windows best = windows_for(slab, view, kNoOuterAxes, run_cost).value_or(Windows{});
  for (const Index stride : strides) {
    std::optional<Windows> other = windows_for(slab, view, stride, run_cost);
    if (other && cost_of(*other, run_cost) < cost_of(best, run_cost)) best = std::move(*other);
  }
  return best;
}

void address_buffer(Moves& slab, Side side, DType dtype, const Windows& windows) {
  const SideView view(side, dtype);
  for (const Window& window : windows.list) {
    for (const std::size_t m : window.moves) {
      Move& move = slab[m];
      Index& offset = move.*view.offset;
      offset += (window.buffer_offset - window.first_run.begin) * view.per_byte;
      Index pitch = window.first_run.size() * view.per_byte;
      for (const int i : view.outer_axes(move, windows.outer_stride)) {
        Index& stride = move.axes[i].*view.stride;
        const Index count = view.count(move.axes[i]);
        if (stride < 0) offset += (count - 1) * (stride + pitch);
        stride = stride < 0 ? -pitch : pitch;
        pitch *= count;
      }
    }
  }
}

}  // namespace reaxis::files

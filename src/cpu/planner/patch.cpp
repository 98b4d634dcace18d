#include "cpu/planner/patch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/integer.hpp"
#include "cpu/planner/costs.hpp"

namespace reaxis::cpu {
namespace {

// The runs that are worth trying for one side, which are the longest few.
class RunCandidates {
 public:
  RunCandidates(std::span<const Axis> axes, Index Axis::*stride, Index cell) {
    RegisterRun run;
    add(run);
    Index span = cell;
    Index elements = 1;
    for (int place = 0;
         run.size < RegisterRun::kMaxAxes && (place = next(axes, stride, run)) >= 0;) {
      const Index extent = axes[place].extent;
      const Index step = magnitude(axes[place].*stride);
      const Index most =
          std::min({extent, (kLineBytes - span) / step + 1, kLineBytes / (elements * cell)});
      if (most < 2) return;
      run.places[run.size++] = place;
      for (Index count = 2, last = 0; count < 2 * most; count *= 2) {
        // Patches overlap where they do not divide an axis, and equal ones overlap least.
        const Index even = ceil_div(extent, ceil_div(extent, std::min(count, most)));
        run.counts[run.size - 1] = even;
        if (even != std::exchange(last, even)) add(run);
      }
      if (most < extent) return;
      span += (extent - 1) * step;
      elements *= extent;
    }
  }

  [[nodiscard]] const RegisterRun* begin() const { return runs_; }
  [[nodiscard]] const RegisterRun* end() const { return runs_ + std::min(added_, kKept); }

 private:
  static constexpr int kKept = 4;

  // The nearest axis that is not in the run yet, or -1.
  static int next(std::span<const Axis> axes, Index Axis::*stride, const RegisterRun& run) {
    int nearest = -1;
    Index least = kLineBytes;
    for (int place = 0; place < std::ssize(axes); ++place) {
      const Index step = magnitude(axes[place].*stride);
      if (step == 0 || step >= least || run.count_along(place) > 1) continue;
      nearest = place;
      least = step;
    }
    return nearest;
  }

  void add(const RegisterRun& run) { runs_[added_++ % kKept] = run; }

  RegisterRun runs_[kKept];
  int added_ = 0;
};

int parts(int count, int part) { return count <= part ? 1 : (count + part - 1) / part; }

// How the elements of one side's registers lie in groups, and where the other side's registers are.
// An axis that both runs have is shared as far as the shorter goes: a group holds that much of it.
// The rest of it, and any other axis, counts groups.
class SideBuilder {
 public:
  SideBuilder(const PatchShape& shape, std::span<const Axis> axes) : shape_(shape), axes_(axes) {}

  // Calls `use(offset, slot)` for each byte of a register of `own`; and says where the registers
  // are, which are those that `other` counts groups for.
  template <class Use>
  void describe(const RegisterRun& own, const RegisterRun& other, Index Axis::*stride,
                PatchSide& side, Use use) const {
    int offsets[kLineBytes];
    int slots[kLineBytes];
    int size = 0;
    for (; size < shape_.cell; ++size) offsets[size] = slots[size] = size;
    int lowest = 0;
    int inner = size;
    int group_step = static_cast<int>(kLineBytes) / shape_.registers;
    for (int k = 0; k < own.size; ++k) {
      const int count = own.counts[k];
      const int shared = std::min(count, other.count_along(own.places[k]));
      const int shared_step = step_in_group(own.places[k]);
      const auto step = static_cast<int>(axes_[own.places[k]].*stride);
      inner = size;
      for (int i = 1, within = 0, slot = 0; i < count; ++i) {
        if (++within == shared)
          slot += group_step - (std::exchange(within, 0) - 1) * shared_step;
        else
          slot += shared_step;
        for (int j = 0; j < inner; ++j, ++size) {
          offsets[size] = offsets[j] + i * step;
          slots[size] = slots[j] + slot;
        }
      }
      lowest += std::min((count - 1) * step, 0);
      group_step *= parts(count, shared);
    }

    // Only the last axis can be ragged: the patch has more of it, in parts of this run's length.
    const int last = own.size == 0 ? -1 : own.places[own.size - 1];
    const int ragged = last < 0 ? 0 : (shape_.extent(last) - 1) % own.counts[own.size - 1] + 1;
    std::uint64_t masks[2] = {};
    for (int i = 0; i < size; ++i) {
      use(offsets[i] - lowest, slots[i]);
      masks[0] |= std::uint64_t{1} << (offsets[i] - lowest);
      if (i < ragged * inner) masks[1] = masks[0];
    }

    side.count = 1;
    side.offsets[0] = lowest;
    side.masks[0] = masks[0];
    for (int k = 0; k < other.size; ++k) {
      const int place = other.places[k];
      const int part = own.count_along(place);
      const int count = parts(other.counts[k], part);
      const Index before = side.count;
      for (int i = 1; i < count; ++i) {
        for (Index j = 0; j < before; ++j, ++side.count) {
          side.offsets[side.count] = side.offsets[j] + i * part * (axes_[place].*stride);
          side.masks[side.count] = place == last && i + 1 == count ? masks[1] : side.masks[j];
        }
      }
    }
  }

 private:
  // Shared axes lie in a group in the order of the stored run.
  [[nodiscard]] int step_in_group(int place) const {
    auto step = static_cast<int>(shape_.cell);
    const RegisterRun& run = shape_.stored;
    for (int k = 0; k < run.size && run.places[k] != place; ++k) {
      step *= std::min<int>(run.counts[k], shape_.loaded.count_along(run.places[k]));
    }
    return step;
  }

  const PatchShape& shape_;
  std::span<const Axis> axes_;
};

}  // namespace

int RegisterRun::count_along(int place) const {
  for (int k = 0; k < size; ++k) {
    if (places[k] == place) return counts[k];
  }
  return 1;
}

std::optional<PatchShape> find_patch(std::span<const Axis> axes, Index width) {
  Index cell = width;
  if (!axes.empty() && axes.back().src_stride == width && axes.back().dst_stride == width) {
    cell *= axes.back().extent;
    axes = axes.first(axes.size() - 1);
  }
  if (axes.empty() || 2 * cell > kLineBytes) return std::nullopt;
  float cells = 1;
  for (const Axis& axis : axes) cells *= static_cast<float>(axis.extent);

  std::optional<PatchShape> best;
  const RunCandidates stored_runs(axes, &Axis::dst_stride, cell);
  for (const RegisterRun& loaded : RunCandidates(axes, &Axis::src_stride, cell)) {
    for (const RegisterRun& stored : stored_runs) {
      int loads = 1;
      int stores = 1;
      Index group = cell;
      float patches = cells;
      const auto cover = [&](int place, int count) {
        const auto extent = static_cast<float>(axes[place].extent);
        patches *= static_cast<float>(ceil_div(axes[place].extent, count)) / extent;
      };
      for (int k = 0; k < loaded.size; ++k) {
        const int other = stored.count_along(loaded.places[k]);
        stores *= parts(loaded.counts[k], other);
        group *= std::min<int>(loaded.counts[k], other);
        if (loaded.counts[k] > other) cover(loaded.places[k], loaded.counts[k]);
      }
      for (int k = 0; k < stored.size; ++k) {
        const int other = loaded.count_along(stored.places[k]);
        loads *= parts(stored.counts[k], other);
        if (stored.counts[k] >= other) cover(stored.places[k], stored.counts[k]);
      }
      const auto registers = static_cast<int>(std::bit_ceil<unsigned>(std::max(loads, stores)));
      if (registers > kMaxPatchRegisters || registers * group > kLineBytes) continue;
      const auto cycles = static_cast<Index>(patches * patch_cycles(registers, loads, stores));
      if (!best || cycles < best->cycles) best = {cell, loaded, stored, registers, cycles};
    }
  }
  return best;
}

void describe_patch(const PatchShape& shape, std::span<const Axis> axes, Patch& patch) {
  const SideBuilder builder(shape, axes);
  patch.registers = shape.registers;
  std::ranges::fill(patch.loads.picks, 0);
  std::ranges::fill(patch.stores.picks, 0);
  builder.describe(shape.loaded, shape.stored, &Axis::src_stride, patch.loads,
                   [&](int offset, int slot) { patch.loads.picks[slot] = offset; });
  builder.describe(shape.stored, shape.loaded, &Axis::dst_stride, patch.stores,
                   [&](int offset, int slot) { patch.stores.picks[offset] = slot; });
}

}  // namespace reaxis::cpu

// The rows strategy, and the last resort of the others: each run or element is copied whole.
#include <algorithm>

#include "core/fail.hpp"
#include "cpu/fill/fill.hpp"

namespace reaxis::cpu {
namespace {

// The inner table takes axes until it is long enough to hide its loop's set-up.
constexpr Index kMinInnerRuns = 16;

class RunsFill final : public Fill {
 public:
  RunsFill(const FillBox& box, AxisSet inner, std::vector<Offsets> runs, Kernel<Runs> kernel)
      : Fill(Strategy::rows, box.bytes(), batch_of(box.move, inner)),
        runs_(std::move(runs)),
        bytes_(box.width),
        kernel_(kernel) {}

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    kernel_({runs_.data(), std::ssize(runs_), bytes_}, batch(), src, out, pump);
  }

  [[nodiscard]] std::string describe() const override {
    return concat("copies of ", bytes_, "-byte runs");
  }

 private:
  std::vector<Offsets> runs_;
  Index bytes_;
  Kernel<Runs> kernel_;
};

}  // namespace

std::unique_ptr<Fill> make_runs_fill(const FillBox& tile, const Kernels& kernels) {
  FillBox box = tile;
  Axes& axes = box.move.axes;
  // Runs are taken in the source's order, to use up each line read before it can be evicted. That
  // would scatter the stores of single elements too widely.
  if (box.width >= kLaneBytes) std::sort(axes.begin(), axes.end(), slower_in_source);
  int first_inner = axes.size();
  AxisSet inner = 0;
  for (Index count = 1; first_inner > 0 && count < kMinInnerRuns;) {
    count *= axes[--first_inner].extent;
    inner |= axis_bit(first_inner);
  }
  return std::make_unique<RunsFill>(box, inner,
                                    offsets_of({axes.begin() + first_inner, axes.end()}),
                                    kernels.copy_runs(box.width));
}

}  // namespace reaxis::cpu

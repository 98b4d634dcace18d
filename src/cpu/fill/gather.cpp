// Any pattern of words of 4 bytes or more. It is slower than a register kernel at its best, but
// does not mind how short the axes are.
#include "core/integer.hpp"
#include "cpu/fill/fill.hpp"
#include "cpu/fill/word_table.hpp"

namespace reaxis::cpu {
namespace {

// A run takes axes until it is long enough to hide its loop's set-up.
constexpr Index kLongGatherBytes = 512;

class GatherFill final : public Fill {
 public:
  GatherFill(Strategy strategy, const FillBox& box, AxisSet taken, WordTable table,
             Kernel<Gather> kernel)
      : Fill(strategy, box.bytes(), batch_of(box.move, taken)),
        table_(std::move(table)),
        kernel_(kernel) {}

  void run(const std::byte* src, std::byte* out, Pump* pump) const override {
    kernel_(table_.work(), batch(), src, out, pump);
  }

  [[nodiscard]] std::string describe() const override { return table_.describe(); }

 private:
  WordTable table_;
  Kernel<Gather> kernel_;
};

}  // namespace

std::unique_ptr<Fill> make_gather_fill(const FillBox& box, const Kernels& kernels,
                                       Strategy strategy) {
  const Index word = widest_word(box.width);
  const Kernel<Gather> kernel = kernels.gather(word);
  AxisSet taken = 0;
  Chain run{&Axis::dst_stride};
  while (run.length * box.width < kLongGatherBytes && run.extend(box, taken)) {
  }
  if (kernel == nullptr || run.length * box.width < kLineBytes) return nullptr;
  std::optional<WordTable> table = WordTable::of(run.opposite_offsets(box), box.width, word);
  return table ? std::make_unique<GatherFill>(strategy, box, taken, std::move(*table), kernel)
               : nullptr;
}

}  // namespace reaxis::cpu

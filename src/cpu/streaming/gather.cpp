#include "core/integer.hpp"
#include "cpu/fill/word_table.hpp"
#include "cpu/streaming/streamer.hpp"

namespace reaxis::cpu {
namespace {

// Below this, a run's two partial lines are too much of the work.
constexpr Index kMinGatheredRunBytes = 2 * kLineBytes;

class GatherStreamer final : public Streamer {
 public:
  GatherStreamer(Strategy strategy, const std::vector<Offsets>& runs, WordTable table,
                 StreamingKernel<Gather> kernel)
      : Streamer({strategy, std::ssize(runs), kLaneBytes}, runs),
        table_(std::move(table)),
        kernel_(kernel) {}

  void run(const std::byte* src, std::byte* dst, Streams& streams) const override {
    kernel_(table_.work(), batch(), src, dst, streams);
  }

  [[nodiscard]] std::string describe() const override { return table_.describe(); }

 private:
  WordTable table_;
  StreamingKernel<Gather> kernel_;
};

}  // namespace

std::unique_ptr<Streamer> make_gather_streamer(const FillBox& box, Index step_bits,
                                               Strategy strategy, const StreamingKernels& kernels) {
  Index bits = box.width | step_bits | box.move.dst_offset;
  for (const Axis& axis : box.move.axes) bits |= axis.dst_stride;
  const Index word = widest_word(bits);
  const StreamingKernel<Gather> kernel = kernels.gather(word);
  AxisSet taken = 0;
  Chain run{&Axis::dst_stride};
  run.extend_fully(box, taken);
  if (kernel == nullptr || run.length * box.width < kMinGatheredRunBytes) return nullptr;

  std::optional<WordTable> table = WordTable::of(run.opposite_offsets(box), box.width, word);
  if (!table) return nullptr;
  return std::make_unique<GatherStreamer>(strategy, batch_of(box.move, taken), std::move(*table),
                                          kernel);
}

}  // namespace reaxis::cpu

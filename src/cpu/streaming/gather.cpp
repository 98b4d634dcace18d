#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "cpu/fill/row_tables.hpp"
#include "cpu/streaming/streamer.hpp"

namespace reaxis::cpu {
namespace {

// Below this, a run's two partial lines are too much of the work.
constexpr Index kMinGatheredRunBytes = 2 * kLineBytes;

class GatherStreamer final : public Streamer {
 public:
  GatherStreamer(Strategy strategy, const std::vector<Offsets>& runs,
                 const std::vector<Index>& elements, Index width, Index word,
                 StreamingKernel<Gather> kernel)
      : Streamer({strategy, std::ssize(runs), kLaneBytes}, runs),
        margin_(kLineBytes / word),
        word_(word),
        sources_(margin_),
        kernel_(kernel) {
    for (const Index element : elements) {
      for (Index at = 0; at < width; at += word) {
        sources_.push_back(static_cast<std::int32_t>(element + at));
      }
    }
    sources_.resize(sources_.size() + margin_);
  }

  void run(const std::byte* src, std::byte* dst, Streams& streams) const override {
    kernel_({sources_.data() + margin_, std::ssize(sources_) - 2 * margin_}, batch(), src, dst,
            streams);
  }

  [[nodiscard]] std::string describe() const override {
    return concat("lines gathered from ", word_, "-byte words");
  }

 private:
  Index margin_;
  Index word_;
  std::vector<std::int32_t> sources_;
  StreamingKernel<Gather> kernel_;
};

}  // namespace

std::unique_ptr<Streamer> make_gather_streamer(const FillBox& box, Index step_bits,
                                               Strategy strategy, const StreamingKernels& kernels) {
  Index bits = box.width | step_bits | box.move.dst_offset | kLaneBytes;
  for (const Axis& axis : box.move.axes) bits |= axis.dst_stride;
  const Index word = bits & -bits;
  const StreamingKernel<Gather> kernel = kernels.gather(word);
  AxisSet taken = 0;
  Chain run{&Axis::dst_stride};
  run.extend_fully(box, taken);
  if (kernel == nullptr || run.length * box.width < kMinGatheredRunBytes) return nullptr;

  const std::vector<Index> elements = run.opposite_offsets(box);
  const auto is_far = [&](Index offset) {
    return magnitude(offset) + box.width > std::numeric_limits<std::int32_t>::max();
  };
  if (std::any_of(elements.begin(), elements.end(), is_far)) return nullptr;
  // Each line of the source serves several runs, so it has to stay in the cache from one to the
  // next.
  if (box.width < kLineBytes / 2 && rows_alias(elements, std::ssize(elements))) return nullptr;
  return std::make_unique<GatherStreamer>(strategy, batch_of(box.move, taken), elements, box.width,
                                          word, kernel);
}

}  // namespace reaxis::cpu

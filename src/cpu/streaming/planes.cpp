#include <functional>
#include <numeric>

#include "cpu/streaming/output_rows.hpp"
#include "cpu/streaming/streamer.hpp"

namespace reaxis::cpu {
namespace {

// The two ends of a shorter plane take as long as the rest.
constexpr Index kMinPlaneBytes = 8 * kLineBytes;

class PlanesStreamer final : public Streamer {
 public:
  PlanesStreamer(OutputRows output, std::vector<Index> offsets, Index length, bool interleaving,
                 StreamingKernel<StreamedPlanes> kernel)
      : Streamer({Strategy::narrow, output.carries, kLaneBytes}, std::move(output.batch)),
        carry_slots_(std::move(output.carry_slots)),
        offsets_(std::move(offsets)),
        length_(length),
        interleaving_(interleaving),
        kernel_(kernel) {}

  void run(const std::byte* src, std::byte* dst, Streams& streams) const override {
    kernel_({{offsets_.data(), length_}, carry_slots_.data()}, batch(), src, dst, streams);
  }

  [[nodiscard]] std::string describe() const override {
    return describe_planes(std::ssize(offsets_), interleaving_);
  }

 private:
  std::vector<std::uint16_t> carry_slots_;
  std::vector<Index> offsets_;
  Index length_;
  bool interleaving_;
  StreamingKernel<StreamedPlanes> kernel_;
};

std::unique_ptr<Streamer> stream_planes(const FillBox& box, Index step_bits, bool interleaving,
                                        const StreamingKernels& kernels) {
  const std::optional<PlaneSet> set = find_planes(box, interleaving);
  if (!set || set->length * box.width < kMinPlaneBytes) return nullptr;
  const auto kernel = kernels.planes(box.width, set->planes.length, interleaving);
  if (kernel == nullptr) return nullptr;

  std::vector<Index> offsets = set->planes.opposite_offsets(box);
  const std::vector<Index> rows = interleaving ? std::vector<Index>{0} : offsets;
  const Index position_bytes = box.width * (interleaving ? set->planes.length : 1);
  // All planes start before any ends, so one that continues another never finds its carry.
  if (!interleaving && offsets[1] == set->length * box.width && offsets[1] < kMinBytesPerBreak) {
    return nullptr;
  }
  std::optional<OutputRows> output =
      order_output_rows(box, set->taken, rows, set->length * position_bytes);
  // Some position of every run has to start a line, and the same one of each plane.
  if (!output || (step_bits | output->item_bits) % std::gcd(position_bytes, kLineBytes) != 0 ||
      std::accumulate(rows.begin(), rows.end(), Index{0}, std::bit_or()) % kLineBytes != 0) {
    return nullptr;
  }
  return std::make_unique<PlanesStreamer>(std::move(*output), std::move(offsets), set->length,
                                          interleaving, kernel);
}

}  // namespace

std::unique_ptr<Streamer> make_planes_streamer(const FillBox& box, Index step_bits,
                                               const StreamingKernels& kernels) {
  std::unique_ptr<Streamer> streamer = stream_planes(box, step_bits, false, kernels);
  return streamer ? std::move(streamer) : stream_planes(box, step_bits, true, kernels);
}

}  // namespace reaxis::cpu

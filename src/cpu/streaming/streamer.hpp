// A streamer moves a tile straight to the destination with streaming stores. That spares most of
// the stores and instructions of a tile buffer, but needs elements that never straddle a line.
#pragma once

#include "cpu/fill/fill.hpp"
#include "cpu/streaming/kernels/kernels.hpp"

namespace reaxis::cpu {

class Streamer {
 public:
  struct Traits {
    Strategy strategy;
    Index carries;
    /// The destination pointer must be a multiple of a lane, and is best a multiple of this.
    Index alignment;
  };

  Streamer(const Streamer&) = delete;
  Streamer& operator=(const Streamer&) = delete;
  virtual ~Streamer() = default;

  virtual void run(const std::byte* src, std::byte* dst, Streams& streams) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;

  [[nodiscard]] const Traits& traits() const { return traits_; }

 protected:
  Streamer(Traits traits, std::vector<Offsets> batch) : traits_(traits), batch_(std::move(batch)) {}

  [[nodiscard]] Batch batch() const { return {batch_.data(), std::ssize(batch_)}; }

 private:
  Traits traits_;
  std::vector<Offsets> batch_;
};

// Each returns null for a box that it cannot do; none takes padding. `step_bits` are the distances
// between tiles in the destination, or-ed together.
std::unique_ptr<Streamer> make_planes_streamer(const FillBox& box, Index step_bits,
                                               const StreamingKernels& kernels);
std::unique_ptr<Streamer> make_sheet_streamer(const FillBox& box, Index step_bits,
                                              const StreamingKernels& kernels);
std::unique_ptr<Streamer> make_gather_streamer(const FillBox& box, Index step_bits,
                                               Strategy strategy, const StreamingKernels& kernels);

}  // namespace reaxis::cpu

// Moves know nothing of channels, so an element's channel is told from its place in the
// destination.
#pragma once

#include <cstdint>
#include <vector>

#include "core/host_device.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis {

/// Maps a byte offset from the destination's pointer to an entry of `PerChannel::Tables`. The
/// arithmetic is unsigned, so that even a foreign offset gives an entry that exists.
struct ChannelIndex {
  static constexpr int kMaxPitches = 8;

  /// The distance from the destination's lowest byte to its pointer.
  std::uint64_t shift = 0;
  /// The strides of outer axes that gaps put out of step with the channels, largest first. A dense
  /// destination has none.
  std::uint64_t pitches[kMaxPitches] = {};
  int pitch_count = 0;
  std::uint64_t stride = 1;
  std::uint64_t count = 1;

  [[nodiscard]] REAXIS_HOST_DEVICE Index channel_at(Index offset) const {
    std::uint64_t place = static_cast<std::uint64_t>(offset) + shift;
    for (int i = 0; i < pitch_count; ++i) place %= pitches[i];
    return static_cast<Index>(place / stride % count);
  }
};

template <class Real>
struct ChannelTerms {
  std::vector<Real> scale;
  /// -0 where none was given: adding that changes no number, not even a zero's sign.
  std::vector<Real> offset;
};

struct PerChannel::Tables {
  DType dtype;
  ChannelIndex index;
  /// One entry per channel, in the order of their addresses.
  ChannelTerms<double> channels;

  /// Where channels change every few elements: one entry per element of a dense run that starts on
  /// channel 0, for a whole cycle of the channels and then some. Otherwise empty.
  ChannelTerms<float> run_of_floats;
  ChannelTerms<double> run_of_doubles;
};

}  // namespace reaxis

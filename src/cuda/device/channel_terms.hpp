// The factor and the offset of a destination element's channel.
#pragma once

#include "core/channels.hpp"
#include "core/rounding.hpp"
#include "cuda/device/words.hpp"

namespace reaxis::cuda {

/// In the type that the formula computes in. The factor includes alpha.
template <class Real>
struct Term {
  Real factor;
  Real offset;
};

/// A `ChannelIndex` that needs no division, and a `Term` for each channel.
struct Channels {
  /// This many travel in the kernel's parameters, and need no device memory.
  static constexpr Index kMaxInline = 64;
  static constexpr Index kMaxCount = Index{1} << 31;
  /// More bytes than a thread writes in a row, so a longer stretch of one channel can count as
  /// this.
  static constexpr int kFar = 1 << 20;

  bool exist;
  U32 pitch_count;
  /// The stride, or `kFar` if that is less.
  int near_stride;
  /// The destination's lowest byte.
  const std::byte* origin;
  WideDivisor pitches[ChannelIndex::kMaxPitches];
  WideDivisor stride;
  WideDivisor count;
  /// In device memory; null if the terms are those below.
  const std::byte* table;
  Vector inline_table[kMaxInline];
};

/// Follows the channel along consecutive destination elements.
class ChannelCursor {
 public:
  REAXIS_KERNEL_CODE ChannelCursor(const Channels& channels, const std::byte* first)
      : channels_(channels) {
    if (!channels.exist) return;
    auto place = static_cast<U64>(first - channels.origin);
    REAXIS_KEEP_LOOP
    for (U32 i = 0; i < channels.pitch_count; ++i) place = channels.pitches[i].take_digit(place);
    const U64 left = channels.stride.value - channels.stride.take_digit(place);
    bytes_left_ = left < Channels::kFar ? static_cast<int>(left) : Channels::kFar;
    channel_ = static_cast<U32>(channels.count.take_digit(place));
  }

  [[nodiscard]] REAXIS_KERNEL_CODE bool lasts(int bytes) const { return bytes <= bytes_left_; }

  template <class Real, class Memory>
  REAXIS_KERNEL_CODE Term<Real> term(Memory& memory) const {
    const std::byte* table = channels_.table != nullptr
                                 ? channels_.table
                                 : reinterpret_cast<const std::byte*>(channels_.inline_table);
    return same_bits<Term<Real>>(
        memory.template look_up<WordOf<sizeof(Term<Real>)>>(table, channel_));
  }

  /// Steps over one element.
  REAXIS_KERNEL_CODE void advance(int bytes) {
    bytes_left_ -= bytes;
    if (bytes_left_ > 0) return;
    bytes_left_ = channels_.near_stride;
    if (++channel_ == static_cast<U32>(channels_.count.value)) channel_ = 0;
  }

 private:
  const Channels& channels_;
  int bytes_left_ = 0;
  U32 channel_ = 0;
};

}  // namespace reaxis::cuda

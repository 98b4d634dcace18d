// Runs a `Shuffle`: each output lane is merged from a few byte-shuffled source lanes. The lanes of
// a vector work on neighbouring cells, so that they share their picks.
#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

// A `Terms` of 0 takes the count at run time; the others keep their picks in registers.
template <int Terms, class V>
class LaneGather {
 public:
  REAXIS_INLINE LaneGather(const ShuffleTerm* terms, Index count) : terms_(terms), count_(count) {
    unroll<Terms>([&](auto i) REAXIS_INLINED {
      offsets_[i] = terms[i].src;
      picks_[i] = picks_of(terms[i]);
    });
  }

  REAXIS_INLINE V operator()(const std::byte* low, const std::byte* high) const {
    V merged{};
    const auto add = [&](Index offset, V picks) REAXIS_INLINED {
      merged |= pick_bytes(load_lanes<V>(low + offset, high + offset), picks);
    };
    if constexpr (Terms == 0) {
      for (Index i = 0; i < count_; ++i) add(terms_[i].src, picks_of(terms_[i]));
    } else {
      unroll<Terms>([&](auto i) REAXIS_INLINED { add(offsets_[i], picks_[i]); });
    }
    return merged;
  }

 private:
  REAXIS_INLINE static V picks_of(const ShuffleTerm& term) {
    const Lane picks = load<Lane>(reinterpret_cast<const std::byte*>(term.picks));
    return join_lanes<V>(picks, picks);
  }

  const ShuffleTerm* terms_;
  Index count_;
  Index offsets_[Terms + 1];
  V picks_[Terms + 1];
};

template <int Terms, class V>
void shuffle(const Shuffle& work, Batch batch, const std::byte* src_base, std::byte* out_base,
             Pump* pump) {
  // Enough cells to pay for loading a lane's picks.
  constexpr Index kFewestCellsPerPass = 8;
  const auto [out_lanes, terms, lanes, terms_per_lane, cells, step, last] = work;
  const Index wanted = (pump != nullptr ? 2 : 8) * kBytesBetweenPumps / (lanes * kVectorBytes);
  const Index cells_per_pass =
      wanted * kLanes < kFewestCellsPerPass ? kFewestCellsPerPass : wanted * kLanes;
  // The cells after these go together as the last vector.
  const Index regular = (cells - 1) / kLanes * kLanes;
  const Offsets before_last =
      regular == cells - 1 ? last : Offsets{regular * step.src, regular * step.out};
  Pacer pacer(pump);

  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* src = src_base + batch.offsets[item].src;
    std::byte* out = out_base + batch.offsets[item].out;
    for (Index first = 0; first < cells; first += cells_per_pass) {
      const Index end = lesser(first + cells_per_pass, cells);
      for (Index lane = 0; lane < lanes; ++lane) {
        const LaneGather<Terms, V> gather(terms + lane * terms_per_lane, terms_per_lane);
        std::byte* to = out + out_lanes[lane];
        Index from_at = first * step.src;
        Index to_at = first * step.out;
        for (Index cell = first; cell < lesser(end, regular); cell += kLanes) {
          store_lanes(to + to_at, to + to_at + step.out,
                      gather(src + from_at, src + from_at + step.src));
          from_at += kLanes * step.src;
          to_at += kLanes * step.out;
        }
        if (end == cells) {
          store_lanes(to + before_last.out, to + last.out,
                      gather(src + before_last.src, src + last.src));
        }
        pacer.add((end - first) * kLaneBytes);
      }
    }
  }
}

template <class V>
Kernel<Shuffle> choose([[maybe_unused]] Index terms_per_lane) {
  Kernel<Shuffle> kernel = nullptr;
  if constexpr (kHasByteShuffle) {
    kernel = shuffle<0, V>;
    unroll<4>([&](auto i) {
      if (terms_per_lane == i + 1) kernel = shuffle<i + 1, V>;
    });
  }
  return kernel;
}

}  // namespace

Kernel<Shuffle> shuffle_kernel(Index terms_per_lane) { return choose<Vector>(terms_per_lane); }

}  // namespace reaxis::cpu::REAXIS_ISA

// Runs a `Patch`. With n registers, a round zips the groups of register i with those of i + n/2, as
// square.hpp does within lanes. The first round also puts the loaded bytes into groups, and the
// last takes them out again, so a register takes log2(n) permutes in all.
#include "cpu/kernels/per_isa.hpp"

#ifdef REAXIS_LINE_REGISTERS
namespace reaxis::cpu::REAXIS_ISA {
namespace {

// The picks that alternate the groups of the low (`Half` 0) or high halves of two registers.
template <int Width, int Group, int Half>
REAXIS_INLINE Register zip_picks() {
  constexpr int kCount = kLineBytes / Width;
  return [&]<int... I>(std::integer_sequence<int, I...>) REAXIS_INLINED {
    using Words = VectorOf<Width, kLineBytes>;
    return (Register) typename Words::Type{static_cast<typename Words::Word>(
        Half * kCount / 2 + I / (2 * Group) * Group + I % Group + I / Group % 2 * kCount)...};
  }
  (std::make_integer_sequence<int, kCount>{});
}

template <int Count>
[[gnu::noinline]] void repeat_patch(const Patch& patch, const std::byte* src, std::byte* out,
                                    const Offsets* places, Index count) {
  constexpr int kRounds = __builtin_ctz(Count);
  constexpr int kGroup = kLineBytes / Count;
  const auto picks_of = [](const PatchSide& side) REAXIS_INLINED {
    return load<Register>(reinterpret_cast<const std::byte*>(side.picks));
  };
  const Register grouping = picks_of(patch.loads);
  const Register ordering = picks_of(patch.stores);
  Register first[2];
  Register last[2];
  unroll<2>([&](auto half) REAXIS_INLINED {
    const Register zip = zip_picks<1, kGroup, half>();
    first[half] = Count == 1 ? grouping : pick_from_two<1>(grouping, grouping + 64, zip);
    last[half] = pick_from_two<1>(kRounds <= 1 ? first[half] : zip, zip, ordering);
  });
  // Stores may alias the patch, so what fits the registers is read once.
  struct Access {
    Index offset;
    std::uint64_t mask;
  };
  Access loads[Count];
  Access stores[Count];
  const Index load_count = patch.loads.count;
  const Index store_count = patch.stores.count;
  unroll<Count>([&](int i) REAXIS_INLINED {
    loads[i] = i < load_count ? Access{patch.loads.offsets[i], patch.loads.masks[i]} : Access{};
    stores[i] = i < store_count ? Access{patch.stores.offsets[i], patch.stores.masks[i]} : Access{};
  });

  const auto move = [&](std::uintptr_t from, std::uintptr_t to) REAXIS_INLINED {
    Register values[Count];
    unroll<Count>([&](int i) REAXIS_INLINED {
      values[i] = i == 0 || i < load_count ? load_masked(from + loads[i].offset, loads[i].mask)
                                           : Register{};
    });
    unroll<kRounds == 0 ? 0 : kRounds - 1>([&](auto round) REAXIS_INLINED {
      Register zipped[Count];
      unroll<Count>([&](auto i) REAXIS_INLINED {
        const Register a = values[i / 2];
        const Register b = values[i / 2 + Count / 2];
        zipped[i] = round == 0 ? pick_from_two<1>(a, b, first[i % 2])
                               : pick_from_two<4>(a, b, zip_picks<4, kGroup / 4, i % 2>());
      });
      unroll<Count>([&](int i) REAXIS_INLINED { values[i] = zipped[i]; });
    });
    unroll<Count>([&](int i) REAXIS_INLINED {
      if (i > 0 && i >= store_count) return;
      store_masked(to + stores[i].offset, stores[i].mask,
                   pick_from_two<1>(values[i / 2], values[i / 2 + Count / 2], last[i % 2]));
    });
  };

  // Stores whose addresses come from a table run at a third of the speed of those that step.
  const Index repeats = patch.repeats;
  const Offsets step = patch.step;
  const Offsets last_step = patch.last_step;
#pragma GCC unroll 1
  for (const Offsets* const end = places + count; places != end; ++places) {
    std::uintptr_t from = address_of(src) + places->src;
    std::uintptr_t to = address_of(out) + places->out;
#pragma GCC unroll 1
    for (Index left = repeats; left > 0; --left) {
      move(opaque(from), opaque(to));
      from += left == 2 ? last_step.src : step.src;
      to += left == 2 ? last_step.out : step.out;
    }
  }
}

}  // namespace

void move_patches(const Patch& patch, const std::byte* src, std::byte* out, const Offsets* places,
                  Index count) {
  REAXIS_REQUIRE(patch.loads.count <= patch.registers && patch.stores.count <= patch.registers);
  unroll<__builtin_ctz(kMaxPatchRegisters) + 1>([&](auto power) REAXIS_INLINED {
    if (patch.registers == 1 << power) repeat_patch<1 << power>(patch, src, out, places, count);
  });
}

}  // namespace reaxis::cpu::REAXIS_ISA
#endif

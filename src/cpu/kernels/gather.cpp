// Collects the output word by word, and writes it in vectors.
#include "cpu/kernels/gather.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

template <int WordBytes>
void gather_runs(const Gather& work, Batch batch, const std::byte* src_base, std::byte* out_base,
                 Pump* pump) {
  constexpr Index kWords = kVectorBytes / WordBytes;
  const auto [sources, words] = work;
  const Index last = words - kWords;
  Pacer pacer(pump);
  for (Index item = 0; item < batch.count; ++item) {
    const std::byte* const src = src_base + batch.offsets[item].src;
    std::byte* const out = out_base + batch.offsets[item].out;
    for (Index word = 0; word < last;) {
      const Index first = word;
      const Index stop = lesser(word + kBytesBetweenPumps / WordBytes, last);
      for (; word < stop; word += kWords) {
        store(out + word * WordBytes, gather_vector<WordBytes>(src, sources + word));
      }
      pacer.add((stop - first) * WordBytes);
    }
    store(out + last * WordBytes, gather_vector<WordBytes>(src, sources + last));
    pacer.add(kVectorBytes);
  }
}

}  // namespace

Kernel<Gather> gather_kernel(Index word_bytes) {
  return word_bytes == 16  ? gather_runs<16>
         : word_bytes == 8 ? gather_runs<8>
         : word_bytes == 4 ? gather_runs<4>
                           : nullptr;
}

}  // namespace reaxis::cpu::REAXIS_ISA

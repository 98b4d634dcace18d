#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr int kVectorsPerLine = kLineBytes / kVectorBytes;

struct Line {
  Vector parts[kVectorsPerLine];
};

REAXIS_INLINE Index offset_in_line(const std::byte* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kLineBytes);
}

REAXIS_INLINE Line load_line(const std::byte* from) {
  Line line;
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
    line.parts[i] = load(from + i * kVectorBytes);
  });
  return line;
}

REAXIS_INLINE void stream_line(std::byte* to, const Line& line) {
#if defined(__aarch64__)
  for (int i = 0; i < kVectorsPerLine; i += 2) {
    using Pair = std::byte[2 * kVectorBytes];
    asm("stnp %q1, %q2, %0"
        : "=Q"(*reinterpret_cast<Pair*>(to + i * kVectorBytes))
        : "w"(line.parts[i]), "w"(line.parts[i + 1]));
  }
#else
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
#if defined(__AVX2__)
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to) + i, (__m256i)line.parts[i]);
#elif defined(__x86_64__)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i, (__m128i)line.parts[i]);
#else
    store(to + i * kVectorBytes, line.parts[i]);
#endif
  });
#endif
}

void fence_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#else
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

// The first `count` bytes of `head`, and the rest of `tail`.
REAXIS_INLINE Line splice(const Line& head, const Line& tail, Index count) {
  using Signed = signed char __attribute__((vector_size(kVectorBytes)));
  const Signed positions = []<int... I>(std::integer_sequence<int, I...>) {
    return Signed{I...};
  }(std::make_integer_sequence<int, kVectorBytes>{});
  const Signed limit = Signed{} + static_cast<signed char>(count);
  Line line;
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
    const auto keep = (Vector)(positions + static_cast<signed char>(i * kVectorBytes) < limit);
    line.parts[i] = (head.parts[i] & keep) | (tail.parts[i] & ~keep);
  });
  return line;
}

void flush_carry(const std::byte* line, std::byte* end) {
  const Index held = offset_in_line(end);
  std::memcpy(end - held, line, held);
}

// Writes the lines that end within the piece. The bytes before it come from the piece before or
// from the carry; failing that, ordinary stores write what there is of the first line.
REAXIS_INLINE void stream_piece(const Piece piece, const std::byte* buffer, std::byte* dst,
                                Carries& carry) {
  std::byte* const start = dst + piece.dst;
  std::byte* const end = start + piece.bytes;
  const Index before = offset_in_line(start);
  const std::byte* from = buffer + piece.buffer - before;
  std::byte* to = start - before;

  if (piece.starts_run && before != 0) {
    if (*carry.ends == start) {
      stream_line(to, splice(load_line(carry.lines), load_line(from), before));
      *carry.ends = nullptr;
    } else {
      std::memcpy(start, from + before, kLineBytes - before);
    }
    from += kLineBytes;
    to += kLineBytes;
  }
  for (; end - to >= kLineBytes; from += kLineBytes, to += kLineBytes) {
    stream_line(to, load_line(from));
  }
  if (!piece.ends_run) return;
  if (to != end) {
    if (*carry.ends != nullptr) flush_carry(carry.lines, *carry.ends);
    unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
      store(carry.lines + i * kVectorBytes, load(from + i * kVectorBytes));
    });
    *carry.ends = end;
  }
  carry.lines += kLineBytes;
  ++carry.ends;
}

// Hands out the items that are due after this much work.
template <class Item, class Visit>
REAXIS_INLINE void catch_up(Job<Item>& job, Index work, Visit visit) {
  const Index due = lesser(work * job.rate >> kRateBits, job.count);
  const Item* const end = job.items + due;
  const Item* item = job.items + job.done;
  job.done = due;
  for (; item < end; ++item) visit(*item);
}

#ifndef PF_HINT
#define PF_HINT 2
#endif

template <int Locality>
REAXIS_INLINE void prefetch(Job<Span>& job, Index work, const std::byte* base) {
  catch_up(job, work, [base](Span span) __attribute__((always_inline)) {
    const std::byte* const end = base + span.offset + span.bytes;
    const std::byte* line = base + span.offset;
    for (line -= offset_in_line(line); line < end; line += kLineBytes) {
      __builtin_prefetch(line, 0, Locality);
    }
  });
}

}  // namespace

void advance_pump(Pump& pump, Index work) {
  work += pump.work;
  pump.work = work;
  prefetch<PF_HINT>(pump.reads, work, pump.read_base);
  if (pump.pieces.count == 0) {
    prefetch<PF_HINT>(pump.writes, work, pump.write_base);
    return;
  }
  Carries carry = pump.carries;
  catch_up(pump.pieces, work,
           [&, buffer = pump.buffer, dst = pump.dst](Piece piece)
               __attribute__((always_inline)) { stream_piece(piece, buffer, dst, carry); });
  pump.carries = carry;
}

void finish_streaming(const Carries& carries, Index count) {
  for (Index slot = 0; slot < count; ++slot) {
    if (carries.ends[slot] == nullptr) continue;
    flush_carry(carries.lines + slot * kLineBytes, carries.ends[slot]);
  }
  fence_streaming();
}

void stream_copy(std::byte* to, const std::byte* from, Index bytes) {
  Index at = lesser((kLineBytes - offset_in_line(to)) % kLineBytes, bytes);
  std::memcpy(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) stream_line(to + at, load_line(from + at));
  std::memcpy(to + at, from + at, bytes - at);
  fence_streaming();
}

}  // namespace reaxis::cpu::REAXIS_ISA

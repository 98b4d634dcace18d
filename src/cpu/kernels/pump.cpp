#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr int kToSecondLevel = 2;  // the locality argument of __builtin_prefetch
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

[[gnu::noinline]] void flush_carry(const Carry& carry) {
  const Index held = offset_in_line(carry.end);
  std::memcpy(carry.end - held, carry.line, held);
}

// The rare cases of `stream_piece`: the slot holds another run's end, or none to continue.
[[gnu::noinline]] void write_head(Carry& carry, std::byte* start, const std::byte* from) {
  if (carry.end != nullptr) flush_carry(carry);
  carry.end = nullptr;
  if (offset_in_line(start) != 0) std::memcpy(start, from, kLineBytes - offset_in_line(start));
}

// Writes the lines that end within the piece. The bytes before it come from the piece before or
// from the carry; failing that, ordinary stores write what there is of the first line.
REAXIS_INLINE void stream_piece(const Piece& piece, Pump& pump) {
  std::byte* const start = pump.dst + piece.dst;
  std::byte* const end = start + piece.bytes;
  std::byte* const last = end - offset_in_line(end);
  const Index before = offset_in_line(start);
  std::byte* to = start - before;
  const std::byte* from = pump.buffer + piece.buffer - before;
  Carry& carry = *pump.carry;

  if (piece.starts_run) {
    if (carry.end == start) {
      stream_line(to, splice(load_line(carry.line), load_line(from), before));
    } else if (before != 0 || carry.end != nullptr) {
      write_head(carry, start, from + before);
    }
    if (before != 0) {
      from += kLineBytes;
      to += kLineBytes;
    }
  }
  for (; to + kLineBytes < last; from += 2 * kLineBytes, to += 2 * kLineBytes) {
    stream_line(to, load_line(from));
    stream_line(to + kLineBytes, load_line(from + kLineBytes));
  }
  if (to != last) {
    stream_line(to, load_line(from));
    from += kLineBytes;
  }
  if (!piece.ends_run) return;
  ++pump.carry;
  if (last != end) {
    unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
      store(carry.line + i * kVectorBytes, load(from + i * kVectorBytes));
    });
    carry.end = end;
  } else if (before != 0 || !piece.starts_run) {
    carry.end = nullptr;
  }
}

// Hands out the items that this much more work has earned.
template <class Item, class Visit>
REAXIS_INLINE void catch_up(Job<Item>& job, Index work, Visit visit) {
  const Item* item = job.next;
  if (item == job.end) return;
  Index credit = job.credit + work;
  for (; credit >= 0 && item != job.end; credit -= job.cost) visit(*item++);
  job.next = item;
  job.credit = credit;
}

REAXIS_INLINE void prefetch(Job<Lines>& job, Index work, const std::byte* const& base) {
  catch_up(job, work, [&base](const Lines& lines) __attribute__((always_inline)) {
    const std::byte* line = base + lines.offset;
    Index left = lines.count;
    for (; left >= 4; left -= 4, line += 4 * kLineBytes) {
      unroll<4>([&](auto i) __attribute__((always_inline)) {
        __builtin_prefetch(line + i * kLineBytes, 0, kToSecondLevel);
      });
    }
#pragma GCC unroll 1
    for (; left > 0; --left, line += kLineBytes) __builtin_prefetch(line, 0, kToSecondLevel);
  });
}

}  // namespace

void advance_pump(Pump& pump, Index work) {
  prefetch(pump.reads, work, pump.read_base);
  if (pump.pieces.next == nullptr) return prefetch(pump.writes, work, pump.write_base);
  catch_up(pump.pieces, work,
           [&](const Piece& piece) __attribute__((always_inline)) { stream_piece(piece, pump); });
}

void finish_streaming(const Carry* carries, Index count) {
  for (Index slot = 0; slot < count; ++slot) {
    if (carries[slot].end != nullptr) flush_carry(carries[slot]);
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

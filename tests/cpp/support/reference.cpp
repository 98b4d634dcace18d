#include "support/reference.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#endif

namespace reaxis::test {
namespace {

constexpr Index kGuardBytes = 256;

void fill_random(std::byte* data, Index size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (Index at = 0; at < size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(data + at, &word, std::min<Index>(8, size - at));
  }
}

template <class Visit>
void walk(const Move& move, int axis, Index from, Index to, bool padding, const Visit& visit) {
  if (axis == move.axes.size()) return visit(from, to, padding);
  const Axis along = move.axes[axis];
  for (Index i = 0; i < along.extent; ++i) {
    walk(move, axis + 1, from + i * along.src_stride, to + i * along.dst_stride,
         padding || i >= along.valid(), visit);
  }
}

void move_nibble(const std::byte* src, std::byte* dst, Index from, Index to, bool padding) {
  constexpr std::byte kLow{0x0F};
  const std::byte value = padding ? std::byte{} : src[floor_div(from, 2)] >> 4 * (from & 1) & kLow;
  std::byte& target = dst[floor_div(to, 2)];
  target = (target & ~(kLow << 4 * (to & 1))) | value << 4 * (to & 1);
}

class GuardedPages {
 public:
  explicit GuardedPages(Index bytes)
      : bytes_(round_up(bytes, page_)),
        map_(static_cast<std::byte*>(
            mmap(nullptr, bytes_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    EXPECT_EQ(mprotect(map_ + page_, bytes_, PROT_READ | PROT_WRITE), 0);
  }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(map_, bytes_ + 2 * page_); }

  [[nodiscard]] std::byte* place(const Bytes& data, bool at_end) const {
    std::byte* const first = map_ + page_ + (at_end ? bytes_ - std::ssize(data) : 0);
    std::ranges::copy(data, first);
    return first;
  }

 private:
  Index page_ = sysconf(_SC_PAGESIZE);
  Index bytes_;
  std::byte* map_;
};

}  // namespace

Bytes random_bytes(Index size, std::uint64_t seed) {
  Bytes bytes(size);
  fill_random(bytes.data(), size, seed);
  return bytes;
}

void for_each_element(const Move& move, const std::function<void(Index, Index, bool)>& visit) {
  if (move.element_count() > 0) walk(move, 0, move.src_offset, move.dst_offset, false, visit);
}

void run_reference(const Problem& problem, const std::byte* src, std::byte* dst) {
  const Index width = problem.src_dtype.width();
  const auto move_element = [&](Index from, Index to, bool padding) {
    if (problem.src_dtype.is_nibble()) return move_nibble(src, dst, from, to, padding);
    for (Index i = 0; i < width; ++i) dst[to + i] = padding ? std::byte{} : src[from + i];
  };
  for (const Move& move : problem.moves) {
    if (move.element_count() > 0) {
      walk(move, 0, move.src_offset, move.dst_offset, false, move_element);
    }
  }
}

testing::AssertionResult matches_reference(const Problem& problem, Placement placement,
                                           const Runner& run) {
  const Range read = source_bytes(problem);
  const HostBuffer source(placement.src + std::max<Index>(read.size(), 1), "a test's source");
  fill_random(source.data(), source.size(), 1);
  ASAN_POISON_MEMORY_REGION(source.data(), placement.src);
  const std::byte* src = source.data() + placement.src - read.begin;

  const Range written = destination_bytes(problem);
  const Index origin = kGuardBytes + placement.dst - written.begin;
  Bytes expected = random_bytes(written.size() + placement.dst + 2 * kGuardBytes, 2);
  const HostBuffer actual(std::ssize(expected), "a test's destination");
  std::memcpy(actual.data(), expected.data(), expected.size());

  run_reference(problem, src, expected.data() + origin);
  run(src, actual.data() + origin);
  if (std::memcmp(expected.data(), actual.data(), expected.size()) == 0) {
    return testing::AssertionSuccess();
  }
  const auto [wanted, got] = std::mismatch(expected.begin(), expected.end(), actual.data());
  auto failure = testing::AssertionFailure();
  failure << "destination byte " << got - actual.data() - origin << " is " << static_cast<int>(*got)
          << ", not " << static_cast<int>(*wanted) << "; " << to_string(problem.src_dtype)
          << ", placed at " << placement.src << " and " << placement.dst;
  for (const Move& move : problem.moves) failure << "\n  " << to_string(move);
  return failure;
}

testing::AssertionResult matches_beside_guard_pages(const Problem& problem, const Runner& run) {
  const Range read = source_bytes(problem);
  const Range written = destination_bytes(problem);
  const Bytes source = random_bytes(std::max<Index>(read.size(), 1), 1);
  const Bytes before = random_bytes(std::max<Index>(written.size(), 1), 2);
  Bytes expected = before;
  run_reference(problem, source.data() - read.begin, expected.data() - written.begin);
  const GuardedPages src_pages(std::ssize(source));
  const GuardedPages dst_pages(std::ssize(before));
  for (const bool at_end : {false, true}) {
    std::byte* const dst = dst_pages.place(before, at_end);
    run(src_pages.place(source, at_end) - read.begin, dst - written.begin);
    if (std::memcmp(expected.data(), dst, expected.size()) != 0) {
      return testing::AssertionFailure() << "wrong at the pages' " << (at_end ? "end" : "start");
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words,
                                 ErrorCode code) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "error " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace reaxis::test

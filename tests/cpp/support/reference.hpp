// The judge of every back end: a problem carried out one element at a time, from its definition.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "reaxis/error.hpp"
#include "reaxis/move.hpp"

namespace reaxis::test {

using Bytes = std::vector<std::byte>;

Bytes random_bytes(Index size, std::uint64_t seed);

/// Calls `visit(source offset, destination offset, is padding)` for each element of the move.
void for_each_element(const Move& move, const std::function<void(Index, Index, bool)>& visit);

/// For problems without a cast; 4-bit elements included.
void run_reference(const Problem& problem, const std::byte* src, std::byte* dst);

/// How far past a cache line each operand's lowest byte lies.
struct Placement {
  int src = 0;
  int dst = 0;
};

using Runner = std::function<void(const std::byte* src, std::byte* dst)>;

/// Runs `run` from random data into a filled destination, and compares every byte with the
/// reference's, gaps and guard bytes included. The source ends where its allocation does, and
/// under AddressSanitizer the bytes before it are poisoned, so a stray read is caught too.
testing::AssertionResult matches_reference(const Problem& problem, Placement placement,
                                           const Runner& run);

/// The same twice more: with both operands right after a page that faults, and right before one.
testing::AssertionResult matches_beside_guard_pages(const Problem& problem, const Runner& run);

/// Whether `call` throws an `Error` of this code whose message holds `words`.
testing::AssertionResult refuses(const std::function<void()>& call, const std::string& words,
                                 ErrorCode code = ErrorCode::invalid_argument);

}  // namespace reaxis::test

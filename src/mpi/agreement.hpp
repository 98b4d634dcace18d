// How all ranks come to throw the same error. Every agreement opens with the same small reduction,
// so ranks that are in different calls, or in `fail_together`, still meet and find out.
#pragma once

#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "mpi/channel.hpp"
#include "reaxis/error.hpp"

namespace reaxis::mpi {

/// Something that must be the same on every rank.
struct Term {
  const char* name;
  std::string value;
};
using Terms = std::vector<Term>;

/// Runs `attempt`, which must make no collective call. Returns on all ranks if it succeeded
/// everywhere, with equal terms, for the same `call`. Otherwise all throw what the lowest rank at
/// fault found.
void agree(const Channel& channel, const char* call, FunctionRef<Terms()> attempt);

/// This rank's side of an agreement that it already knows to fail.
[[noreturn]] void object_to(const Channel& channel, const Error& error);

}  // namespace reaxis::mpi

#pragma once

#include <span>

#include "cpu/epilogue/kernels/cast_steps.hpp"
#include "cpu/epilogue/kernels/epilogue_kernels.hpp"
#include "cpu/kernels/kernels.hpp"

namespace reaxis::cpu {

/// A row of the one table of instruction sets.
struct Isa {
  const char* name;
  bool (*supported)();
  const Kernels* kernels;
  EpilogueKernel (*find_epilogue)(Number src, Number dst);
  const CastSteps* cast_steps;
};

/// Those that this processor can run, best first.
std::span<const Isa> available_isas();

/// The one for new plans. Throws if REAXIS_ISA names one that is not available.
const Isa& active_isa();

/// Makes any row the active one. Tests bring a row of their own.
void activate(const Isa& isa);

}  // namespace reaxis::cpu

#include "cpu/isa.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reaxis/runtime.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace reaxis {
namespace cpu {

// One for each `reaxis_add_isa` in src/CMakeLists.txt.
namespace baseline {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}

namespace {

constexpr Isa baseline_named(const char* name) {
  return {name, [] { return true; }, &baseline::kernels, baseline::find_epilogue_kernel,
          &baseline::cast_steps};
}

#if defined(__x86_64__)
// The AVX2 build also uses FMA and F16C, which a virtual machine may hide on their own.
bool has_avx2() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 &&
         (ecx & bit_FMA) != 0 && (ecx & bit_F16C) != 0;
}

// Processors without VBMI, such as Skylake, lower their clock for 512-bit instructions.
bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi");
}

constexpr Isa kIsas[] = {
    {"avx512", has_avx512, &avx512::kernels, avx512::find_epilogue_kernel, &avx512::cast_steps},
    {"avx2", has_avx2, &avx2::kernels, avx2::find_epilogue_kernel, &avx2::cast_steps},
    baseline_named("sse2")};
#elif defined(__aarch64__)
constexpr Isa kIsas[] = {baseline_named("neon")};
#else
constexpr Isa kIsas[] = {baseline_named("portable")};
#endif

constinit std::atomic<const Isa*> chosen_isa{nullptr};

const Isa& find_isa(const std::string& name, const char* asked_by) {
  std::string names;
  for (const Isa& isa : available_isas()) {
    if (name == isa.name) return isa;
    names += concat(names.empty() ? "" : ", ", isa.name);
  }
  refuse(asked_by, " ", quote(name), " is not available on this CPU; choose from: ", names);
}

}  // namespace

// Each row needs all that the later ones do.
std::span<const Isa> available_isas() {
  return {std::ranges::find_if(kIsas, [](const Isa& isa) { return isa.supported(); }),
          std::end(kIsas)};
}

const Isa& active_isa() {
  if (chosen_isa.load(std::memory_order_relaxed) == nullptr) {
    const char* forced = std::getenv("REAXIS_ISA");
    activate(forced != nullptr && *forced != '\0' ? find_isa(forced, "REAXIS_ISA")
                                                  : available_isas().front());
  }
  return *chosen_isa.load(std::memory_order_relaxed);
}

void activate(const Isa& isa) { chosen_isa.store(&isa, std::memory_order_relaxed); }

}  // namespace cpu

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Isa& isa : cpu::available_isas()) names.emplace_back(isa.name);
  return names;
}

std::string instruction_set() { return cpu::active_isa().name; }

void set_instruction_set(const std::string& name) {
  cpu::activate(cpu::find_isa(name, "instruction set"));
}

}  // namespace reaxis

#include "cpu/isa.hpp"

#include <atomic>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "cpu/kernels/kernels.hpp"
#include "reaxis/runtime.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace reaxis {
namespace cpu {
namespace {

constexpr int kUnchosen = -1;
constinit std::atomic<int> chosen_isa{kUnchosen};

std::vector<Isa> available() {
#ifdef __x86_64__
  // The AVX2 build also uses FMA and F16C, which a virtual machine may hide on their own.
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 &&
      (ecx & bit_FMA) != 0 && (ecx & bit_F16C) != 0) {
    return {Isa::avx2, Isa::baseline};
  }
#endif
  return {Isa::baseline};
}

Isa find_isa(const std::string& name, const char* asked_by) {
  std::string names;
  for (const Isa isa : available()) {
    if (name == name_of(isa)) return isa;
    names += concat(names.empty() ? "" : ", ", name_of(isa));
  }
  refuse(asked_by, " ", quote(name), " is not available on this CPU; choose from: ", names);
}

}  // namespace

const char* name_of(Isa isa) {
#if defined(__x86_64__)
  constexpr const char* kBaseline = "sse2";
#elif defined(__aarch64__)
  constexpr const char* kBaseline = "neon";
#else
  constexpr const char* kBaseline = "portable";
#endif
  return isa == Isa::avx2 ? "avx2" : kBaseline;
}

Isa active_isa() {
  int isa = chosen_isa.load(std::memory_order_relaxed);
  if (isa == kUnchosen) {
    const char* forced = std::getenv("REAXIS_ISA");
    const bool is_forced = forced != nullptr && *forced != '\0';
    isa = static_cast<int>(is_forced ? find_isa(forced, "REAXIS_ISA") : available().front());
    chosen_isa.store(isa, std::memory_order_relaxed);
  }
  return static_cast<Isa>(isa);
}

const Kernels& active_kernels() {
  [[maybe_unused]] const Isa isa = active_isa();
#ifdef __x86_64__
  if (isa == Isa::avx2) return avx2::kernels;
#endif
  return baseline::kernels;
}

}  // namespace cpu

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Isa isa : cpu::available()) names.emplace_back(cpu::name_of(isa));
  return names;
}

std::string instruction_set() { return cpu::name_of(cpu::active_isa()); }

void set_instruction_set(const std::string& name) {
  cpu::chosen_isa.store(static_cast<int>(cpu::find_isa(name, "instruction set")));
}

}  // namespace reaxis

#include "reaxis/cuda.hpp"

#include <nanobind/stl/string.h>

#include <memory>

#include "binding/binding.hpp"
#include "core/fail.hpp"
#include "cuda/emulator/emulator.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

void synchronize(Device device, std::uintptr_t stream) {
  cuda::Runtime& runtime = cuda::active_runtime();
  const cuda::DeviceScope scope(runtime, device);
  runtime.synchronize(reinterpret_cast<void*>(stream));
}

#ifdef REAXIS_CUDA_EMULATOR
// Active within a `with` block, so that its end does not depend on the garbage collector.
struct EmulatorScope {
  cuda::EmulatorOptions options;
  std::unique_ptr<cuda::Emulator> active;

  [[nodiscard]] cuda::Emulator& get() const {
    if (!active) refuse("the emulator is used outside its with block");
    return *active;
  }
};

void bind_counters(nb::module_& module) {
  nb::class_<cuda::Traffic>(module, "CudaTraffic")
      .def_ro("bytes", &cuda::Traffic::bytes)
      .def_ro("vector_bytes", &cuda::Traffic::vector_bytes)
      .def_ro("warp_sectors", &cuda::Traffic::warp_sectors)
      .def_ro("block_sectors", &cuda::Traffic::block_sectors);
  nb::class_<cuda::Counters>(module, "CudaCounters")
      .def_ro("launches", &cuda::Counters::launches)
      .def_ro("blocks", &cuda::Counters::blocks)
      .def_ro("reads", &cuda::Counters::reads)
      .def_ro("writes", &cuda::Counters::writes)
      .def_ro("wavefronts", &cuda::Counters::wavefronts)
      .def_ro("bank_conflicts", &cuda::Counters::bank_conflicts);
}

void bind_emulator(nb::module_& module) {
  nb::class_<EmulatorScope>(
      module, "CudaEmulator",
      "For tests: runs GPU work on the CPU, taking its pointers as the host's.")
      .def(
          "__init__",
          [](EmulatorScope* self, bool counts, Index sampled_blocks) {
            new (self) EmulatorScope{{.counts = counts, .sampled_blocks = sampled_blocks}, nullptr};
          },
          "counts"_a = false, "sampled_blocks"_a = 0)
      .def(
          "__enter__",
          [](EmulatorScope& self) -> EmulatorScope& {
            self.active.reset();
            self.active = std::make_unique<cuda::Emulator>(self.options);
            return self;
          },
          nb::rv_policy::none)
      .def(
          "__exit__", [](EmulatorScope& self, const nb::args& /*error*/) { self.active.reset(); },
          nb::sig("def __exit__(self, *error: object) -> None"))
      .def_prop_ro("counters", [](const EmulatorScope& self) { return self.get().counters; })
      .def_prop_ro("synchronizations",
                   [](const EmulatorScope& self) { return self.get().synchronizations; })
      .def_prop_ro("allocations", [](const EmulatorScope& self) { return self.get().allocations; })
      .def_prop_ro("last_device", [](const EmulatorScope& self) { return self.get().last_device; })
      .def_prop_ro("last_stream", [](const EmulatorScope& self) {
        return reinterpret_cast<std::uintptr_t>(self.get().last_stream);
      });
}
#endif

}  // namespace

void bind_cuda(nb::module_& module) {
  module.def("cuda_is_built", cuda::is_built);
  module.def("cuda_device_count", cuda::device_count, WithoutGil());
  module.def("cuda_why_unusable", cuda::why_unusable, "device"_a, WithoutGil());
  module.def("cuda_synchronize", synchronize, "device"_a, "stream"_a, WithoutGil());
#ifdef REAXIS_CUDA_EMULATOR
  bind_counters(module);
  bind_emulator(module);
#endif
}

}  // namespace reaxis::python

#include "reaxis/block_scales.hpp"

#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "reaxis/files.hpp"

namespace reaxis::python {

void bind_block_scales(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Blocks>(module, "Blocks")
      .def(nb::init<Dims, Dims, int>(), "shape"_a, "block"_a, "item_bits"_a);
  module.def(
      "keeps_its_scales",
      [](const FileJob& weight, const Blocks& src, const Blocks& dst,
         const std::vector<FileJob>& scale_jobs, const Blocks& scale_src, const Blocks& scale_dst) {
        std::vector<BlockMoves> scales;
        scales.reserve(scale_jobs.size());
        for (const FileJob& job : scale_jobs) scales.push_back({job.problem, scale_src, scale_dst});
        return keeps_its_scales({weight.problem, src, dst}, scales);
      },
      "weight"_a, "src"_a, "dst"_a, "scale_jobs"_a, "scale_src"_a, "scale_dst"_a, WithoutGil());
}

}  // namespace reaxis::python

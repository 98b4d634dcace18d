#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "reaxis/ascend/tiling.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;
using namespace ascend;

// Small records cross as tuples; the package gives them their names.
template <class Note>
std::vector<std::pair<std::string, std::string>> pairs(const std::vector<Note>& notes) {
  std::vector<std::pair<std::string, std::string>> result;
  result.reserve(notes.size());
  for (const Note& note : notes) result.emplace_back(note.name, note.text);
  return result;
}

std::tuple<Index, Dims, Dims> as_tuple(const Tile& tile) {
  return {tile.core, tile.origin, tile.extent};
}

std::tuple<std::string, Index, Index> as_tuple(const Chip& chip) {
  return {chip.name, chip.cores, chip.ub_bytes};
}

void bind_info(nb::module_& module) {
  using Info = TilingInfo;
  nb::class_<TilingField>(module, "TilingField")
      .def_ro("name", &TilingField::name)
      .def_ro("values", &TilingField::values);
  nb::class_<Info>(module, "TilingInfo")
      .def_prop_ro("chip", [](const Info& info) { return as_tuple(info.chip); })
      .def_ro("shape", &Info::shape)
      .def_ro("axes", &Info::axes)
      .def_ro("reduced_shape", &Info::reduced_shape)
      .def_ro("reduced_axes", &Info::reduced_axes)
      .def_ro("key", &Info::key)
      .def_ro("strategy", &Info::strategy)
      .def_ro("reason", &Info::reason)
      .def_prop_ro("passed_over", [](const Info& info) { return pairs(info.passed_over); })
      .def_ro("cores", &Info::cores)
      .def_ro("workspace", &Info::workspace)
      .def_ro("fields", &Info::fields)
      .def_ro("simt_runs", &Info::simt_runs)
      .def_ro("tiled_shape", &Info::tiled_shape)
      .def_ro("tile_count", &Info::tile_count)
      .def_ro("core_elements", &Info::core_elements)
      .def_prop_ro("buffer",
                   [](const Info& info) {
                     const BufferUse& use = info.buffer;
                     return std::tuple(use.slots, use.buffers_per_slot, use.buffer_bytes,
                                       use.tile_bytes, use.index_bytes);
                   })
      .def_ro("read_burst_bytes", &Info::read_burst_bytes)
      .def_ro("write_burst_bytes", &Info::write_burst_bytes)
      .def_prop_ro("findings", [](const Info& info) { return pairs(info.findings); })
      .def_prop_ro("warnings", [](const Info& info) { return pairs(info.warnings); });
}

void bind_profile(nb::module_& module) {
  nb::class_<Profile>(module, "KernelProfile")
      .def_ro("read_bytes", &Profile::read_bytes)
      .def_ro("written_bytes", &Profile::written_bytes)
      .def_ro("bursts", &Profile::bursts)
      .def_ro("burst_efficiency", &Profile::burst_efficiency)
      .def_ro("loads", &Profile::loads)
      .def_ro("overlapped_loads", &Profile::overlapped_loads)
      .def_prop_ro("findings", [](const Profile& profile) { return pairs(profile.findings); })
      .def_prop_ro("stages", [](const Profile& profile) {
        std::vector<std::pair<std::string, Index>> stages;
        stages.reserve(profile.stages.size());
        for (const Stage& stage : profile.stages)
          stages.emplace_back(to_string(stage.pipe), stage.step);
        return stages;
      });
}

}  // namespace

void bind_tiling(nb::module_& module) {
  using Size = std::optional<Index>;
  bind_info(module);
  bind_profile(module);
  nb::class_<TilingOptions>(module, "TilingOptions")
      .def(
          "__init__",
          [](TilingOptions* self, const std::string& chip, bool gather, bool vconv, Size cores,
             Size ub_bytes, Size small_shape_bytes, Size share_alignment_bytes, bool simt_runs) {
            new (self) TilingOptions{
                chip,     cores, ub_bytes, gather, vconv, small_shape_bytes, share_alignment_bytes,
                simt_runs};
          },
          "chip"_a, "gather"_a, "vconv"_a, "cores"_a = nb::none(), "ub_bytes"_a = nb::none(),
          "small_shape_bytes"_a = nb::none(), "share_alignment_bytes"_a = nb::none(),
          "simt_runs"_a = false);
  nb::class_<Tiling>(module, "Tiling")
      .def_prop_ro("info", &Tiling::info)
      .def(
          "tile", [](const Tiling& self, Index number) { return as_tuple(self.tile(number)); },
          "number"_a)
      .def(
          "tile_at",
          [](const Tiling& self, const Dims& position) { return as_tuple(self.tile_at(position)); },
          "position"_a)
      .def(
          "profile", [](const Tiling& self) { return self.profile(); }, WithoutGil());

  module.def("tiling", tiling, "shape"_a, "axes"_a, "dtype"_a, "options"_a);
  module.def("tiling_v2", tiling_v2, "shape"_a, "axes"_a, "dtype"_a, "options"_a);
  module.def(
      "find_chip", [](const std::string& name) { return as_tuple(find_chip(name)); }, "name"_a);
  module.def(
      "permute_operator",
      [](const Dims& shape, const Dims& axes, DType dtype, const std::string& chip) {
        const OperatorChoice choice = permute_operator(shape, axes, dtype, chip);
        return std::pair(choice.name, choice.reason);
      },
      "shape"_a, "axes"_a, "dtype"_a, "chip"_a);
}

}  // namespace reaxis::python

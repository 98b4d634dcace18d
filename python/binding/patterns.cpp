#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "binding/binding.hpp"
#include "binding/operation.hpp"
#include "reaxis/pack.hpp"
#include "reaxis/rearrange.hpp"
#include "reaxis/regrouping.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

using NamedSizes = std::vector<std::pair<std::string, Index>>;

AxisSizes as_axis_sizes(const NamedSizes& sizes) {
  AxisSizes named;
  for (const auto& [name, extent] : sizes) named.push_back({name, extent});
  return named;
}

class Pattern : public OldOperation {
 public:
  /// With `undoes`, it leads back to a source of that shape.
  Pattern(std::string text, const NamedSizes& sizes, bool repeats, bool pads,
          const std::optional<Dims>& undoes)
      : text_(std::move(text)),
        sizes_(as_axis_sizes(sizes)),
        options_{repeats, pads},
        undoes_(undoes) {}

  [[nodiscard]] Dims result_shape(const TensorDesc& src, DType /*dtype*/) const override {
    return resolve(src.shape).result_shape();
  }
  [[nodiscard]] Step prepare(const TensorDesc& src, const TensorDesc& /*dst*/) const override {
    return
        [resolved = resolve(src.shape)](const View& from, const View& to, const Options& options) {
          rearrange(from, to, resolved, options);
        };
  }

  [[nodiscard]] Rearrangement resolve(const Dims& shape) const {
    if (undoes_) return Rearrangement(*undoes_, text_, sizes_, options_).inverse();
    return {shape, text_, sizes_, options_};
  }

 private:
  std::string text_;
  AxisSizes sizes_;
  PatternOptions options_;
  std::optional<Dims> undoes_;
};

void bind_rearrange(nb::module_& module) {
  nb::class_<Rearrangement>(module, "Rearrangement")
      .def(
          "__init__",
          [](Rearrangement* self, const Dims& shape, const std::string& pattern,
             const NamedSizes& sizes) {
            new (self) Rearrangement(shape, pattern, as_axis_sizes(sizes));
          },
          "shape"_a, "pattern"_a, "sizes"_a)
      .def_prop_ro("result_shape", &Rearrangement::result_shape)
      .def_prop_ro("factors", &Rearrangement::factors)
      .def_prop_ro("axes", &Rearrangement::axes);
  module.def("pattern_takes_rank", pattern_takes_rank, "pattern"_a, "rank"_a);
  nb::class_<Pattern, OldOperation>(module, "Pattern")
      .def(
          nb::init<const std::string&, const NamedSizes&, bool, bool, const std::optional<Dims>&>(),
          "text"_a, "sizes"_a, "repeats"_a, "pads"_a, "undoes"_a.none())
      .def("resolve", &Pattern::resolve, "shape"_a);
}

void bind_lists(nb::module_& module) {
  using Views = std::vector<View>;
  module.def(
      "stack",
      [](const Views& items, const View& dst, const Rearrangement& rearrangement,
         const Options& options) {
        stack(std::vector<ConstView>(items.begin(), items.end()), dst, rearrangement, options);
      },
      "items"_a, "dst"_a, "rearrangement"_a, "options"_a, WithoutGil());
  module.def(
      "pack",
      [](const Views& parts, const View& dst, std::string_view pattern, const Options& options) {
        pack(std::vector<ConstView>(parts.begin(), parts.end()), dst, pattern, options);
      },
      "parts"_a, "dst"_a, "pattern"_a, "options"_a, WithoutGil());
  module.def(
      "unpack",
      [](const View& src, const Views& parts, std::string_view pattern, const Options& options) {
        unpack(src, parts, pattern, options);
      },
      "src"_a, "parts"_a, "pattern"_a, "options"_a, WithoutGil());
  module.def(
      "named_around_star",
      [](std::string_view pattern) {
        const Packing packing(pattern);
        return std::pair(packing.leading, packing.trailing);
      },
      "pattern"_a);
  module.def(
      "joined_shape",
      [](const std::vector<Dims>& parts, std::string_view pattern) {
        return joined_shape(parts, pattern);
      },
      "parts"_a, "pattern"_a);
  module.def(
      "split_shapes",
      [](const Dims& whole, const std::vector<Dims>& stars, std::string_view pattern) {
        return split_shapes(whole, stars, pattern);
      },
      "whole"_a, "stars"_a, "pattern"_a);
}

void bind_regroupings(nb::module_& module) {
  using detail::Regrouping;
  nb::class_<Regrouping::Factor>(module, "Factor")
      .def_ro("name", &Regrouping::Factor::name)
      .def_ro("extent", &Regrouping::Factor::extent);
  nb::class_<Regrouping>(module, "Regrouping")
      .def_ro("factors", &Regrouping::factors)
      .def_ro("source", &Regrouping::from)
      .def_ro("result", &Regrouping::to);
  module.def("regrouping_of", detail::regrouping_of, "pattern"_a, "rank"_a, "repeats"_a);
  module.def("regroupings_of", detail::regroupings_of, "src_shape"_a, "conversion"_a,
             "dst_dtype"_a);
}

}  // namespace

void bind_patterns(nb::module_& module) {
  bind_rearrange(module);
  bind_lists(module);
  bind_regroupings(module);
}

}  // namespace reaxis::python

#include "reaxis/convert.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "layout/names.hpp"
#include "layout/storage.hpp"

namespace reaxis {
namespace {

using detail::Blocking;
using layout::Storage;

constexpr const char* kSource = "the source";
constexpr const char* kDestination = "the destination";

void check_same_axes(const Layout& from, const Layout& to) {
  const Blocking& a = Blocking::of(from);
  const Blocking& b = Blocking::of(to);
  if (!a.has_axes_of(b) && a.has_natural_order() != b.has_natural_order()) {
    const Layout& unknown = a.has_natural_order() ? to : from;
    refuse("layouts ", from, " and ", to, " do not hold the same tensor: ", unknown,
           " converts only to other orders of its letters. If it is meant as a name, ",
           layout::suggest_names(unknown.name()));
  }
  if (a.has_leading_axes || b.has_leading_axes || a.has_axes_of(b)) return;
  refuse("layouts ", from, " and ", to, " do not hold the same tensor: one has the axes ",
         to_upper(a.letters), " (rank ", a.letters.size(), "), the other ", to_upper(b.letters),
         " (rank ", b.letters.size(), ")");
}

Dims inferred_shape(const Layout& layout, const Dims& stored, const char* name) {
  const int rank = layout::logical_rank(layout, stored, name);
  return Storage(layout, nullptr, rank, layout::c0_of_stored(layout, stored, name))
      .padded_logical_shape(stored);
}

Storage source_storage(const Dims& stored, const Conversion& conversion, int rank) {
  return {conversion.from, &conversion.to, rank,
          layout::c0_of_stored(conversion.from, stored, kSource)};
}

// `shape` is as `Conversion::shape`, and `shape_name` says where it came from.
Dims checked_logical_shape(const Dims& stored, const Conversion& conversion, const Dims* shape,
                           const char* shape_name) {
  const Layout& from = conversion.from;
  check_same_axes(from, conversion.to);
  // A plain source's own shape is accepted too, in whatever order that is.
  const bool infer = shape == nullptr || (from.is_plain() && *shape == stored);
  const Dims logical = infer ? inferred_shape(from, stored, kSource)
                       : conversion.to.is_plain()
                           ? inferred_shape(conversion.to, *shape, shape_name)
                           : *shape;
  source_storage(stored, conversion, logical.size()).check(stored, logical, kSource);
  return logical;
}

}  // namespace

Dims logical_shape(const Dims& src_shape, const Conversion& conversion) {
  return checked_logical_shape(src_shape, conversion,
                               conversion.shape ? &*conversion.shape : nullptr,
                               "the result that shape asks for");
}

Dims converted_shape(const Dims& src_shape, const Conversion& conversion, DType dst_dtype) {
  const Dims logical = logical_shape(src_shape, conversion);
  const Layout& to = conversion.to;
  return Storage(to, &conversion.from, logical.size(), layout::c0_for(to, dst_dtype))
      .shape_for(logical);
}

Conversion inverse(const Dims& src_shape, const Conversion& conversion) {
  const Layout& from = conversion.from;
  const Dims logical = logical_shape(src_shape, conversion);
  if (from.is_plain()) return {conversion.to, from, src_shape};
  // The source's C0 need not be the default for its type.
  return {conversion.to, Layout(from.full_name(), src_shape.back()), logical};
}

Problem lower_convert(const TensorDesc& src, const TensorDesc& dst, const Conversion& conversion) {
  check_tensor(src, kSource);
  check_destination(dst, kDestination);
  const bool shape_from_dst =
      !conversion.shape && conversion.to.is_plain() && !conversion.from.is_plain();
  const Dims logical = shape_from_dst
                           ? checked_logical_shape(src.shape, conversion, &dst.shape, kDestination)
                           : logical_shape(src.shape, conversion);
  const Storage to(conversion.to, &conversion.from, logical.size(),
                   layout::c0_of_stored(conversion.to, dst.shape, kDestination));
  to.check(dst.shape, logical, kDestination);

  Problem problem{{}, src.dtype, dst.dtype, src.device, dst.device};
  if (element_count(logical) == 0 || src.dtype.width() == 0 || dst.dtype.width() == 0) {
    return problem;
  }
  const Storage from = source_storage(src.shape, conversion, logical.size());
  problem.moves = layout::lower_maps(from.maps(src, logical), to.maps(dst, logical), logical);
  return problem;
}

void convert(const ConstView& src, const View& dst, const Conversion& conversion,
             const Options& options) {
  execute(lower_convert(src, dst, conversion), src.data, dst.data, options);
}

}  // namespace reaxis

#include "capi/arguments.hpp"

#include <cmath>
#include <span>

#include "core/order.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::capi {
namespace {

// In the order of their codes, from 1.
constexpr DType kTypes[] = {kInt8,    kInt16,        kInt32,     kInt64,      kUInt8,
                            kUInt16,  kUInt32,       kUInt64,    kFloat16,    kBFloat16,
                            kFloat32, kFloat64,      kComplex64, kComplex128, kNibble,
                            kBool,    kFloat8E4M3FN, kFloat8E5M2};
static_assert(std::size(kTypes) == REAXIS_FLOAT8_E5M2);

Dims dims_of(const std::int64_t* values, std::int32_t rank, const char* owner) {
  if (rank < 0 || rank > kMaxRank) {
    refuse(owner, " has rank ", rank, ", but ranks go from 0 to ", kMaxRank);
  }
  if (rank > 0 && values == nullptr) refuse(owner, " has rank ", rank, ", but its shape is null");
  return std::span(values, static_cast<std::size_t>(rank));
}

}  // namespace

DType dtype_of(std::int32_t code, const char* name) {
  if (code < 0) return DType::opaque(-Index{code});
  const std::int32_t type = code & ~REAXIS_SWAPPED;
  if (type == 0 || type > std::ssize(kTypes)) {
    fail(ErrorCode::invalid_type, name, " has dtype ", code, ", which names no element type");
  }
  return type == code ? kTypes[type - 1] : kTypes[type - 1].byte_swapped();
}

TensorDesc tensor_of(const reaxis_tensor* tensor, const char* name) {
  const reaxis_tensor& given = required(tensor, name);
  if (given.order != REAXIS_ROW_MAJOR && given.order != REAXIS_COLUMN_MAJOR) {
    refuse(name, " has order ", given.order, ", not REAXIS_ROW_MAJOR or REAXIS_COLUMN_MAJOR");
  }
  if (given.device < 0) refuse(name, " has device ", given.device, ", which is negative");
  const Device device =
      given.device == REAXIS_CPU ? Device{} : Device::cuda(given.device - REAXIS_CUDA);
  const DType dtype = dtype_of(given.dtype, name);
  const Dims shape = dims_of(given.shape, given.rank, name);
  if (given.strides != nullptr) {
    return {shape, dims_of(given.strides, given.rank, name), dtype, device};
  }
  if (given.order == REAXIS_ROW_MAJOR) return {shape, dtype, device};
  return {shape, reversed(dense_strides(reversed(shape), dtype)), dtype, device};
}

Dims axes_of(const std::int64_t* axes, int rank) {
  return axes == nullptr ? reversed_axes(rank) : dims_of(axes, rank, "axes");
}

Operation operation_of(const reaxis_pattern* pattern) {
  const reaxis_pattern& given = required(pattern, "pattern");
  if (given.size_count < 0) refuse("pattern->size_count is ", given.size_count, ", below 0");
  AxisSizes sizes;
  for (int i = 0; i < given.size_count; ++i) {
    const reaxis_axis_size& size = (&required(given.sizes, "pattern->sizes"))[i];
    sizes.push_back({&required(size.name, "a name in pattern->sizes"), size.extent});
  }
  return Operation::pattern(&required(given.text, "pattern->text"), std::move(sizes),
                            {.repeat = given.repeat != 0, .pad = given.pad != 0});
}

Operation operation_of(const reaxis_conversion* conversion) {
  const reaxis_conversion& given = required(conversion, "conversion");
  Conversion result{Layout(&required(given.from, "conversion->from")),
                    Layout(&required(given.to, "conversion->to"),
                           given.c0 == 0 ? std::nullopt : std::optional(given.c0))};
  if (given.shape != nullptr || given.rank != 0) {
    result.shape = dims_of(given.shape, given.rank, "conversion");
  }
  return Operation::layout(std::move(result));
}

Options options_of(const reaxis_options* options) {
  if (options == nullptr) return {};
  return {.threads = options->threads, .stream = options->stream};
}

Scaling::Scaling(const reaxis_scaling* scaling, const TensorDesc& dst) {
  if (scaling == nullptr) return;
  const bool is_zero = scaling->alpha == 0 && scaling->alpha_imag == 0;
  if (is_zero && !std::signbit(scaling->alpha)) {
    refuse("scaling->alpha is 0, as if left unset: set it to 1, or to REAXIS_ALPHA_ZERO (-0.0) ",
           "for a factor of 0");
  }
  scalars_ = {.alpha = {is_zero ? 0.0 : scaling->alpha, scaling->alpha_imag},
              .beta = {scaling->beta, scaling->beta_imag},
              .conj = scaling->conj != 0};
  if (scaling->scale == nullptr && scaling->offset == nullptr) return;
  // An axis out of range reads nothing here, and is refused below.
  const Index axis = scaling->channel_axis + Index{scaling->channel_axis < 0 ? dst.rank() : 0};
  const Index count = axis >= 0 && axis < dst.rank() ? std::max(dst.shape[axis], Index{0}) : 0;
  const auto values = [count](const double* first) {
    return first == nullptr ? std::vector<double>() : std::vector<double>(first, first + count);
  };
  channels_.emplace(dst, scaling->channel_axis, values(scaling->scale), values(scaling->offset));
}

Arithmetic Scaling::arithmetic() const {
  Arithmetic arithmetic = scalars_;
  if (channels_) arithmetic.channels = &*channels_;
  return arithmetic;
}

}  // namespace reaxis::capi

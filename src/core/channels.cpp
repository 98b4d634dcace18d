#include "core/channels.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/number_kinds.hpp"

namespace reaxis {
namespace {

// A channel that lasts for fewer elements than this is not worth a kernel call of its own.
constexpr Index kMinElementsPerCall = 64;
// Entries past the first cycle, and so the least that one call covers; few enough to stay in L1.
constexpr Index kRunEntries = 512;
// Spelling out a longer cycle costs more than it saves.
constexpr Index kMaxCycleEntries = Index{1} << 18;

ChannelIndex index_of(const TensorDesc& dst, Index channel_axis) {
  ChannelIndex index;
  if (dst.shape[channel_axis] == 1 || element_count(dst.shape) == 0) {
    index.stride = std::uint64_t{1} << 62;  // one channel that never ends
    return index;
  }
  index.count = dst.shape[channel_axis];
  index.stride = magnitude(dst.strides[channel_axis]);

  Dims inner_first;
  for (int axis = 0; axis < dst.rank(); ++axis) {
    if (dst.shape[axis] > 1) inner_first.push_back(axis);
  }
  std::sort(inner_first.begin(), inner_first.end(), [&](Index a, Index b) {
    return magnitude(dst.strides[a]) < magnitude(dst.strides[b]);
  });

  std::uint64_t reach = dst.dtype.width();
  std::uint64_t period = index.stride * index.count;
  for (const Index axis : inner_first) {
    const std::uint64_t stride = magnitude(dst.strides[axis]);
    const bool needs_pitch = stride > index.stride && stride % period != 0;
    if ((stride >= index.stride && stride < reach) ||
        (needs_pitch && index.pitch_count == ChannelIndex::kMaxPitches)) {
      fail(ErrorCode::unsupported,
           "a scale or offset per channel needs a destination whose axes nest, with gaps after at "
           "most ",
           ChannelIndex::kMaxPitches, " of them, not shape ", dst.shape, " with strides ",
           dst.strides);
    }
    if (needs_pitch) index.pitches[index.pitch_count++] = period = stride;
    const std::uint64_t span = stride * (dst.shape[axis] - 1);
    reach += span;
    if (dst.strides[axis] < 0) index.shift += span;
  }
  std::reverse(index.pitches, index.pitches + index.pitch_count);
  return index;
}

std::vector<double> one_per_channel(const std::vector<double>& given, const char* name,
                                    double neutral, const TensorDesc& dst, Index axis) {
  const Index count = dst.shape[axis];
  if (given.size() > 1 && std::ssize(given) != count) {
    refuse(name, " has ", given.size(), " values, but axis ", axis, " of the result, of shape ",
           dst.shape, ", has ", count, " positions");
  }
  std::vector<double> values = given;
  values.resize(element_count(dst.shape) == 0 ? 1 : count, given.empty() ? neutral : given[0]);
  if (dst.strides[axis] < 0) std::reverse(values.begin(), values.end());
  return values;
}

template <class Real>
std::vector<Real> spell_out(const std::vector<double>& values, Index repeats) {
  std::vector<Real> run;
  const Index cycle = std::ssize(values) * repeats;
  run.reserve(cycle + kRunEntries);
  for (const double value : values) run.insert(run.end(), repeats, static_cast<Real>(value));
  for (Index i = 0; i < kRunEntries; ++i) run.push_back(run[i]);
  return run;
}

template <class Real>
ChannelTerms<Real> spell_out(const ChannelTerms<double>& channels, Index repeats) {
  return {spell_out<Real>(channels.scale, repeats), spell_out<Real>(channels.offset, repeats)};
}

}  // namespace

PerChannel::PerChannel(const TensorDesc& dst, Index axis, const std::vector<double>& scale,
                       const std::vector<double>& offset) try {
  check_destination(dst, "the destination");
  if (axis < -dst.rank() || axis >= dst.rank()) {
    refuse("channel axis ", axis, " is out of range for a result of rank ", dst.rank());
  }
  if (axis < 0) axis += dst.rank();
  if (!is_number(dst.dtype) || is_complex(dst.dtype)) {
    fail(ErrorCode::invalid_type, "a scale or offset needs real elements, not ", dst.dtype);
  }

  auto tables = std::make_shared<Tables>();
  tables->dtype = dst.dtype;
  tables->index = index_of(dst, axis);
  tables->channels = {one_per_channel(scale, "scale", 1.0, dst, axis),
                      one_per_channel(offset, "offset", -0.0, dst, axis)};

  const auto stride = static_cast<Index>(tables->index.stride);
  const Index repeats = stride / dst.dtype.width();
  if (stride % dst.dtype.width() == 0 && repeats < kMinElementsPerCall &&
      (repeats == 1 || repeats * dst.shape[axis] <= kMaxCycleEntries)) {
    tables->run_of_floats = spell_out<float>(tables->channels, repeats);
    tables->run_of_doubles = spell_out<double>(tables->channels, repeats);
  }
  tables_ = std::move(tables);
} catch (const std::bad_alloc&) {
  fail(ErrorCode::out_of_memory, "cannot allocate a scale and an offset for each channel");
}

}  // namespace reaxis

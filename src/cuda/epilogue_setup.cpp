#include "cuda/epilogue_setup.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/fail.hpp"
#include "cuda/program.hpp"

namespace reaxis::cuda {
namespace {

void describe_types(DType src, DType dst, bool aligned, Epilogue& epilogue) {
  epilogue.src_width = static_cast<U32>(src.width());
  epilogue.dst_width = static_cast<U32>(dst.width());
  epilogue.has_forms = epilogue.formula.is_common && aligned;
  epilogue.src_shift = std::countr_zero(epilogue.src_width);
  epilogue.dst_shift = std::countr_zero(epilogue.dst_width);
  epilogue.group_size = epilogue.has_forms ? group_size(epilogue.src_width, epilogue.dst_width) : 1;
  if (!epilogue.has_forms) return;
  epilogue.src_form = form_of(src);
  epilogue.dst_form = form_of(dst);
  epilogue.sign_bit = is_signed_integer(src) ? U32{1} << (src.bits - 1) : 0;
  epilogue.lowest = dst == kInt8 ? -128 : 0;
  epilogue.alpha = static_cast<float>(epilogue.formula.alpha_real);
  epilogue.beta = static_cast<float>(epilogue.formula.beta_real);
}

void describe_channels(const ChannelIndex& index, const std::byte* dst, Channels& channels) {
  const auto divisor = [](U64 value) { return WideDivisor::of(static_cast<Index>(value)); };
  channels.exist = true;
  channels.origin = displaced(dst, -static_cast<Index>(index.shift));
  channels.pitch_count = index.pitch_count;
  std::transform(index.pitches, index.pitches + index.pitch_count, channels.pitches, divisor);
  channels.stride = divisor(index.stride);
  channels.near_stride = static_cast<int>(std::min<U64>(index.stride, Channels::kFar));
  channels.count = divisor(index.count);
}

template <class Real>
void write_terms(const ChannelTerms<double>& terms, double alpha, void* table) {
  for (std::size_t i = 0; i < terms.scale.size(); ++i) {
    const Term<Real> term{static_cast<Real>(alpha) * static_cast<Real>(terms.scale[i]),
                          static_cast<Real>(terms.offset[i])};
    std::memcpy(static_cast<std::byte*>(table) + i * sizeof term, &term, sizeof term);
  }
}

}  // namespace

void with_epilogue(const Call& call, DType src, DType dst, const Arithmetic& arithmetic,
                   bool aligned, FunctionRef<void(const Call&)> launch) {
  Epilogue epilogue{};
  epilogue.formula = Formula(src, dst, arithmetic);
  describe_types(src, dst, aligned, epilogue);
  const Call computing{call.runtime, call.stream, call.src, call.dst, &epilogue};
  if (arithmetic.channels == nullptr) return launch(computing);

  const PerChannel::Tables& tables = arithmetic.channels->tables();
  describe_channels(tables.index, call.dst, epilogue.channels);
  const double alpha = std::exchange(epilogue.formula.alpha_real, 1.0);
  const bool in_double = epilogue.formula.in_double;
  const auto write = in_double ? write_terms<double> : write_terms<float>;
  const Index count = std::ssize(tables.channels.scale);
  if (count <= Channels::kMaxInline) {
    write(tables.channels, alpha, epilogue.channels.inline_table);
    return launch(computing);
  }
  if (count > Channels::kMaxCount) {
    fail(ErrorCode::unsupported, "a GPU scales at most 2^31 channels, not ", count);
  }
  if (call.runtime.is_capturing(call.stream)) {
    fail(ErrorCode::unsupported, "a CUDA graph can capture a scale and an offset for at most ",
         Channels::kMaxInline, " channels, not ", count);
  }
  std::vector<std::byte> table(count * (in_double ? sizeof(Term<double>) : sizeof(Term<float>)));
  write(tables.channels, alpha, table.data());
  with_device_memory(call.runtime, std::ssize(table), call.stream, [&](std::byte* memory) {
    call.runtime.copy(memory, table.data(), std::ssize(table), call.stream);
    epilogue.channels.table = memory;
    launch(computing);
  });
}

}  // namespace reaxis::cuda

#include "ops/fill.hpp"

#include <cstring>

#include "core/simplify.hpp"
#include "plan/execute.hpp"

namespace reaxis::ops {

void Filler::lengthen_row(const std::byte* value, DType dtype, Index bytes) {
  if (std::exchange(value_, value) != value) filled_ = 0;
  if (filled_ >= bytes) return;
  if (value == nullptr) {
    std::memset(row_, 0, filled_ = bytes);
    return;
  }
  if (filled_ == 0) {
    const Move one;
    execute_checked({{&one, 1}, dtype, dst_.dtype}, value, row_, {});
    filled_ = dst_.dtype.width();
  }
  while (filled_ < bytes) {
    const Index more = std::min(filled_, bytes - filled_);
    std::memcpy(row_ + filled_, row_, more);
    filled_ += more;
  }
}

void Filler::fill(Move box, const std::byte* value, DType dtype) {
  const Options plain{.threads = options_.threads, .stream = options_.stream};
  const Index width = dst_.dtype.width();
  box.src_offset = 0;
  simplify_in_place(box);
  if (!dst_.device.is_cpu() || width > kRowBytes || box.axes.empty()) {
    if (value == nullptr) box.axes.push_back({1, 0, width, 1});
    return value == nullptr ? execute_move(box, dst_, dst_, plain)
                            : execute_checked({{&box, 1}, dtype, dst_.dtype, {}, dst_.device},
                                              value, dst_.data, plain);
  }
  const auto run = [&] {
    execute_checked({{&box, 1}, dst_.dtype, dst_.dtype}, row_, dst_.data, plain);
  };
  const Axis whole = box.axes.back();
  const Index length = std::min(whole.extent, kRowBytes / width);
  lengthen_row(value, dtype, length * width);
  box.axes.back() = {whole.extent / length, 0, length * whole.dst_stride};
  box.axes.push_back({length, width, whole.dst_stride});
  run();
  if (const Index rest = whole.extent % length; rest > 0) {
    box.axes.pop_back();
    box.axes.back() = {rest, width, whole.dst_stride};
    box.dst_offset += (whole.extent - rest) * whole.dst_stride;
    run();
  }
}

}  // namespace reaxis::ops

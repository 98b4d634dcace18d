// NumPy's functions that only move data, on views. Each is an `Operation`. If a
// source overlaps `dst`, the result is as if it had been copied first.
#pragma once

#include "reaxis/operation.hpp"

namespace reaxis {

inline void concatenate(std::span<const ConstView> parts, const View& dst, Index axis = 0,
                        const Options& options = {}) {
  Operation::concatenate(axis).run(parts, {&dst, 1}, options);
}

inline void stack(std::span<const ConstView> items, const View& dst, Index axis = 0,
                  const Options& options = {}) {
  Operation::stack().then(Operation::move_axis(0, axis)).run(items, {&dst, 1}, options);
}

/// Of every axis.
inline void flip(const ConstView& src, const View& dst) { Operation::flip().run(src, dst); }
inline void flip(const ConstView& src, const View& dst, const Dims& axes,
                 const Options& options = {}) {
  Operation::flip(axes).run(src, dst, options);
}

/// Of all elements, as one row.
inline void roll(const ConstView& src, const View& dst, Index shift) {
  Operation::roll({shift}).run(src, dst);
}
inline void roll(const ConstView& src, const View& dst, const Dims& shifts, const Dims& axes,
                 const Options& options = {}) {
  Operation::roll(shifts, axes).run(src, dst, options);
}

inline void pad(const ConstView& src, const View& dst, const Dims& before, const Dims& after,
                PadMode mode = PadMode::constant, const Options& options = {}) {
  Operation::border(before, after, mode).run(src, dst, options);
}
template <detail::Number T>
void pad(const ConstView& src, const View& dst, const Dims& before, const Dims& after, T value,
         const Options& options = {}) {
  Operation::border(before, after, ConstView(&value, Dims{})).run(src, dst, options);
}

/// Every element to the same index, whatever the strides and types: NumPy's `ascontiguousarray` and
/// `asfortranarray`, by the order of `dst`.
inline void copy(const ConstView& src, const View& dst, const Options& options = {}) {
  Operation::flip({}).run(src, dst, options);
}

}  // namespace reaxis

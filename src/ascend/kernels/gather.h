// GATHER: a tile comes in by rows of the input, and a table of offsets makes rows of the output.
#pragma once

#include "pipelines.h"
#include "tiles.h"

namespace reaxis_kernels {

template <class T>
class GatherKernel {
 public:
  __aicore__ GatherKernel(AscendC::TPipe& pipe, const Operands<T>& operands,
                          const TransposeTilingData& data)
      : shuffler_(pipe, operands, 2, data.dataTensorSize),
        tiles_(data.permutation, Order::input, true),
        in_row_axes_(data.ubAxesCnt - data.inUbInCutPos),
        out_row_axes_(data.ubAxesCnt - data.outUbOutCutPos),
        out_cut_(tiles_.rank() - out_row_axes_) {
    const int in_cut = tiles_.rank() - in_row_axes_;
    tiles_.cut_from(Order::input, in_cut, data.inUbCutAxisFactor);
    for (int position = out_cut_; position < tiles_.rank(); ++position) {
      const int axis = tiles_.axis_at(Order::output, position);
      tiles_.cut(axis,
                 position == out_cut_ ? data.outUbCutAxisFactor : data.permutation.shape[axis]);
    }
    loaded_ = tiles_.template place<T>(Order::input, in_row_axes_);
    stored_ = tiles_.template place<T>(Order::output, out_row_axes_);
    share_ = fixed_share(data.blkFactor, tiles_.count());
    pipe.InitBuffer(table_, data.indexTensorSize);
    fill_table(data.indexTensorSize / sizeof(uint32_t));
  }

  __aicore__ void run() {
    for (int64_t number = share_.begin; number < share_.end; ++number) {
      tiles_.go_to(number);
      shuffler_.move(tiles_.bursts(Order::input, in_row_axes_, loaded_), *this,
                     tiles_.bursts(Order::output, out_row_axes_, stored_));
    }
  }

  __aicore__ void shuffle(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    const int cut_axis = tiles_.axis_at(Order::output, out_cut_);
    const int64_t layer = stored_.stride[cut_axis];
    int64_t rows = 1;
    for (int i = 0; i < out_cut_; ++i) rows *= tiles_.extent(tiles_.axis_at(Order::output, i));
    for (int64_t row = 0; row < rows; ++row) {
      int64_t from = 0;
      int64_t to = 0;
      for (int64_t i = out_cut_ - 1, rest = row; i >= 0; --i) {
        const int axis = tiles_.axis_at(Order::output, i);
        from += rest % tiles_.extent(axis) * loaded_.stride[axis];
        to += rest % tiles_.extent(axis) * stored_.stride[axis];
        rest /= tiles_.extent(axis);
      }
      for (int64_t first = 0; first < tiles_.extent(cut_axis); first += table_layers_) {
        AscendC::Gather(dst[to + first * layer], src, table_.template Get<uint32_t>(),
                        (from + first * loaded_.stride[cut_axis]) * sizeof(T),
                        lesser(table_layers_, tiles_.extent(cut_axis) - first) * layer);
      }
    }
  }

 private:
  /// All rows differ only by a base, so the table is of one; or of as many layers of its cut axis
  /// as fit, in whole blocks.
  __aicore__ void fill_table(int64_t capacity) {
    const int cut_axis = tiles_.axis_at(Order::output, out_cut_);
    const int64_t layer = stored_.stride[cut_axis];
    table_layers_ =
        lesser(tiles_.largest_extent(cut_axis), capacity / layer / kBlock<T> * kBlock<T>);
    const LocalTensor<uint32_t> offsets = table_.template Get<uint32_t>();
    for (int64_t entry = 0; entry < table_layers_ * layer; ++entry) {
      int64_t offset = 0;
      for (int64_t i = tiles_.rank() - 1, rest = entry; i >= out_cut_; --i) {
        const int axis = tiles_.axis_at(Order::output, i);
        offset += rest % tiles_.largest_extent(axis) * loaded_.stride[axis];
        rest /= tiles_.largest_extent(axis);
      }
      offsets.SetValue(entry, offset * sizeof(T));
    }
  }

  Shuffler<T> shuffler_;
  AscendC::TBuf<AscendC::TPosition::VECCALC> table_;
  Tiles tiles_;
  int in_row_axes_;
  int out_row_axes_;
  /// A position in the output.
  int out_cut_;
  Placement loaded_;
  Placement stored_;
  Share share_;
  int64_t table_layers_;
};

}  // namespace reaxis_kernels

// put and get, after pto-isa's TPUT and TGET. A peer's memory is another range of global memory.
#include "bursts.h"

namespace reaxis_kernels {

/// Chunks go by d0, d1, d2, blocks of rows and blocks of columns; the cores share them evenly.
template <class T>
class TransferKernel {
 public:
  __aicore__ TransferKernel(GM_ADDR src, GM_ADDR dst, const TransferTilingData& data)
      : operands_(src, dst), data_(data), pitch_(round_up(data.tile_columns, kBlock<T>)) {
    const int64_t* shape = data.shape;
    const bool fits_one_tile = shape[0] * shape[1] * shape[2] * shape[3] <= data.tile_rows &&
                               shape[4] <= data.tile_columns;
    for (int axis = 0; axis < 3; ++axis) chunk_[axis] = fits_one_tile ? shape[axis] : 1;
    chunk_[3] = data.tile_rows;
    chunk_[4] = data.tile_columns;
  }

  __aicore__ void run() {
    using AscendC::HardEvent;
    int64_t chunks = 1;
    for (int axis = 0; axis < kRank; ++axis) {
      if (data_.shape[axis] == 0) return;
      chunks *= ceil_div(data_.shape[axis], chunk_[axis]);
    }
    const Share share =
        even_share(chunks / AscendC::GetBlockNum(), chunks % AscendC::GetBlockNum());
    const int64_t tiles = data_.tiles > 1 ? 2 : 1;
    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECCALC> buffers[2];
    AscendC::TEventID loaded[2];
    AscendC::TEventID stored[2];
    for (int slot = 0; slot < tiles; ++slot) {
      pipe.InitBuffer(buffers[slot], data_.tile_rows * pitch_ * sizeof(T));
      loaded[slot] = pipe.AllocEventID<HardEvent::MTE2_MTE3>();
      stored[slot] = pipe.AllocEventID<HardEvent::MTE3_MTE2>();
    }
    for (int64_t chunk = share.begin; chunk < share.end; ++chunk) {
      const int slot = (chunk - share.begin) % tiles;
      const LocalTensor<T> tile = buffers[slot].template Get<T>();
      // Only a tile's own last store holds its next load, which so runs beside the other's store.
      if (chunk - tiles >= share.begin) AscendC::WaitFlag<HardEvent::MTE3_MTE2>(stored[slot]);
      bursts(chunk, data_.src_strides).load(tile, operands_.x);
      AscendC::SetFlag<HardEvent::MTE2_MTE3>(loaded[slot]);
      AscendC::WaitFlag<HardEvent::MTE2_MTE3>(loaded[slot]);
      bursts(chunk, data_.dst_strides).store(operands_.y, tile);
      if (chunk + tiles < share.end) AscendC::SetFlag<HardEvent::MTE3_MTE2>(stored[slot]);
    }
    for (int slot = 0; slot < tiles; ++slot) {
      pipe.ReleaseEventID<HardEvent::MTE2_MTE3>(loaded[slot]);
      pipe.ReleaseEventID<HardEvent::MTE3_MTE2>(stored[slot]);
    }
  }

 private:
  static constexpr int kRank = 5;
  static constexpr int kColumns = kRank - 1;

  __aicore__ Bursts bursts(int64_t chunk, const int64_t (&strides)[kColumns]) const {
    int64_t extent[kRank];
    int64_t offset = 0;
    for (int axis = kColumns; axis >= 0; --axis) {
      const int64_t pieces = ceil_div(data_.shape[axis], chunk_[axis]);
      const int64_t origin = chunk % pieces * chunk_[axis];
      extent[axis] = lesser(chunk_[axis], data_.shape[axis] - origin);
      offset += origin * (axis == kColumns ? 1 : strides[axis]);
      chunk /= pieces;
    }
    Bursts rows(offset, extent[kColumns]);
    for (int64_t axis = kColumns - 1, step = pitch_; axis >= 0; step *= extent[axis--]) {
      rows.repeat(extent[axis], strides[axis], step);
    }
    return rows;
  }

  const Operands<T> operands_;
  const TransferTilingData& data_;
  int64_t pitch_;
  int64_t chunk_[kRank];
};

__aicore__ inline void copy_view(GM_ADDR src, GM_ADDR dst, const TransferTilingData& data) {
  if (data.element_bytes == 1) TransferKernel<uint8_t>(src, dst, data).run();
  if (data.element_bytes == 2) TransferKernel<uint16_t>(src, dst, data).run();
  if (data.element_bytes == 4) TransferKernel<uint32_t>(src, dst, data).run();
  if (data.element_bytes == 8) TransferKernel<uint64_t>(src, dst, data).run();
}

template <class T>
__aicore__ inline void add_view(GM_ADDR src, GM_ADDR dst, const TransferTilingData& data) {
  AscendC::SetAtomicAdd<T>();
  TransferKernel<T>(src, dst, data).run();
  AscendC::DisableDmaAtomic();
}

}  // namespace reaxis_kernels

extern "C" __global__ __aicore__ void reaxis_put_kernel(GM_ADDR local, GM_ADDR peer,
                                                        GM_ADDR tiling) {
  using namespace reaxis_kernels;
  GET_TILING_DATA_WITH_STRUCT(TransferTilingData, data, tiling);
  if (TILING_KEY_IS(0)) copy_view(local, peer, data);
  if (TILING_KEY_IS(1)) add_view<int8_t>(local, peer, data);
  if (TILING_KEY_IS(2)) add_view<int16_t>(local, peer, data);
  if (TILING_KEY_IS(3)) add_view<int32_t>(local, peer, data);
  if (TILING_KEY_IS(4)) add_view<half>(local, peer, data);
  if (TILING_KEY_IS(5)) add_view<bfloat16_t>(local, peer, data);
  if (TILING_KEY_IS(6)) add_view<float>(local, peer, data);
}

extern "C" __global__ __aicore__ void reaxis_get_kernel(GM_ADDR peer, GM_ADDR local,
                                                        GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(reaxis_kernels::TransferTilingData, data, tiling);
  reaxis_kernels::copy_view(peer, local, data);
}

// The calls that move data: into the unified buffer, within it, and out of it.
#pragma once

#include "tensors.h"

namespace AscendC {

/// The strides are gaps: bytes in global memory, and blocks in the buffer.
struct DataCopyExtParams {
  uint16_t blockCount = 1;
  uint32_t blockLen = 0;
  int64_t srcStride = 0;
  int64_t dstStride = 0;
  uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
  bool isPad = false;
  uint8_t leftPadding = 0;
  uint8_t rightPadding = 0;
  T paddingValue{};
};

struct DataCopyParams {
  uint16_t blockCount = 1;
  uint16_t blockLen = 0;
  uint16_t srcGap = 0;
  uint16_t dstGap = 0;
};

struct LoopModeParams {
  uint32_t loop1Size = 1;
  uint32_t loop2Size = 1;
  uint64_t loop1SrcStride = 0;
  uint64_t loop1DstStride = 0;
  uint64_t loop2SrcStride = 0;
  uint64_t loop2DstStride = 0;
};

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

/// The first loop is the innermost.
template <uint8_t kRank>
struct NdDmaLoopInfo {
  uint64_t loopSrcStride[kRank] = {};
  uint32_t loopDstStride[kRank] = {};
  uint32_t loopSize[kRank] = {};
  uint8_t loopLpSize[kRank] = {};
  uint8_t loopRpSize[kRank] = {};
};

template <class T, uint8_t kRank>
struct NdDmaParams {
  NdDmaLoopInfo<kRank> loopInfo{};
  T constantValue{};
};

struct TransDataTo5HDParams {
  bool dstHighHalf = false;
  bool srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0;
  uint16_t srcRepStride = 0;
};

namespace detail {

inline sim::Bursts bursts_of(const DataCopyExtParams& params) {
  return {params.blockCount, params.blockLen, params.srcStride, params.dstStride, params.rsv};
}

inline Pipe pipe_of(DataCopyMVType type) {
  return type == DataCopyMVType::OUT_TO_UB ? Pipe::MTE2 : Pipe::MTE3;
}

inline sim::Local place_of(uint64_t address) { return sim::tensor_at(address); }
template <class T>
sim::Local place_of(const LocalTensor<T>& tensor) {
  return tensor.place;
}

template <class T, class Row>
void transpose_squares(const Row* dst, const Row* src, const TransDataTo5HDParams& params,
                       SourceLine where) {
  sim::SquareRows to;
  sim::SquareRows from;
  for (int row = 0; row < sim::kSquareSide; ++row) {
    to[row] = place_of(dst[row]);
    from[row] = place_of(src[row]);
  }
  sim::transpose_squares({"TransDataTo5HD", where}, to, from, kDType<T>,
                         {params.dstHighHalf, params.srcHighHalf, params.repeatTimes,
                          params.dstRepStride, params.srcRepStride});
}

}  // namespace detail

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& padding,
                 detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::load(
      {"DataCopyPad", where}, dst.place, src.place, sizeof(T), detail::bursts_of(params),
      {padding.leftPadding, padding.rightPadding, padding.isPad ? &padding.paddingValue : nullptr});
}

template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params,
                 detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::store({"DataCopyPad", where}, dst.place, src.place, sizeof(T),
                     detail::bursts_of(params));
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
              detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::copy_blocks({"DataCopy", where}, dst.place, src.place,
                           {params.blockCount, params.blockLen, params.srcGap, params.dstGap});
}

template <class T, uint8_t kRank>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
              const NdDmaParams<T, kRank>& params,
              detail::SourceLine where = detail::SourceLine::current()) {
  static_assert(kRank >= 1 && kRank <= detail::sim::kHighestDmaRank, "NDDMA has 1 to 5 loops");
  const NdDmaLoopInfo<kRank>& info = params.loopInfo;
  std::array<detail::sim::Loop, detail::sim::kHighestDmaRank> loops;
  for (int i = 0; i < kRank; ++i) {
    loops[i] = {info.loopSize[i], static_cast<int64_t>(info.loopSrcStride[i]),
                info.loopDstStride[i], info.loopLpSize[i], info.loopRpSize[i]};
  }
  detail::sim::load_box({"DataCopy", where}, dst.place, src.place, sizeof(T), loops,
                        &params.constantValue);
}

inline void NdDmaDci(detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::refresh_box_cache({"NdDmaDci", where});
}

inline void SetLoopModePara(const LoopModeParams& params, DataCopyMVType type,
                            detail::SourceLine where = detail::SourceLine::current()) {
  const auto loop = [](int64_t size, int64_t src_stride, int64_t dst_stride) {
    return detail::sim::Loop{size, src_stride, dst_stride};
  };
  detail::sim::set_loops(
      {"SetLoopModePara", where}, detail::pipe_of(type),
      std::array{loop(params.loop1Size, params.loop1SrcStride, params.loop1DstStride),
                 loop(params.loop2Size, params.loop2SrcStride, params.loop2DstStride)});
}

inline void ResetLoopModePara(DataCopyMVType type,
                              detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::set_loops({"ResetLoopModePara", where}, detail::pipe_of(type), std::nullopt);
}

template <class T>
void SetAtomicAdd(detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::set_atomic_add({"SetAtomicAdd", where}, detail::kDType<T>);
}

inline void DisableDmaAtomic(detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::set_atomic_add({"DisableDmaAtomic", where}, std::nullopt);
}

template <class T>
void TransDataTo5HD(const uint64_t dst[16], const uint64_t src[16],
                    const TransDataTo5HDParams& params,
                    detail::SourceLine where = detail::SourceLine::current()) {
  detail::transpose_squares<T>(dst, src, params, where);
}

template <class T>
void TransDataTo5HD(const LocalTensor<T> dst[16], const LocalTensor<T> src[16],
                    const TransDataTo5HDParams& params,
                    detail::SourceLine where = detail::SourceLine::current()) {
  detail::transpose_squares<T>(dst, src, params, where);
}

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src,
            const LocalTensor<uint32_t>& offsets, uint32_t base, uint32_t count,
            detail::SourceLine where = detail::SourceLine::current()) {
  detail::sim::gather({"Gather", where}, dst.place, src.place, offsets.place, sizeof(T), base,
                      count);
}

}  // namespace AscendC

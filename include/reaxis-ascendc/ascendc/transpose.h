// AscendC::Transpose. The scenes themselves are kernels, in kernels/scenes.h.
#pragma once

#include "tensors.h"

namespace reaxis_kernels {
struct SceneTiling;
template <class T>
void run_scene(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
               const AscendC::LocalTensor<uint8_t>& tmp, const SceneTiling& tiling);
}  // namespace reaxis_kernels

// Made on the host, by reaxis::ascend::GetTransposeTilingInfo.
using reaxis::ascend::ConfusionTransposeTiling;

namespace AscendC {

using reaxis::ascend::ConfusionTransposeTiling;
using reaxis::ascend::TransposeType;

namespace detail {

template <class T, class Tiling = reaxis_kernels::SceneTiling>
void transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, std::optional<sim::Local> tmp,
               TransposeType type, const ConfusionTransposeTiling& tiling, SourceLine where) {
  const auto kernel = [&](sim::Local space) {
    Tiling plain{static_cast<int32_t>(type),
                 tiling.options.variant == reaxis::ascend::SceneVariant::kernel,
                 {1, 1, 1, 1}};
    std::copy_backward(tiling.srcShape.begin(), tiling.srcShape.end(), std::end(plain.shape));
    reaxis_kernels::run_scene(dst, src, LocalTensor<uint8_t>(space), plain);
  };
  sim::run_scene({"Transpose", where}, dst.place, src.place, tmp, kDType<T>, type, tiling, kernel);
}

}  // namespace detail

template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& sharedTmpBuffer, TransposeType transposeType,
               const ConfusionTransposeTiling& tiling,
               detail::SourceLine where = detail::SourceLine::current()) {
  detail::transpose(dst, src, sharedTmpBuffer.place, transposeType, tiling, where);
}

/// Takes its temporary space from what the kernel has left of the unified buffer.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType transposeType,
               const ConfusionTransposeTiling& tiling,
               detail::SourceLine where = detail::SourceLine::current()) {
  detail::transpose(dst, src, std::nullopt, transposeType, tiling, where);
}

}  // namespace AscendC

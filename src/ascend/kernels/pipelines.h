// The two ways of a tile through the buffer. Their queues bring all the waits that a kernel needs:
// with two buffers, a tile is loaded while the one before it is stored.
#pragma once

#include "bursts.h"

namespace reaxis_kernels {

/// In and out again, through one buffer.
template <class T>
class Relay {
 public:
  __aicore__ Relay(AscendC::TPipe& pipe, const Operands<T>& operands, int buffers, int64_t bytes)
      : operands_(operands) {
    pipe.InitBuffer(queue_, buffers, bytes);
  }

  /// `in` has `load(local, global)`, as `Bursts` does.
  template <class Load>
  __aicore__ void move(const Load& in, const Bursts& out) {
    LocalTensor<T> tile = queue_.template AllocTensor<T>();
    in.load(tile, operands_.x);
    queue_.EnQue(tile);

    tile = queue_.template DeQue<T>();
    out.store(operands_.y, tile);
    queue_.FreeTensor(tile);
  }

 private:
  const Operands<T>& operands_;
  AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> queue_;
};

/// Into one buffer, by pipe V to another, and out.
template <class T>
class Shuffler {
 public:
  __aicore__ Shuffler(AscendC::TPipe& pipe, const Operands<T>& operands, int buffers, int64_t bytes)
      : operands_(operands) {
    pipe.InitBuffer(loaded_, buffers, bytes);
    pipe.InitBuffer(shuffled_, buffers, bytes);
  }

  /// `kernel.shuffle(dst, src)` may overwrite its source.
  template <class Kernel>
  __aicore__ void move(const Bursts& in, const Kernel& kernel, const Bursts& out) {
    LocalTensor<T> src = loaded_.template AllocTensor<T>();
    in.load(src, operands_.x);
    loaded_.EnQue(src);

    src = loaded_.template DeQue<T>();
    LocalTensor<T> dst = shuffled_.template AllocTensor<T>();
    kernel.shuffle(dst, src);
    shuffled_.EnQue(dst);
    loaded_.FreeTensor(src);

    dst = shuffled_.template DeQue<T>();
    out.store(operands_.y, dst);
    shuffled_.FreeTensor(dst);
  }

 private:
  const Operands<T>& operands_;
  AscendC::TQue<AscendC::TPosition::VECIN, 1> loaded_;
  AscendC::TQue<AscendC::TPosition::VECOUT, 1> shuffled_;
};

}  // namespace reaxis_kernels

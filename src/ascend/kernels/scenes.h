// The 11 scenes of AscendC::Transpose, between tensors in the unified buffer.

// Before the guard, since a host's kernel_operator.h includes this file in turn.
#include "vector_moves.h"
#ifndef REAXIS_KERNELS_SCENES_H
#define REAXIS_KERNELS_SCENES_H

namespace reaxis_kernels {

/// A way to store attention heads: groups of features, each cut into strips of 16. A group is a
/// head, or in the merged forms all heads. Strides count elements.
struct HeadForm {
  int64_t groups;
  int64_t features;
  int64_t group_stride;
  int64_t strip_stride;
  int64_t token_stride;

  /// Of a strip's first token.
  __aicore__ int64_t offset(int64_t batch, int64_t tokens, int64_t group, int64_t feature) const {
    return batch * groups * round_up(features, kSide) * tokens + group * group_stride +
           feature / kSide * strip_stride;
  }
};

/// Scenes 1 to 6. A strip is transposed into the temporary space, where a feature is a row of whole
/// blocks. Scenes 3 to 6 regroup those rows into a second strip. Then it is transposed out.
template <class T>
class HeadScene {
 public:
  __aicore__ HeadScene(const LocalTensor<uint8_t>& tmp, const SceneTiling& tiling)
      : batches_(tiling.shape[0]),
        tokens_(round_up(tiling.shape[2], kSide)),
        regroups_(tiling.scene > 2) {
    const int64_t n = tiling.shape[1];
    const int64_t d = tiling.shape[3];
    const int64_t padded_d = round_up(d, kSide);
    const HeadForm per_head{n, d, padded_d * tokens_, tokens_ * kSide, kSide};
    const HeadForm merged{1, n * d, 0, tokens_ * kSide, kSide};
    const HeadForm results[] = {{n, d, padded_d, kSide, n * padded_d},
                                {n, d, kSide, n * kSide, n * padded_d},
                                per_head,
                                {n, d, padded_d * tokens_, kSide, padded_d},
                                {1, n * d, 0, kSide, round_up(n * d, kSide)},
                                merged};
    from_ = tiling.scene == 3 || tiling.scene == 4 ? merged : per_head;
    to_ = results[tiling.scene - 1];

    const int64_t squares = tmp.GetSize() / (kSide * kSide * sizeof(T) * (regroups_ ? 2 : 1));
    pass_ = lesser(squares * kSide, tokens_);
    loaded_ = {tmp.template ReinterpretCast<T>(), pass_};
    regrouped_ = {loaded_.first[regroups_ ? kSide * pass_ : 0], pass_};
  }

  __aicore__ void run(const LocalTensor<T>& dst, const LocalTensor<T>& src) const {
    for (int64_t strip = 0; strip < to_.features; strip += kSide) {
      const int64_t features = lesser(kSide, to_.features - strip);
      if (regroups_) clear_rows_from(features);
      for (int64_t batch = 0; batch < batches_; ++batch) {
        for (int64_t group = 0; group < to_.groups; ++group) {
          const LocalTensor<T> target = dst[to_.offset(batch, tokens_, group, strip)];
          for (int64_t token = 0; token < tokens_; token += pass_) {
            const int64_t count = lesser(pass_, tokens_ - token);
            collect(src[token * kSide], batch, group * to_.features + strip, features, count);
            transpose_matrix<T>({target[token * to_.token_stride], to_.token_stride}, regrouped_,
                                kSide, count);
          }
        }
      }
    }
  }

 private:
  /// The features that only pad a strip.
  __aicore__ void clear_rows_from(int64_t first) const {
    if (first == kSide) return;
    const LocalTensor<T> zeros = regrouped_.first[first * pass_];
    for (int64_t i = 0; i < pass_; ++i) zeros.SetValue(i, T{});
    for (int64_t row = 1; first + row < kSide; ++row) {
      copy_rows<T>({zeros[row * pass_], pass_}, {zeros, pass_}, 1, pass_);
    }
  }

  /// Makes rows of `features` features, which count through all heads from `first` on.
  __aicore__ void collect(const LocalTensor<T>& src, int64_t batch, int64_t first, int64_t features,
                          int64_t tokens) const {
    for (int64_t done = 0; done < features;) {
      const int64_t group = (first + done) / from_.features;
      const int64_t feature = (first + done) % from_.features;
      const int64_t row = feature % kSide;
      const int64_t count = lesser(features - done, lesser(kSide - row, from_.features - feature));
      transpose_matrix<T>(loaded_, {src[from_.offset(batch, tokens_, group, feature)], kSide},
                          tokens, kSide);
      if (regroups_) {
        copy_rows<T>({regrouped_.first[done * pass_], pass_}, {loaded_.first[row * pass_], pass_},
                     count, tokens);
      }
      done += count;
    }
  }

  int64_t batches_;
  int64_t tokens_;
  bool regroups_;
  HeadForm from_;
  HeadForm to_;
  /// The tokens that the temporary space holds.
  int64_t pass_;
  Matrix<T> loaded_;
  Matrix<T> regrouped_;
};

/// Scenes 13 to 16, which are owed no temporary space. If they get none, the table of offsets lies
/// in the end of the result, which the scalar pipe fills last.
template <class T>
class GatherScene {
 public:
  __aicore__ explicit GatherScene(const SceneTiling& tiling) {
    const int64_t n = tiling.shape[1];
    const int64_t h = tiling.shape[2];
    const int64_t w = tiling.shape[3];
    const Axes forms[] = {{{1, n, w, h}, {0, h * w, 1, w}},
                          {{1, h, n, w}, {0, w, h * w, 1}},
                          {{1, w, h, n}, {0, 1, w, h * w}},
                          {{1, w / 2, h, 2}, {0, 2, w, 1}},
                          {{w / kSide, h / 2, kSide, 2}, {kSide, 2 * w, 1, w}}};
    axes_ = forms[tiling.scene - 13 + (tiling.interleaves_rows ? 1 : 0)];
    size_ = n * h * w;
  }

  __aicore__ void run(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                      const LocalTensor<uint8_t>& tmp) const {
    // The offsets of one block of elements.
    constexpr int64_t kUnitBytes = kBlock<T> * sizeof(uint32_t);
    const bool has_space = tmp.GetSize() >= kUnitBytes;
    const int64_t units =
        lesser(has_space ? tmp.GetSize() / kUnitBytes : size_ / kOwnTableShare / kUnitBytes,
               kMostTableUnits);
    const int64_t own_elements = has_space ? 0 : units * kUnitBytes / sizeof(T);
    const int64_t gathered = has_space    ? size_
                             : units == 0 ? 0
                                          : (size_ - own_elements) / kBlock<T> * kBlock<T>;
    const LocalTensor<uint32_t> table = has_space
                                            ? tmp.template ReinterpretCast<uint32_t>()
                                            : dst[gathered].template ReinterpretCast<uint32_t>();
    const int64_t period = lesser(shortest_period(), gathered);
    for (int64_t first = 0; first < period; first += units * kBlock<T>) {
      const int64_t count = lesser(units * kBlock<T>, period - first);
      const bool reaches = fill_table(table, first, count);
      for (int64_t start = 0; start + first < gathered; start += period) {
        const Share range{start + first, lesser(start + first + count, gathered)};
        if (reaches) {
          AscendC::Gather(dst[range.begin], src, table, source_of(start) * sizeof(T),
                          range.end - range.begin);
        } else {
          copy_singly(dst, src, range);
        }
      }
    }
    copy_singly(dst, src, {gathered, size_});
  }

 private:
  static constexpr int kRank = 4;
  /// With a table of at most a quarter of the result, most of that is gathered.
  static constexpr int64_t kOwnTableShare = 4;
  /// A longer table saves few calls.
  static constexpr int64_t kMostTableUnits = 8;

  /// Of the result; strides are the source's.
  struct Axes {
    int64_t extent[kRank];
    int64_t stride[kRank];
  };

  __aicore__ int64_t source_of(int64_t position) const {
    int64_t offset = 0;
    for (int axis = kRank - 1; axis >= 0; position /= axes_.extent[axis--]) {
      offset += position % axes_.extent[axis] * axes_.stride[axis];
    }
    return offset;
  }

  /// Whole blocks of the result after which the offsets repeat, but for their base.
  __aicore__ int64_t shortest_period() const {
    int64_t layer = 1;
    for (int axis = kRank - 1;; layer *= axes_.extent[axis--]) {
      int64_t layers = 1;
      while (layers * layer % kBlock<T> != 0) layers *= 2;
      const bool is_outermost = layer * axes_.extent[axis] == size_;
      if (is_outermost || axes_.extent[axis] % layers == 0) {
        // Longer calls, where the period still divides the axis.
        while (2 * layers * layer <= kMostTableUnits * kBlock<T> &&
               (is_outermost || axes_.extent[axis] % (2 * layers) == 0)) {
          layers *= 2;
        }
        return layers * layer;
      }
    }
  }

  /// Returns whether Gather can take these offsets: those of narrow elements have 16 bits.
  __aicore__ bool fill_table(const LocalTensor<uint32_t>& table, int64_t first,
                             int64_t count) const {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t source = source_of(first + i);
      if (sizeof(T) <= 2 && source > UINT16_MAX) return false;
      table.SetValue(i, source * sizeof(T));
    }
    return true;
  }

  __aicore__ void copy_singly(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                              Share range) const {
    for (int64_t i = range.begin; i < range.end; ++i) dst.SetValue(i, src.GetValue(source_of(i)));
  }

  Axes axes_;
  int64_t size_;
};

/// The operands lie apart, and `tmp` has at least the minimum of GetTransposeMaxMinTmpSize.
template <class T>
__aicore__ inline void run_scene(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                                 const LocalTensor<uint8_t>& tmp, const SceneTiling& tiling) {
  const int64_t height = tiling.shape[2];
  const int64_t width = tiling.shape[3];
  if (tiling.scene < 7) {
    HeadScene<T>(tmp, tiling).run(dst, src);
  } else if (tiling.scene == 7) {
    transpose_matrix<T>({dst, height}, {src, width}, height, width);
  } else {
    GatherScene<T>(tiling).run(dst, src, tmp);
  }
}

}  // namespace reaxis_kernels

#endif

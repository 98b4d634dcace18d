#include "cpu/backend.hpp"

#include <algorithm>

#include "cpu/int4/nibbles.hpp"
#include "cpu/run/direct.hpp"
#include "cpu/run/sweeps.hpp"

namespace reaxis::cpu {
namespace {

// Whether there is arithmetic is known only at run time, so a plan of numbers holds both ways.
class ByteExecutor final : public Executor {
 public:
  ByteExecutor(const Problem& problem, const PlanOptions& options, unsigned variant,
               const Caches& cache)
      : src_dtype_(problem.src_dtype), dst_dtype_(problem.dst_dtype), isa_(active_isa()) {
    const auto jobs = [&](bool converting) {
      std::vector<Job> all;
      all.reserve(problem.moves.size());
      for (const Move& move : problem.moves) {
        all.push_back({move, src_dtype_.width(), dst_dtype_.width(), converting});
      }
      return all;
    };
    if (dst_dtype_ == kBool || src_dtype_.kind != DTypeKind::opaque)
      converting_.emplace(jobs(true), options, variant, cache);
    if (src_dtype_ != dst_dtype_) return;
    const Move& move = problem.moves[0];
    const bool tiny = is_tiny(move.element_count(), src_dtype_.width());
    if (problem.moves.size() == 1 && !move.has_padding() &&
        (options.strategy ? options.strategy == Strategy::direct : tiny)) {
      direct_ = move;
    } else {
      plain_.emplace(jobs(false), options, variant, cache);
    }
  }

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    if (src_dtype_ != dst_dtype_ || !options.arithmetic.is_identity()) {
      const Epilogue epilogue(src_dtype_, dst_dtype_, options.arithmetic, dst, isa_);
      converting_->run({src, dst, &epilogue}, options.workspace);
    } else if (direct_) {
      move_directly(direct_->axes, src_dtype_.width(), src + direct_->src_offset,
                    dst + direct_->dst_offset);
    } else {
      plain_->run({src, dst, nullptr}, options.workspace);
    }
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info = direct_ ? direct_info(*direct_) : plain_ ? plain_->info() : converting_->info();
    info.workspace_bytes = workspace_bytes();
    return info;
  }

  [[nodiscard]] Index workspace_bytes() const override {
    return std::max(plain_ ? plain_->workspace_bytes() : 0,
                    converting_ ? converting_->workspace_bytes() : 0);
  }

 private:
  DType src_dtype_;
  DType dst_dtype_;
  const Isa& isa_;
  std::optional<Move> direct_;
  std::optional<Sweeps> plain_;
  std::optional<Sweeps> converting_;
};

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options,
                                  unsigned variant, const Caches& cache) {
  if (problem.src_dtype.is_nibble()) return compile_nibbles(problem, options, variant);
  return std::make_unique<ByteExecutor>(problem, options, variant, cache);
}

}  // namespace reaxis::cpu

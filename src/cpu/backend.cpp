#include "cpu/backend.hpp"

#include <algorithm>

#include "cpu/direct.hpp"
#include "cpu/nibbles/nibbles.hpp"
#include "cpu/strategies.hpp"

namespace reaxis::cpu {
namespace {

std::unique_ptr<Executor> make_plain(const Problem& problem, const PlanOptions& options) {
  const bool tiny = is_tiny(problem.moves[0].element_count(), problem.src_dtype.width());
  const Strategy first = options.strategy.value_or(tiny ? Strategy::direct : Strategy::copy);
  std::unique_ptr<Executor> executor;
  if (first == Strategy::direct) executor = make_direct(problem);
  if (first == Strategy::copy) executor = make_copy(problem, options);
  return executor ? std::move(executor) : make_tiled(problem, options, false);
}

// Whether there is arithmetic is known only at run time, so a plan of floats holds both ways.
class PlainOrConverting final : public Executor {
 public:
  PlainOrConverting(const Problem& problem, const PlanOptions& options)
      : plain_(make_plain(problem, options)), converting_(make_tiled(problem, options, true)) {}

  void run(const std::byte* src, std::byte* dst, const RunOptions& options) const override {
    (options.arithmetic.is_identity() ? plain_ : converting_)->run(src, dst, options);
  }

  [[nodiscard]] PlanInfo info() const override {
    PlanInfo info = plain_->info();
    info.workspace_bytes = workspace_bytes();
    return info;
  }

  [[nodiscard]] Index workspace_bytes() const override {
    return std::max(plain_->workspace_bytes(), converting_->workspace_bytes());
  }

 private:
  std::unique_ptr<Executor> plain_;
  std::unique_ptr<Executor> converting_;
};

}  // namespace

std::unique_ptr<Executor> compile(const Problem& problem, const PlanOptions& options) {
  if (problem.src_dtype.is_nibble()) return compile_nibbles(problem, options);
  if (problem.src_dtype != problem.dst_dtype) return make_tiled(problem, options, true);
  if (problem.src_dtype.kind == DTypeKind::opaque) return make_plain(problem, options);
  return std::make_unique<PlainOrConverting>(problem, options);
}

}  // namespace reaxis::cpu

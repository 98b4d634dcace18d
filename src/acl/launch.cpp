#include "acl/launch.hpp"

#include <algorithm>
#include <cstring>

#include "acl/boundary.hpp"
#include "acl/runtime.hpp"
#include "core/host_buffer.hpp"
#include "core/order.hpp"
#include "core/overlap.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::acl {

Launch::Launch(const Operand& src, const Operand& dst, Problem problem) {
  add({{}, src.name(), src->address, src.offset()}, {{}, dst.name(), dst->address, dst.offset()},
      std::move(problem));
}

void Launch::apply(const Operation& operation, std::span<const Region> sources,
                   std::span<const Region> results) {
  for (auto& [source, result, problem] : operation.routes(sources, results)) {
    const Region& src = sources[source];
    const Region& dst = results[result];
    if (src.type != dst.type) {
      problem.src_dtype = number_of(src.type);
      problem.dst_dtype = number_of(dst.type);
    }
    add(src, dst, std::move(problem));
  }
}

void Launch::apply(const Operation& operation, const Region& src, const Region& dst) {
  // A type that has no cast is refused even where nothing moves.
  if (src.type != dst.type) {
    number_of(src.type);
    number_of(dst.type);
  }
  if (!dst.empty()) apply(operation, std::span(&src, 1), std::span(&dst, 1));
}

void Launch::copy(const Region& src, const Region& dst) {
  apply(Operation::permutation(identity_order(src.rank())), src, dst);
}

void Launch::permute(const Region& src, const Region& dst, ascend::Tiling tiling) {
  tiling_ = std::make_shared<const ascend::Tiling>(std::move(tiling));
  const Region dense = read_as(src, src.shape);
  write_as(dst, dst.shape, [&](const Region& result) {
    apply(Operation::permutation(tiling_->info().axes), dense, result);
    steps_.back().by_kernel = true;
  });
}

Index Launch::workspace_bytes() const {
  return tiling_ ? buffer_bytes_ + tiling_->info().workspace : 0;
}

Region Launch::buffer(const Dims& shape, aclDataType type) {
  Region dense{
      {shape, DType{DTypeKind::opaque, bits_of(type)}}, "a buffer", nullptr, buffer_bytes_, type};
  buffer_bytes_ += dense.dense_bytes();
  return dense;
}

Region Launch::constant(const aclScalar& value) {
  struct Held {
    aclScalar scalar;
    std::atomic<void*> address{scalar.bytes.data()};
  };
  const std::shared_ptr<Held> held(new Held{value});
  return {{Dims{}, DType{DTypeKind::opaque, bits_of(value.type)}},
          "value",
          {held, &held->address},
          0,
          value.type};
}

Region Launch::read_as(const Region& src, const Dims& shape) {
  if (src.is_dense()) return src.reshaped(shape);
  const Region dense = buffer(src.shape, src.type);
  copy(src, dense);
  return dense.reshaped(shape);
}

void Launch::write_as(const Region& dst, const Dims& shape,
                      FunctionRef<void(const Region&)> write) {
  if (dst.is_dense()) return write(dst.reshaped(shape));
  const Region dense = buffer(shape, dst.type);
  write(dense);
  copy(dense.reshaped(dst.shape), dst);
}

// An operator has either one source or one destination, and names a tensor in consecutive steps.
int Launch::remember(std::vector<Memory>& known, const Region& region, Range bytes) {
  if (!region.address) return kBuffer;
  if (known.empty() || known.back().address != region.address) {
    known.push_back({region.name, region.address, bytes});
  }
  Range& all = known.back().bytes;
  all = {std::min(all.begin, bytes.begin), std::max(all.end, bytes.end)};
  return static_cast<int>(known.size()) - 1;
}

void Launch::add(const Region& src, const Region& dst, Problem problem) {
  for (Move& move : problem.moves) {
    move.src_offset += src.offset;
    move.dst_offset += dst.offset;
  }
  const int from = remember(sources_, src, source_bytes(problem));
  const int to = remember(destinations_, dst, destination_bytes(problem));
  Step* last = steps_.empty() ? nullptr : &steps_.back();
  if (last != nullptr && last->src == from && last->dst == to &&
      last->problem.src_dtype == problem.src_dtype &&
      last->problem.dst_dtype == problem.dst_dtype) {
    last->problem.moves.insert(last->problem.moves.end(), problem.moves.begin(),
                               problem.moves.end());
  } else {
    steps_.push_back({from, to, std::move(problem)});
  }
}

// An address may still be null here: CANN lets a program plan first and bind memory later.
void Launch::plan() {
  for (const auto* side : {&sources_, &destinations_}) {
    for (const Memory& memory : *side) (void)memory.checked_address();
  }
  // CANN programs go through the first phase at every call.
  for (Step& step : steps_) {
    if (!step.plan && !step.by_kernel)
      step.plan = cached_plan(step.problem, {.effort = Effort::settle});
  }
}

void* Launch::Memory::checked_address() const {
  void* base = *address;
  check_block(base, bytes, name.c_str(), ACLNN_ERR_INNER_NULLPTR);
  return base;
}

void Launch::run(std::span<std::byte> workspace) const {
  if (workspace.size() < static_cast<std::size_t>(workspace_bytes())) {
    refuse("workspaceSize is ", workspace.size(), ", but the first phase asked for ",
           workspace_bytes());
  }
  if (tiling_)
    check_block(workspace.data(), {0, workspace_bytes()}, "workspace", ACLNN_ERR_INNER_NULLPTR);
  const auto addresses_of = [](const std::vector<Memory>& side) {
    std::vector<void*> bases;
    bases.reserve(side.size());
    for (const Memory& memory : side) {
      bases.push_back(memory.checked_address());
      if (bases.back() == nullptr) {
        reject(ACLNN_ERR_PARAM_NULLPTR, "the address of ", memory.name, " is null");
      }
    }
    return bases;
  };
  std::vector<void*> from = addresses_of(sources_);
  const std::vector<void*> to = addresses_of(destinations_);

  // A plan sees to its own overlap, but not to what an earlier one overwrites.
  std::vector<HostBuffer> copies;
  for (std::size_t s = 0; steps_.size() > 1 && s < from.size(); ++s) {
    const Range read = sources_[s].bytes;
    for (std::size_t d = 0; d < to.size(); ++d) {
      if (!ranges_overlap(from[s], read, to[d], destinations_[d].bytes)) continue;
      std::byte* copy = copies.emplace_back(read.size(), "a source that overlaps a result").data();
      std::memcpy(copy, static_cast<std::byte*>(from[s]) + read.begin, read.size());
      from[s] = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(copy) - read.begin);
      break;
    }
  }

  const HostBuffer own(tiling_ ? 0 : buffer_bytes_, "a dense copy of a view");
  std::byte* buffer = tiling_ ? workspace.data() : own.data();
  for (const Step& step : steps_) {
    const auto* src = step.src == kBuffer ? buffer : static_cast<std::byte*>(from[step.src]);
    auto* dst = step.dst == kBuffer ? buffer : static_cast<std::byte*>(to[step.dst]);
    if (!step.by_kernel) {
      step.plan->run(src, dst, {.arithmetic = {.cast = CastRule::pytorch}});
      continue;
    }
    const ascend::TilingInfo& info = tiling_->info();
    const Move& move = step.problem.moves.front();
    tiling_->run({src + move.src_offset, info.shape, info.dtype},
                 {dst + move.dst_offset, permuted_shape(info.shape, info.axes), info.dtype},
                 workspace.subspan(buffer_bytes_, info.workspace));
  }
}

}  // namespace reaxis::acl

#include "cpu/epilogue/epilogue.hpp"

#include "core/fail.hpp"

namespace reaxis::cpu {

Epilogue::Epilogue(DType, DType, const Arithmetic&, const std::byte*, Isa) {
  fail(ErrorCode::unsupported, "this build has no arithmetic");
}
bool Epilogue::reads_destination() const { return false; }
void Epilogue::store(const std::byte*, Index, std::byte*, Index) const {}
void Epilogue::compute(const std::byte*, Index, const std::byte*, std::byte*) const {}

}  // namespace reaxis::cpu

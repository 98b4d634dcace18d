#include "cuda/timing_rig.hpp"

#include "core/integer.hpp"
#include "cuda/device/words.hpp"
#include "cuda/program.hpp"

namespace reaxis::cuda {
namespace {

// As cudaMalloc aligns, and so where the operands' pointers usually are.
constexpr Index kAlignment = 256;

class Event {
 public:
  explicit Event(Runtime& runtime) : runtime_(runtime), handle_(runtime.make_event()) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() {
    while_unwinding([&] { runtime_.destroy_event(handle_); });
  }

  [[nodiscard]] void* handle() const { return handle_; }

 private:
  Runtime& runtime_;
  void* handle_;
};

Range widened(Range range) {
  const Index lead = (range.begin % kAlignment + kAlignment) % kAlignment;
  return {range.begin - lead, range.begin - lead + round_up(lead + range.size(), kAlignment)};
}

}  // namespace

void with_timing_rig(const Problem& problem, FunctionRef<void(const TimingRig&)> use) {
  Runtime& runtime = active_runtime();
  const DeviceScope scope(runtime, problem.dst_device);
  const Range source = widened(source_bytes(problem));
  const Range destination = widened(destination_bytes(problem));
  const Index operand_bytes = source.size() + destination.size();
  const Index flush_bytes = 2 * runtime.machine().gpus[problem.dst_device.index].cache_bytes;
  const Event start(runtime);
  const Event end(runtime);
  with_device_memory(runtime, operand_bytes + flush_bytes, nullptr, [&](std::byte* memory) {
    runtime.zero(memory, operand_bytes, nullptr);
    runtime.record_event(start.handle(), nullptr);
    double seconds = 0;
    const auto clock = [&] {
      runtime.record_event(end.handle(), nullptr);
      seconds += runtime.seconds_between(start.handle(), end.handle());
      // This also keeps the GPU busy while the host launches, so that the launch is not timed.
      runtime.zero(memory + operand_bytes, flush_bytes, nullptr);
      runtime.record_event(start.handle(), nullptr);
      return seconds;
    };
    use({displaced(memory, -source.begin), displaced(memory, source.size() - destination.begin),
         clock});
  });
  // Only now does the pool give the memory back to the device.
  runtime.synchronize(nullptr);
}

}  // namespace reaxis::cuda

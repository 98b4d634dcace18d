#include "cuda/emulator/emulator.hpp"

#include <algorithm>
#include <limits>

#include "cuda/device/kernels.hpp"
#include "cuda/emulator/memory.hpp"

namespace reaxis::cuda {
namespace {

constexpr Machine::Gpu kEmulatedGpu{.architecture = 90, .cache_bytes = 1024};
constexpr int kEmulatedVersion = 13000;
// What a block may have without asking for more through a function attribute.
constexpr Index kSharedLimit = Index{48} << 10;

template <class Kernel>
void run_grid(const Launch& launch, const EmulatorOptions& options, Counters& counters) {
  using Parameters = typename Kernel::Parameters;
  if (launch.parameter_bytes != sizeof(Parameters) || launch.blocks < 1 ||
      launch.blocks > std::numeric_limits<std::int32_t>::max() ||
      launch.shared_bytes > kSharedLimit) {
    fail(ErrorCode::device, "the emulated GPU cannot launch ", launch.blocks, " blocks with ",
         launch.shared_bytes, " shared bytes and ", launch.parameter_bytes, " of parameters");
  }
  const auto& all = *static_cast<const Parameters*>(launch.parameters);
  const Index count =
      options.sampled_blocks == 0 ? launch.blocks : std::min(launch.blocks, options.sampled_blocks);
  const auto in_order = [&](Index i, Index total) { return options.backwards ? total - 1 - i : i; };

  CheckedMemory memory(launch.shared_bytes, options.counts ? &counters : nullptr);
  for (Index i = 0; i < count; ++i) {
    const Index number = in_order(i, count) * (launch.blocks - 1) / std::max<Index>(count - 1, 1);
    const typename Kernel::Block block = Kernel::locate(all, static_cast<U32>(number));
    memory.begin_block();
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      for (U32 t = 0; t < kBlockThreads; ++t) {
        const auto thread = static_cast<U32>(in_order(t, kBlockThreads));
        memory.begin_thread(thread);
        Kernel::run(phase, all, block, thread, memory);
      }
      memory.end_phase();
    }
    memory.end_block();
  }
  memory.end_launch();
  ++counters.launches;
  counters.blocks += count;
}

template <class... Kernels>
void run_among(KernelList<Kernels...> /*list*/, const Launch& launch,
               const EmulatorOptions& options, Counters& counters) {
  constexpr decltype(&run_grid<CopyKernel>) kGrids[] = {&run_grid<Kernels>...};
  kGrids[launch.kernel](launch, options, counters);
}

std::shared_ptr<HostBuffer> copy_of(const void* data, Index bytes) {
  auto copy = std::make_shared<HostBuffer>(bytes, "the emulator");
  std::memcpy(copy->data(), data, bytes);
  return copy;
}

std::byte* add_buffer(std::map<const void*, HostBuffer>& buffers, Index bytes) {
  HostBuffer buffer(std::max<Index>(bytes, 1), "the emulator");
  std::byte* data = buffer.data();
  buffers.emplace(data, std::move(buffer));
  return data;
}

}  // namespace

Emulator::Emulator(const EmulatorOptions& options)
    : Runtime(options.slot_bytes),
      hardware{kEmulatedVersion,
               kEmulatedVersion,
               kEmulatedGpu.architecture,
               "",
               {kEmulatedGpu, kEmulatedGpu}},
      seconds_of([](const Launch& launch) { return static_cast<double>(launch.blocks); }),
      options_(options),
      replaced_(substitute_runtime(this)) {}

Emulator::~Emulator() { substitute_runtime(replaced_); }

void Emulator::select_device(int device) {
  context_ = const_cast<int*>(&*contexts.insert(device).first);
}

void Emulator::set_context(void* context) { context_ = static_cast<int*>(context); }

void Emulator::enqueue(void* stream, std::function<void()> work) {
  if (!options_.defers) return work();
  queues_[stream].push_back(std::move(work));
}

void Emulator::launch(const Launch& launch, void* stream) {
  if (context_ == nullptr) fail(ErrorCode::device, "the emulated GPU has no device selected");
  last_stream = stream;
  last_device = *context_;
  enqueue(stream, [this, launch, kept = copy_of(launch.parameters, launch.parameter_bytes)] {
    Launch own = launch;
    own.parameters = kept->data();
    run_among(AllKernels{}, own, options_, counters);
    seconds += seconds_of(own);
  });
}

void Emulator::copy(void* to, const void* from, Index bytes, void* stream) {
  const auto kept = slots_.contains(from) ? nullptr : copy_of(from, bytes);
  enqueue(stream, [=] { std::memcpy(to, kept ? kept->data() : from, bytes); });
}

void Emulator::zero(std::byte* memory, Index bytes, void* stream) {
  enqueue(stream, [=] { std::memset(memory, 0, bytes); });
}

void Emulator::synchronize(void* stream) {
  ++synchronizations;
  if (const auto queue = queues_.extract(stream)) {
    for (const auto& work : queue.mapped()) work();
  }
}

bool Emulator::is_capturing(void* /*stream*/) { return capturing; }

std::byte* Emulator::allocate(Index bytes, void* /*stream*/) {
  ++allocations;
  return add_buffer(temporaries_, bytes);
}

void Emulator::release(std::byte* memory, void* stream) {
  enqueue(stream, [this, memory] { temporaries_.erase(memory); });
}

void* Emulator::make_event() {
  auto time = std::make_unique<double>();
  void* event = time.get();
  events_.emplace(event, std::move(time));
  return event;
}

void Emulator::destroy_event(void* event) { events_.erase(event); }

void Emulator::record_event(void* event, void* stream) {
  enqueue(stream, [this, event] {
    if (events_.contains(event)) *events_[event] = seconds;
  });
}

double Emulator::seconds_between(void* start, void* end) {
  while (!is_idle()) synchronize(queues_.begin()->first);
  return *events_.at(end) - *events_.at(start);
}

Staging::Slot Emulator::make_slot() {
  ++allocations;
  std::byte* pinned = add_buffer(slots_, slot_bytes());
  // Any address that is unique will do for a stream.
  return {pinned, add_buffer(slots_, slot_bytes()), pinned};
}

void Emulator::destroy_slot(const Staging::Slot& slot) noexcept {
  slots_.erase(slot.pinned);
  slots_.erase(slot.on_device);
}

}  // namespace reaxis::cuda

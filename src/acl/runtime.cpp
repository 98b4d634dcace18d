// The device, contexts, streams and events. Work is never queued, so these keep only the books.
#include "acl/runtime.hpp"

#include <atomic>
#include <chrono>

#include "acl/boundary.hpp"
#include "acl/handles.hpp"
#include "aclnn/aclnn_base.h"

namespace reaxis::acl {
namespace {

using Clock = std::chrono::steady_clock;

struct Stream {};
struct Context {};
struct Event {
  std::optional<Clock::time_point> recorded;
};

Handles<Stream>& streams() { return lasting<Handles<Stream>>(); }
Handles<Context>& contexts() { return lasting<Handles<Context>>(); }
Handles<Event>& events() { return lasting<Handles<Event>>(); }

enum class Life { fresh, initialized, finalized };
std::atomic<Life> life{Life::fresh};

// What aclrtSetDevice makes current. Only its address counts.
Context default_context;
thread_local aclrtContext current_context = nullptr;

bool is_live(aclrtContext context) {
  return context == &default_context || contexts().find(context).has_value();
}

aclrtContext active_context() {
  if (!is_live(current_context)) {
    reject(ACL_ERROR_RT_CONTEXT_NULL, "this thread has no context: call aclrtSetDevice first");
  }
  return current_context;
}

void check_device(int32_t id) {
  if (id != 0) reject(ACL_ERROR_RT_INVALID_DEVICEID, "there is no device ", id, ", only device 0");
}

template <class T>
T* given(T* pointer, const char* name) {
  return required(pointer, name, ACL_ERROR_INVALID_PARAM);
}

[[noreturn]] void reject_handle(const char* name, int status = ACL_ERROR_RT_PARAM_INVALID) {
  reject(status, name, " was never created, or has been destroyed");
}

Event event_of(aclrtEvent handle, const char* name) {
  const std::optional<Event> event = events().find(given(handle, name));
  if (!event) reject_handle(name);
  return *event;
}

Clock::time_point time_of(aclrtEvent handle, const char* name) {
  const Event event = event_of(handle, name);
  if (!event.recorded) reject(ACL_ERROR_RT_PARAM_INVALID, name, " has not been recorded");
  return *event.recorded;
}

}  // namespace

std::uintptr_t new_handle() {
  static std::atomic<std::uintptr_t> count{0};
  // Aligned like a pointer to any object.
  return ++count * alignof(std::max_align_t);
}

void check_stream(aclrtStream stream, int status) {
  if (stream != nullptr && !streams().find(stream)) reject_handle("stream", status);
}

}  // namespace reaxis::acl

using namespace reaxis::acl;

aclError aclInit(const char* /*configPath*/) {
  return runtime_call(__func__, [] {
    if (life.exchange(Life::initialized) == Life::initialized) {
      reject(ACL_ERROR_REPEAT_INITIALIZE, "ACL is already initialised");
    }
  });
}

aclError aclFinalize() {
  return runtime_call(__func__, [] {
    if (life.exchange(Life::finalized) == Life::finalized) {
      reject(ACL_ERROR_REPEAT_FINALIZE, "ACL is already finalised");
    }
  });
}

aclnnStatus aclnnInit(const char* /*configPath*/) { return ACLNN_SUCCESS; }
aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }

aclError aclrtSetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    check_device(deviceId);
    current_context = &default_context;
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    check_device(deviceId);
    current_context = nullptr;
  });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return runtime_call(__func__, [&] {
    given(deviceId, "deviceId");
    active_context();
    *deviceId = 0;
  });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return runtime_call(__func__, [&] { *given(count, "count") = 1; });
}

aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }

aclError aclrtGetRunMode(aclrtRunMode* runMode) {
  return runtime_call(__func__, [&] { *given(runMode, "runMode") = ACL_HOST; });
}

aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId) {
  return runtime_call(__func__, [&] {
    given(context, "context");
    check_device(deviceId);
    *context = current_context = contexts().add({});
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return runtime_call(__func__, [&] {
    if (context == &default_context) {
      reject(ACL_ERROR_RT_PARAM_INVALID, "the default context is released by aclrtResetDevice");
    }
    if (!contexts().remove(given(context, "context"))) reject_handle("context");
  });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return runtime_call(__func__, [&] {
    if (!is_live(given(context, "context"))) reject_handle("context");
    current_context = context;
  });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return runtime_call(__func__, [&] {
    given(context, "context");
    *context = active_context();
  });
}

aclError aclrtCreateStream(aclrtStream* stream) {
  return runtime_call(__func__, [&] {
    given(stream, "stream");
    *stream = streams().add({});
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    if (!streams().remove(given(stream, "stream"))) reject_handle("stream");
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return runtime_call(__func__, [&] { check_stream(stream, ACL_ERROR_RT_PARAM_INVALID); });
}

aclError aclrtCreateEvent(aclrtEvent* event) {
  return runtime_call(__func__, [&] {
    given(event, "event");
    *event = events().add({});
  });
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] {
    if (!events().remove(given(event, "event"))) reject_handle("event");
  });
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  return runtime_call(__func__, [&] {
    given(event, "event");
    check_stream(stream, ACL_ERROR_RT_PARAM_INVALID);
    if (!events().replace(event, {Clock::now()})) reject_handle("event");
  });
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return runtime_call(__func__, [&] { event_of(event, "event"); });
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
  return runtime_call(__func__, [&] {
    event_of(event, "event");
    check_stream(stream, ACL_ERROR_RT_PARAM_INVALID);
  });
}

aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent) {
  return runtime_call(__func__, [&] {
    given(ms, "ms");
    const Clock::time_point start = time_of(startEvent, "startEvent");
    *ms = std::chrono::duration<float, std::milli>(time_of(endEvent, "endEvent") - start).count();
  });
}

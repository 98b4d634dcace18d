// Communicators cross from mpi4py as Fortran handles, so building needs none of its headers.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding/callback.hpp"
#include "reaxis/mpi.hpp"

namespace reaxis::python {

/// A `View` of the core module, under a name that this module's stubs can refer to.
struct CoreView {
  View view;
};

}  // namespace reaxis::python

template <>
struct nanobind::detail::type_caster<reaxis::python::CoreView> {
  NB_TYPE_CASTER(reaxis::python::CoreView, const_name("reaxis._core.View"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return try_cast(source, value.view);
  }
};

namespace reaxis::python {
namespace {

using namespace nb::literals;
using namespace reaxis::mpi;
using Counts = std::optional<std::vector<Index>>;
using TileCallback = nb::typed<nb::callable, void(std::uintptr_t, Dims, Dims, Dims)>;

MPI_Comm comm_of(MPI_Fint handle) { return MPI_Comm_f2c(handle); }

// The inverse of the core module's translation, by the name of the exception.
Error error_of(const std::string& kind, const std::string& message) {
  if (kind == "ValueError") return {ErrorCode::invalid_argument, message};
  if (kind == "TypeError") return {ErrorCode::invalid_type, message};
  return {kind == "MemoryError" ? ErrorCode::out_of_memory : ErrorCode::device, message};
}

// The collector runs at different times on different ranks, so it must never close a window.
struct CollectedWindow : Window {
  explicit CollectedWindow(Window window) : Window(std::move(window)) {}
  CollectedWindow(CollectedWindow&&) noexcept = default;
  ~CollectedWindow() { abandon(); }
};

void bind_collective(nb::module_& module) {
  module.def("library_version", [] {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
    int length = 0;
    MPI_Get_library_version(text, &length);
    return std::string(text);
  });
  module.def(
      "fail_together",
      [](MPI_Fint comm, const std::string& kind, const std::string& message) {
        fail_together(comm_of(comm), error_of(kind, message));
      },
      "comm"_a, "kind"_a, "message"_a, WithoutGil());
  module.def(
      "share",
      [](Index extent, MPI_Fint comm) {
        const Range range = share(extent, comm_of(comm));
        return std::pair(range.begin, range.end);
      },
      "extent"_a, "comm"_a);
}

void bind_redistribute(nb::module_& module) {
  nb::class_<Redistribution>(module, "Redistribution")
      .def(nb::init<Dims, Index, Index, std::optional<Dims>, Counts, Counts>(), "shape"_a,
           "from_axis"_a, "to_axis"_a, "axes"_a.none(), "from_counts"_a.none(),
           "to_counts"_a.none())
      .def(
          "local_shape",
          [](const Redistribution& job, MPI_Fint comm) { return local_shape(job, comm_of(comm)); },
          "comm"_a)
      .def(
          "out_shape",
          [](const Redistribution& job, MPI_Fint comm) { return out_shape(job, comm_of(comm)); },
          "comm"_a);

  nb::class_<RedistributeOptions>(module, "RedistributeOptions")
      .def(nb::init<Index, int, std::string>(), "scratch_bytes"_a, "threads"_a, "dtype_name"_a);

  nb::class_<RedistributeInfo>(module, "RedistributeInfo")
      .def_ro("messages_sent", &RedistributeInfo::messages_sent)
      .def_ro("messages_received", &RedistributeInfo::messages_received)
      .def_ro("bytes_sent", &RedistributeInfo::bytes_sent)
      .def_ro("bytes_received", &RedistributeInfo::bytes_received)
      .def_ro("bytes_kept", &RedistributeInfo::bytes_kept)
      .def_ro("bytes_packed", &RedistributeInfo::bytes_packed)
      .def_ro("bytes_unpacked", &RedistributeInfo::bytes_unpacked)
      .def_ro("scratch_bytes", &RedistributeInfo::scratch_bytes);

  nb::class_<RedistributePlan>(module, "RedistributePlan")
      .def(
          "__init__",
          [](RedistributePlan* self, const CoreView& local, const CoreView& out, MPI_Fint comm,
             const Redistribution& job, const RedistributeOptions& options) {
            const ReleasedGil released;
            new (self) RedistributePlan(local.view, out.view, comm_of(comm), job, options);
          },
          "local"_a, "out"_a, "comm"_a, "job"_a, "options"_a)
      .def(
          "run",
          [](const RedistributePlan& plan, const CoreView& local, const CoreView& out) {
            plan.run(local.view, out.view);
          },
          "local"_a, "out"_a, WithoutGil())
      .def(
          "fail_together",
          [](const RedistributePlan& plan, const std::string& kind, const std::string& message) {
            plan.fail_together(error_of(kind, message));
          },
          "kind"_a, "message"_a, WithoutGil())
      .def_prop_ro("local_shape", [](const RedistributePlan& plan) { return plan.local().shape; })
      .def_prop_ro("out_shape", [](const RedistributePlan& plan) { return plan.out().shape; })
      .def_prop_ro("info", [](const RedistributePlan& plan) { return plan.info(); })
      .def("__str__", [](const RedistributePlan& plan) { return to_string(plan); });
}

// The array holds the memory, so that it stays valid after the window is closed.
auto array_of(const CollectedWindow& window, std::size_t bytes) {
  auto memory = std::make_unique<std::shared_ptr<void>>(window.memory());
  const nb::capsule owner(
      memory.get(), [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); });
  return nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>(memory.release()->get(), {bytes}, owner);
}

void bind_window(nb::module_& module) {
  nb::class_<RemoteView>(module, "RemoteView")
      .def(
          "__init__",
          [](RemoteView* self, const CollectedWindow& window, int peer, Index offset,
             const CoreView& tensor) {
            new (self) RemoteView(window.at(peer, offset, tensor.view));
          },
          "window"_a, "peer"_a, "offset"_a, "tensor"_a);

  nb::class_<CollectedWindow>(module, "Window")
      .def_static(
          "expose",
          [](const CoreView& array, MPI_Fint comm, const std::string& dtype_name) {
            return CollectedWindow(
                Window(array.view.data, array.view.dense_bytes(), comm_of(comm), dtype_name));
          },
          "array"_a, "comm"_a, "dtype_name"_a, WithoutGil())
      .def_static(
          "allocate",
          [](Index bytes, MPI_Fint comm, const std::string& dtype_name) {
            return CollectedWindow(Window::allocate(bytes, comm_of(comm), dtype_name));
          },
          "bytes"_a, "comm"_a, "dtype_name"_a, WithoutGil())
      .def("array", array_of, "bytes"_a)
      .def_prop_ro("is_open", &CollectedWindow::is_open)
      .def("barrier", &CollectedWindow::barrier, WithoutGil())
      .def("close", &CollectedWindow::close, WithoutGil())
      .def("abandon", &CollectedWindow::abandon)
      .def(
          "fail_together",
          [](CollectedWindow& window, const std::string& kind, const std::string& message) {
            window.fail_together(error_of(kind, message));
          },
          "kind"_a, "message"_a, WithoutGil());
}

void bind_transfers(nb::module_& module) {
  module.attr("TILE_ROW_ALIGNMENT") = kTileRowAlignment;
  module.attr("DEFAULT_TRANSFER_SCRATCH") = kDefaultTransferScratch;

  nb::class_<TransferOptions>(module, "TransferOptions")
      .def(
          "__init__",
          [](TransferOptions* self, Index scratch_bytes, bool ping_pong,
             const std::optional<Dims>& tile, bool add) {
            new (self) TransferOptions{
                .scratch_bytes = scratch_bytes, .ping_pong = ping_pong, .tile = tile, .add = add};
          },
          "scratch_bytes"_a, "ping_pong"_a, "tile"_a.none(), "add"_a)
      .def(
          "show_tiles",
          [](TransferOptions& options, const TileCallback& callback, std::uintptr_t workspace) {
            options.workspace = {reinterpret_cast<std::byte*>(workspace),
                                 static_cast<std::size_t>(options.scratch_bytes)};
            options.on_tile = [call = Callback(callback), workspace](const View& tile,
                                                                     const Dims& origin) {
              call(reinterpret_cast<std::uintptr_t>(tile.data) - workspace, tile.shape,
                   tile.strides, origin);
            };
          },
          "callback"_a, "workspace"_a, nb::keep_alive<1, 2>(),
          "`callback` gets a tile's offset in the workspace, its shape, strides and origin.");

  module.def(
      "put",
      [](const CoreView& src, const RemoteView& dst, const TransferOptions& options) {
        put(src.view, dst, options);
      },
      "src"_a, "dst"_a, "options"_a, WithoutGil());
  module.def(
      "get",
      [](const RemoteView& src, const CoreView& dst, const TransferOptions& options) {
        get(src, dst.view, options);
      },
      "src"_a, "dst"_a, "options"_a, WithoutGil());

  nb::class_<Event>(module, "Event", "A transfer under way. Dropping it waits.")
      .def("wait", &Event::wait, WithoutGil(), "Return once the data has arrived.")
      .def("test", &Event::test, WithoutGil(), "Return whether the data has arrived.");
  module.def(
      "put_async",
      [](const CoreView& src, const RemoteView& dst, nb::handle /*owner*/) {
        const ReleasedGil released;
        return put_async(src.view, dst);
      },
      "src"_a, "dst"_a, "owner"_a, nb::keep_alive<0, 3>());
  module.def(
      "get_async",
      [](const RemoteView& src, const CoreView& dst, nb::handle /*owner*/) {
        const ReleasedGil released;
        return get_async(src, dst.view);
      },
      "src"_a, "dst"_a, "owner"_a, nb::keep_alive<0, 3>());
}

}  // namespace
}  // namespace reaxis::python

NB_MODULE(_mpi, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace reaxis::python;
  bind_collective(module);
  bind_redistribute(module);
  bind_window(module);
  bind_transfers(module);
}

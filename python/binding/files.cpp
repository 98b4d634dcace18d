#include "reaxis/files.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding/callback.hpp"
#include "reaxis/compose.hpp"
#include "reaxis/operation.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

// A view's address is its offset in the file.
FileJob job_between(const View& src, const View& dst, Problem problem) {
  check_arithmetic(src.dtype, dst.dtype, {});
  return {std::move(problem), reinterpret_cast<std::intptr_t>(src.data),
          reinterpret_cast<std::intptr_t>(dst.data)};
}

// The job's problem, with offsets that count from the start of each file.
Problem placed_problem(const FileJob& job) {
  Problem problem = job.problem;
  for (Move& move : problem.moves) {
    move.src_offset += job.src_offset * (problem.src_dtype.is_nibble() ? 2 : 1);
    move.dst_offset += job.dst_offset * (problem.dst_dtype.is_nibble() ? 2 : 1);
  }
  return problem;
}

void bind_job(nb::module_& module) {
  nb::class_<FileJob>(module, "FileJob", "Work between two views whose addresses are file offsets.")
      .def_static(
          "of",
          [](const Operation& operation, const View& src, const View& dst) {
            return job_between(src, dst, operation.lower(src, dst));
          },
          "operation"_a, "src"_a, "dst"_a)
      .def_static(
          "routes",
          [](const Operation& operation, const std::vector<View>& sources,
             const std::vector<View>& results) {
            std::vector<std::tuple<Index, Index, FileJob>> jobs;
            for (auto& [from, to, problem] : operation.routes(sources, results)) {
              jobs.emplace_back(from, to,
                                job_between(sources[from], results[to], std::move(problem)));
            }
            return jobs;
          },
          "operation"_a, "sources"_a, "results"_a,
          "A job for each source and result between which something moves, after their numbers.")
      .def(
          "then",
          [](const FileJob& first, const FileJob& second) {
            return FileJob{compose(placed_problem(first), placed_problem(second))};
          },
          "second"_a, "Both in one pass. Padding is left unwritten.")
      .def(
          "run",
          [](const FileJob& job, std::uintptr_t src, std::uintptr_t dst) {
            execute(placed_problem(job), reinterpret_cast<const void*>(src),
                    reinterpret_cast<void*>(dst));
          },
          "src"_a, "dst"_a, WithoutGil(), "Between two addresses, in place of two files.")
      .def("inverse", [](const FileJob& job) { return FileJob{invert(placed_problem(job))}; })
      .def(
          "placed",
          [](const FileJob& job, std::size_t src_file, Index src_offset, std::size_t dst_file,
             Index dst_offset, bool with_previous) {
            return FileJob{job.problem,
                           job.src_offset + src_offset,
                           job.dst_offset + dst_offset,
                           src_file,
                           dst_file,
                           with_previous};
          },
          "src_file"_a, "src_offset"_a, "dst_file"_a, "dst_offset"_a, "with_previous"_a)
      .def_prop_ro("move_count", [](const FileJob& job) { return job.problem.moves.size(); });
}

using ProgressFunction = nb::typed<nb::callable, nb::object(Index, Index)>;

FileOptions options_of(Index memory, int threads, const nb::bytes& temp_dir, bool ping_pong,
                       bool write_behind) {
  return {.memory = memory,
          .threads = threads,
          .temp_dir = {temp_dir.c_str(), temp_dir.size()},
          .ping_pong = ping_pong,
          .write_behind = write_behind};
}

FileStats run_jobs(const std::vector<FileJob>& jobs, const std::vector<OpenFile>& sources,
                   const std::vector<OpenFile>& destinations, FileOptions options,
                   const ProgressFunction& progress) {
  options.progress = Callback(progress);
  const ReleasedGil released;
  return execute(jobs, sources, destinations, options);
}

FileStats permute_stored(const StoredArray& src, const StoredArray& dst, const Dims& axes,
                         FileOptions options, const ProgressFunction& progress) {
  options.progress = Callback(progress);
  const ReleasedGil released;
  return permute(src, dst, axes, options);
}

using Bytes = nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>>;

Bytes as_array(const Slab& slab, Index size) {
  const nb::capsule owner(new Slab(slab),
                          [](void* held) noexcept { delete static_cast<Slab*>(held); });
  return Bytes(slab.get(), {static_cast<std::size_t>(size)}, owner);
}

StoredArray in_chunks(const Dims& shape, DType dtype, const Dims& chunks,
                      const nb::typed<nb::callable, nb::object(Dims, Dims, Bytes)>& access) {
  const auto with_slab = [function = nb::handle(access), dtype](
                             const Dims& corner, const Dims& extents, const Slab& slab) {
    Callback::from_other_thread(function, [&] {
      return nb::make_tuple(corner, extents,
                            as_array(slab, element_count(extents) * dtype.width()));
    });
  };
  return {.shape = shape, .dtype = dtype, .access = with_slab, .chunks = chunks};
}

}  // namespace

void bind_files(nb::module_& module) {
  module.attr("DEFAULT_FILE_MEMORY") = kDefaultFileMemory;
  module.attr("MIN_CHUNKS_IN_MEMORY") = kMinChunksInMemory;
  module.attr("MIN_FILE_MEMORY") = kMinFileMemory;
  bind_job(module);
  nb::class_<OpenFile>(module, "OpenFile")
      .def(nb::init<int, std::string>(), "descriptor"_a, "name"_a);
  nb::class_<StoredArray>(module, "StoredArray")
      .def_static(
          "in_file",
          [](const OpenFile& file, Index offset, const View& view) {
            return StoredArray{view.shape, view.dtype, file, offset, view.strides};
          },
          "file"_a, "offset"_a, "view"_a)
      .def_static("in_chunks", in_chunks, "shape"_a, "dtype"_a, "chunks"_a, "access"_a,
                  nb::keep_alive<0, 4>());
  const nb::class_<FileOptions> options(module, "FileOptions");
  module.def("file_options", options_of, nb::kw_only(), "memory"_a, "threads"_a, "temp_dir"_a,
             "ping_pong"_a, "write_behind"_a);
  nb::class_<FileStats>(module, "FileStats")
      .def_ro("bytes_read", &FileStats::bytes_read)
      .def_ro("bytes_written", &FileStats::bytes_written)
      .def_ro("reads", &FileStats::reads)
      .def_ro("writes", &FileStats::writes)
      .def_ro("passes", &FileStats::passes)
      .def_ro("overflows", &FileStats::overflows);
  module.def("run_file_jobs", run_jobs, "jobs"_a, "sources"_a, "destinations"_a, "options"_a,
             "progress"_a);
  module.def("permute_stored", permute_stored, "src"_a, "dst"_a, "axes"_a, "options"_a,
             "progress"_a);
}

}  // namespace reaxis::python

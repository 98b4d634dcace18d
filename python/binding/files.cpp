#include "reaxis/files.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding/callback.hpp"
#include "reaxis/compose.hpp"
#include "reaxis/convert.hpp"
#include "reaxis/operation.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/rearrange.hpp"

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
      .def_static(
          "permute",
          [](const View& src, const View& dst, const Dims& axes) {
            return job_between(src, dst, lower_permute(src, dst, axes));
          },
          "src"_a, "dst"_a, "axes"_a)
      .def_static(
          "rearrange",
          [](const View& src, const View& dst, const Rearrangement& rearrangement) {
            return job_between(src, dst, lower_rearrange(src, dst, rearrangement));
          },
          "src"_a, "dst"_a, "rearrangement"_a)
      .def_static(
          "convert",
          [](const View& src, const View& dst, const Conversion& conversion) {
            return job_between(src, dst, lower_convert(src, dst, conversion));
          },
          "src"_a, "dst"_a, "conversion"_a)
      .def(
          "then",
          [](const FileJob& first, const FileJob& second) {
            return FileJob{compose(placed_problem(first), placed_problem(second))};
          },
          "second"_a, "Both in one pass. Padding is left unwritten.")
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

FileStats run_jobs(const std::vector<FileJob>& jobs, const std::vector<OpenFile>& sources,
                   const std::vector<OpenFile>& destinations, Index memory, int threads,
                   const nb::bytes& temp_dir, bool ping_pong, bool write_behind,
                   const nb::typed<nb::callable, nb::object(Index, Index)>& progress) {
  const FileOptions options{.memory = memory,
                            .threads = threads,
                            .temp_dir = {temp_dir.c_str(), temp_dir.size()},
                            .ping_pong = ping_pong,
                            .write_behind = write_behind,
                            .progress = Callback(progress)};
  const ReleasedGil released;
  return execute(jobs, sources, destinations, options);
}

Dims slab_of(const View& src, const View& dst, const Dims& grain, Index max_elements) {
  if (src.shape != dst.shape) throw nb::value_error("src and dst must have one shape");
  Move move;
  for (int i = 0; i < src.rank(); ++i) {
    move.axes.push_back({src.shape[i], src.strides[i], dst.strides[i]});
  }
  return slab_shape(move, grain, max_elements);
}

}  // namespace

void bind_files(nb::module_& module) {
  module.attr("DEFAULT_FILE_MEMORY") = kDefaultFileMemory;
  module.attr("MIN_FILE_RUN") = FileOptions{}.min_run_bytes;
  module.attr("MIN_FILE_MEMORY") = kMinFileMemory;
  bind_job(module);
  module.def("slab_shape", slab_of, "src"_a, "dst"_a, "grain"_a, "max_elements"_a);
  nb::class_<OpenFile>(module, "OpenFile")
      .def(nb::init<int, std::string>(), "descriptor"_a, "name"_a)
      .def_static(
          "in_memory",
          [](std::uintptr_t address, std::size_t size) {
            return OpenFile{-1, "a slab", {reinterpret_cast<std::byte*>(address), size}};
          },
          "address"_a, "size"_a, "Borrowed memory: whoever makes one keeps it alive.");
  nb::class_<FileStats>(module, "FileStats")
      .def_ro("bytes_read", &FileStats::bytes_read)
      .def_ro("bytes_written", &FileStats::bytes_written)
      .def_ro("reads", &FileStats::reads)
      .def_ro("writes", &FileStats::writes)
      .def_ro("passes", &FileStats::passes)
      .def_ro("overflows", &FileStats::overflows);
  module.def("run_file_jobs", run_jobs, "jobs"_a, "sources"_a, "destinations"_a, nb::kw_only(),
             "memory"_a, "threads"_a, "temp_dir"_a, "ping_pong"_a, "write_behind"_a, "progress"_a);
}

}  // namespace reaxis::python

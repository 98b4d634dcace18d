// The system calls. Each failure becomes an `Error` that names the file and the cause.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>

#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "reaxis/files.hpp"

namespace reaxis::files {

void read_at(const OpenFile& file, Range range, std::byte* data);
void write_at(const OpenFile& file, Range range, const std::byte* data);

/// Each throws unless its files can serve for these ranges.
void check_source(const OpenFile& file, Range read);
void check_destination(const OpenFile& file);
void check_apart(const OpenFile& src, Range read, const OpenFile& dst, Range written);

/// Makes the file hold `range`, and claims its space where the file system can.
void reserve(const OpenFile& file, Range range);

/// Advice to the page cache, where the system takes it.
void start_reading(const OpenFile& file, Range range);

/// Sends a range to the device from its start on, and drops it from the page cache. With little in
/// flight and little cached, an interrupted file can be deleted at once.
class WriteBehind {
 public:
  WriteBehind(const OpenFile& file, Range range)
      : file_(file), begin_(range.begin), sent_(round_down(range.begin, kStep)) {}

  /// May be called while another thread steps.
  void complete_until(Index offset) { complete_ = offset; }
  [[nodiscard]] bool can_step() const { return file_.memory.empty() && sent_ + kStep <= complete_; }
  void step();

 private:
  static constexpr Index kStep = Index{4} << 20;

  const OpenFile& file_;
  Index begin_;
  Index sent_;
  std::atomic<Index> complete_ = 0;
};

/// Memory on huge pages where the system has them. It stops being resident when it is freed, as
/// memory that `malloc` keeps would not.
class SlabBuffer {
 public:
  SlabBuffer() = default;
  SlabBuffer(const SlabBuffer&) = delete;
  SlabBuffer& operator=(const SlabBuffer&) = delete;
  ~SlabBuffer();

  void allocate(Index bytes);
  [[nodiscard]] std::byte* data() const { return memory_.data(); }
  [[nodiscard]] Index size() const { return memory_.size(); }

 private:
  void advise(int advice) const;

  HostBuffer memory_;
};

/// A file without a name, so that no kind of exit leaves it behind.
class TemporaryFile {
 public:
  TemporaryFile(const std::string& directory, Index bytes);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const OpenFile& file() const { return file_; }

 private:
  explicit TemporaryFile(const std::string& directory);

  OpenFile file_;
};

}  // namespace reaxis::files

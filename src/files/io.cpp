#include "files/io.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "core/fail.hpp"

namespace reaxis::files {
namespace {

// Keeps a fast device busy, and takes a slow one about half a second.
constexpr Index kMaxInFlight = Index{64} << 20;

[[noreturn]] void fail_to(const char* action, const OpenFile& file) {
  const std::string cause = std::generic_category().message(errno);
  fail(ErrorCode::io, "cannot ", action, " ", file.name, ": ", cause);
}

struct stat status_of(const OpenFile& file) {
  struct stat status {};
  if (fstat(file.descriptor, &status) != 0) fail_to("examine", file);
  return status;
}

std::byte* in_memory(const OpenFile& file, Range range) {
  if (range.end > std::ssize(file.memory)) {
    refuse(file.name, " has ", file.memory.size(), " bytes, but ", range.end, " are needed");
  }
  return file.memory.data() + range.begin;
}

std::string default_directory() {
  const char* directory = std::getenv("TMPDIR");
  return directory != nullptr && *directory != '\0' ? directory : "/tmp";
}

void flush([[maybe_unused]] const OpenFile& file, [[maybe_unused]] Range range,
           [[maybe_unused]] bool wait) {
#ifdef __linux__
  const unsigned flags =
      SYNC_FILE_RANGE_WRITE | (wait ? SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER : 0);
  if (sync_file_range(file.descriptor, range.begin, range.size(), flags) == 0) {
    return;
  }
  // The kernel reports a failed write only once, so a later fsync would not see this one.
  if (errno != ENOSYS && errno != EINVAL && errno != ESPIPE && errno != EOPNOTSUPP &&
      errno != EPERM && errno != EINTR) {
    fail_to("write", file);
  }
#endif
}

}  // namespace

void read_at(const OpenFile& file, Range range, std::byte* data) {
  if (!file.memory.empty()) {
    std::memcpy(data, in_memory(file, range), range.size());
    return;
  }
  while (!range.empty()) {
    const ssize_t count = pread(file.descriptor, data, range.size(), range.begin);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to("read", file);
    if (count == 0) {
      fail(ErrorCode::io, file.name, " is truncated: it ends before byte ", range.begin);
    }
    range.begin += count;
    data += count;
  }
}

void write_at(const OpenFile& file, Range range, const std::byte* data) {
  if (!file.memory.empty()) {
    std::memcpy(in_memory(file, range), data, range.size());
    return;
  }
  while (!range.empty()) {
    const ssize_t count = pwrite(file.descriptor, data, range.size(), range.begin);
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) errno = ENOSPC;
    if (count <= 0) fail_to("write", file);
    range.begin += count;
    data += count;
  }
}

void check_source(const OpenFile& file, Range read) {
  if (!file.memory.empty()) return;
  const struct stat status = status_of(file);
  if (S_ISREG(status.st_mode) && !read.empty() && status.st_size < read.end) {
    fail(ErrorCode::io, file.name, " is truncated: it has ", status.st_size, " bytes, but ",
         read.end, " are needed");
  }
}

void check_destination(const OpenFile& file) {
  if (!file.memory.empty()) return;
  const int flags = fcntl(file.descriptor, F_GETFL);
  if (flags < 0) fail_to("examine", file);
  if ((flags & O_ACCMODE) != O_RDWR || (flags & O_APPEND) != 0) {
    refuse(file.name, " must be open for reading and writing, and not for appending");
  }
}

void check_apart(const OpenFile& src, Range read, const OpenFile& dst, Range written) {
  if (read.begin >= written.end || written.begin >= read.end) return;
  if (!src.memory.empty() || !dst.memory.empty()) return;
  const struct stat from = status_of(src);
  const struct stat to = status_of(dst);
  if (from.st_dev == to.st_dev && from.st_ino == to.st_ino) {
    refuse("the bytes to be read and to be written overlap in ", dst.name);
  }
}

void reserve(const OpenFile& file, Range range) {
  if (!file.memory.empty()) return;
  const struct stat status = status_of(file);
  if (range.empty() || !S_ISREG(status.st_mode)) return;
#ifdef __linux__
  if (fallocate(file.descriptor, 0, range.begin, range.size()) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail_to("write", file);
#endif
  if (status.st_size < range.end && ftruncate(file.descriptor, range.end) != 0) {
    fail_to("write", file);
  }
}

void start_reading([[maybe_unused]] const OpenFile& file, [[maybe_unused]] Range range) {
#ifdef POSIX_FADV_WILLNEED
  if (!file.memory.empty()) return;
  posix_fadvise(file.descriptor, range.begin, range.size(), POSIX_FADV_WILLNEED);
#endif
}

void WriteBehind::step() {
  flush(file_, {sent_, sent_ + kStep}, false);
  sent_ += kStep;
  const Range settled{sent_ - kMaxInFlight - kStep, sent_ - kMaxInFlight};
  if (settled.begin >= begin_) {
    flush(file_, settled, true);
#ifdef POSIX_FADV_DONTNEED
    posix_fadvise(file_.descriptor, settled.begin, settled.size(), POSIX_FADV_DONTNEED);
#endif
  }
}

void SlabBuffer::allocate(Index bytes) {
  memory_ = HostBuffer(bytes, "a slab of a file");
#ifdef MADV_HUGEPAGE
  advise(MADV_HUGEPAGE);
#endif
}

SlabBuffer::~SlabBuffer() { advise(MADV_DONTNEED); }

void SlabBuffer::advise(int advice) const {
  const Index page = sysconf(_SC_PAGESIZE);
  const auto skipped = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(data()) % page);
  if (size() >= skipped + page)
    madvise(data() + skipped, round_down(size() - skipped, page), advice);
}

TemporaryFile::TemporaryFile(const std::string& directory)
    : file_{-1, "a temporary file in " + directory} {
  std::string path = directory + "/.reaxis-XXXXXX";
  file_.descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (file_.descriptor < 0) fail_to("create", file_);
  unlink(path.c_str());
}

// Delegates, so that the destructor runs if there is no space.
TemporaryFile::TemporaryFile(const std::string& directory, Index bytes)
    : TemporaryFile(directory.empty() ? default_directory() : directory) {
  reserve(file_, {0, bytes});
}

TemporaryFile::~TemporaryFile() { close(file_.descriptor); }

}  // namespace reaxis::files

#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace accelscope {
namespace {

uint64_t page_start(uint64_t offset) {
  static const auto kPageBytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  return offset - (offset % kPageBytes);
}

}  // namespace

MappedFile::MappedFile(const fs::path& path, uint64_t offset, std::optional<uint64_t> size) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0)
    throw InputError(path, "cannot be opened: " + last_system_error(), "Check its name and permissions.");
  if (!S_ISREG(status.st_mode)) throw InputError(path, "is not a plain file", "Pass a file.");
  const auto whole = static_cast<uint64_t>(status.st_size);
  if (offset > whole || size > whole - offset)
    throw InputError(path, "ends before the data that it announces", "Copy or dump it again.");
  const uint64_t wanted = size.value_or(whole - offset);
  bytes_ = "";
  if (wanted == 0) return;
  length_ = wanted + (offset - page_start(offset));
  void* start =
      mmap(nullptr, length_, PROT_READ, MAP_SHARED, file.get(), static_cast<off_t>(page_start(offset)));
  if (start == MAP_FAILED)
    throw InputError(path, "cannot be mapped: " + last_system_error(), "Copy it to a local disk.");
  start_ = static_cast<char*>(start);
  bytes_ = {start_ + (length_ - wanted), wanted};
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, length_);
}

void MappedFile::prefetch(uint64_t offset, uint64_t size) const {
  constexpr int kPopulateRead = 22;  // Kernels before 5.14 refuse it, which costs only time.
  offset += length_ - bytes_.size();
  if (offset < length_)
    madvise(start_ + page_start(offset), std::min(offset + size, length_) - page_start(offset),
            kPopulateRead);
}

}  // namespace accelscope

#include "base/file.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/text.h"

namespace accelscope {

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) close(fd_);
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "accelscope-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw InputError(pattern, "cannot be created: " + last_system_error(),
                     "Set TMPDIR to a writable folder.");
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string last_system_error() { return std::generic_category().message(errno); }

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

uint64_t size_on_disk(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

std::vector<fs::path> list_folder(const fs::path& folder, std::error_code& error) {
  std::vector<fs::path> entries;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(folder / entry->path().filename());
  }
  std::ranges::sort(
      entries, [](const fs::path& a, const fs::path& b) { return natural_less(a.native(), b.native()); });
  return entries;
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code ignored;
  return list_folder(folder, ignored);
}

}  // namespace accelscope

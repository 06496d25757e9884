#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"

namespace accelscope {

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }

 private:
  int fd_;
};

// A private folder that is removed with its content.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// What errno says.
std::string last_system_error();

// These three never throw: what cannot be examined counts as absent.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);
uint64_t size_on_disk(const fs::path& path);

// Entries in natural order. Empty if the folder cannot be listed, with the reason in `error`.
std::vector<fs::path> list_folder(const fs::path& folder, std::error_code& error);
std::vector<fs::path> list_folder(const fs::path& folder);

}  // namespace accelscope

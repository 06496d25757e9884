#pragma once

#include <optional>
#include <string_view>

#include "base/file.h"

namespace accelscope {

// A part of a file, mapped for reading.
class MappedFile {
 public:
  // Throws InputError, also if the file ends before that part does. By default it is all that follows
  // `offset`.
  explicit MappedFile(const fs::path& path, uint64_t offset = 0, std::optional<uint64_t> size = std::nullopt);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  // Maps these pages in one go, which is faster than a fault for every few.
  void prefetch(uint64_t offset, uint64_t size) const;

 private:
  char* start_ = nullptr;
  size_t length_ = 0;
  std::string_view bytes_;
};

}  // namespace accelscope

#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace accelscope {

// A file that appears whole or not at all: until commit(), an earlier one of its name is left as it is.
// All of it throws Error.
class OutputFile {
 public:
  // Waiting for the disk matters where an earlier file is replaced.
  enum class Sync : uint8_t { yes, no };

  // A name that ends in .gz is compressed.
  explicit OutputFile(fs::path path, Sync sync = Sync::yes);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  // For a library that writes the file by itself.
  const fs::path& unfinished_path() const { return unfinished_; }
  void commit();
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct Deflater;

  void flush(bool is_last);
  void write_bytes(std::string_view bytes);

  Sync sync_;
  fs::path path_;
  fs::path unfinished_;
  FileDescriptor file_;
  std::string waiting_;
  std::unique_ptr<Deflater> deflater_;
};

}  // namespace accelscope

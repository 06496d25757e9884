#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <optional>
#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"

namespace accelscope {

// A file's text from start to end, whatever it was wrapped in: gzip, zstd, UTF-16 or a byte-order mark.
// All are recognised by content.
class Input {
 public:
  class Layer;

  // Bytes are only decompressed.
  enum class Content : uint8_t { text, bytes };

  explicit Input(const fs::path& path, Progress* progress = nullptr, Content content = Content::text);
  ~Input();

  // Fills `out` unless the text ends first. Returns the number of bytes written.
  size_t read(char* out, size_t size);
  void append_to(std::string& text, size_t size);

  // Threads can read parts of a plain file side by side. This gives 0 if the text has to be converted.
  size_t read_at(uint64_t position, char* out, size_t size) const;
  // Only for a position at which read_at() has found text.
  void skip_to(uint64_t position);

  const fs::path& path() const { return path_; }
  bool is_compressed() const { return compressed_; }
  uint64_t position() const { return position_; }

  // Zeros that end the text are left out. Known once the end is reached.
  bool had_zero_tail() const { return zero_tail_ > 0; }

  // Why the text ended early or cannot be trusted. Empty if all is well.
  const std::string& damage() const { return damage_; }

 private:
  fs::path path_;
  FileDescriptor file_;
  Progress* progress_;
  std::optional<uint64_t> plain_start_;  // after the byte-order mark
  std::string damage_;
  uint64_t zero_tail_ = 0;
  std::unique_ptr<Layer> top_;
  uint64_t position_ = 0;
  bool compressed_ = false;
};

// The whole of a small text file.
std::string read_small_file(const fs::path& path);

}  // namespace accelscope

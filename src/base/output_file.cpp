#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <array>

#include "base/error.h"
#include "base/process.h"

namespace accelscope {
namespace {

// Threads and machines can write to one folder at once.
std::string unfinished_name() {
  return fmt::format(".accelscope-{}-{}.part", machine_name(), syscall(SYS_gettid));
}

}  // namespace

struct OutputFile::Deflater {
  isal_zstream stream;
  std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> workspace;
  std::array<uint8_t, size_t{1} << 18> out;
};

OutputFile::OutputFile(fs::path path, Sync sync)
    : sync_(sync),
      path_(std::move(path)),
      unfinished_(path_.parent_path() / unfinished_name()),
      file_(open(unfinished_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (!file_) fail(last_system_error());
  if (path_.extension() != ".gz") return;
  deflater_ = std::make_unique<Deflater>();
  isal_zstream& stream = deflater_->stream;
  isal_deflate_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.level = 2;
  stream.level_buf = deflater_->workspace.data();
  stream.level_buf_size = static_cast<uint32_t>(deflater_->workspace.size());
}

OutputFile::~OutputFile() { unlink(unfinished_.c_str()); }

void OutputFile::fail(std::string_view cause) const {
  throw Error(fmt::format("cannot write {}: {}. Choose another place with -o.", path_.string(), cause));
}

void OutputFile::write(std::string_view text) {
  constexpr size_t kPiece = size_t{1} << 20;
  while (!text.empty()) {
    const size_t taken = std::min(text.size(), kPiece - waiting_.size());
    waiting_ += text.substr(0, taken);
    text.remove_prefix(taken);
    if (waiting_.size() == kPiece) flush(false);
  }
}

void OutputFile::write_bytes(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail(last_system_error());
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
  }
}

void OutputFile::flush(bool is_last) {
  if (deflater_) {
    isal_zstream& stream = deflater_->stream;
    auto& out = deflater_->out;
    stream.next_in = reinterpret_cast<uint8_t*>(waiting_.data());
    stream.avail_in = static_cast<uint32_t>(waiting_.size());
    stream.end_of_stream = is_last ? 1 : 0;
    while (is_last ? stream.internal_state.state != ZSTATE_END : stream.avail_in > 0) {
      stream.next_out = out.data();
      stream.avail_out = static_cast<uint32_t>(out.size());
      if (isal_deflate(&stream) != COMP_OK) fail("compression failed");
      write_bytes({reinterpret_cast<const char*>(out.data()), out.size() - stream.avail_out});
    }
  } else {
    write_bytes(waiting_);
  }
  waiting_.clear();
}

void OutputFile::commit() {
  flush(true);
  if ((sync_ == Sync::yes && fsync(file_.get()) != 0) || rename(unfinished_.c_str(), path_.c_str()) != 0)
    fail(last_system_error());
}

}  // namespace accelscope

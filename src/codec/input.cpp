#include "codec/input.h"

#include <fmt/core.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "base/input_files.h"
#include "base/limits.h"
#include "base/text.h"

namespace accelscope {

class Input::Layer {
 public:
  virtual ~Layer() = default;

  size_t read(char* out, size_t size) {
    size_t done = peeked_.copy(out, size);
    peeked_.erase(0, done);
    while (done < size && !ended_) {
      const size_t more = produce(out + done, size - done);
      ended_ = more == 0;
      done += more;
    }
    return done;
  }

  std::string_view peek(size_t size) {
    std::string head(size, '\0');
    head.resize(read(head.data(), size));
    peeked_.insert(0, head);
    return std::string_view(peeked_).substr(0, size);
  }

  void skip_peeked(size_t size) { peeked_.erase(0, size); }

 private:
  // At least one byte, or 0 at the end.
  virtual size_t produce(char* out, size_t size) = 0;

  std::string peeked_;
  bool ended_ = false;
};

namespace {

using LayerPtr = std::unique_ptr<Input::Layer>;
constexpr size_t kBlockBytes = size_t{64} << 10;
constexpr std::string_view kGzipMagic = "\x1f\x8b";

[[noreturn]] void fail_to_read(const fs::path& path) {
  throw InputError(path, "cannot be read: " + last_system_error(), "Check the path and its permissions.");
}

class FileLayer final : public Input::Layer {
 public:
  FileLayer(const fs::path& path, int file, Progress* progress)
      : path_(path), file_(file), progress_(progress) {
    if (file_ < 0) fail_to_read(path_);
  }

 private:
  size_t produce(char* out, size_t size) override {
    ssize_t got = 0;
    while ((got = ::read(file_, out, size)) < 0) {
      if (errno != EINTR) fail_to_read(path_);
    }
    if (progress_ != nullptr) progress_->advance(static_cast<uint64_t>(got));
    return static_cast<size_t>(got);
  }

  const fs::path& path_;
  int file_;
  Progress* progress_;
};

// Leaves out the zeros that end a file, as they do after a crash or when space was set aside.
class ZeroTailLayer final : public Input::Layer {
 public:
  ZeroTailLayer(LayerPtr below, uint64_t& withheld) : below_(std::move(below)), withheld_(withheld) {}

 private:
  size_t produce(char* out, size_t size) override {
    while (released_ == 0 && after_released_.empty()) {
      const std::string_view got(out, below_->read(out, size));
      const std::string_view text = got.substr(0, got.find_last_not_of('\0') + 1);
      if (got.empty()) return 0;
      if (!text.empty()) released_ = std::exchange(withheld_, 0);
      withheld_ += got.size() - text.size();
      if (released_ > 0) after_released_ = text;
      if (released_ == 0 && !text.empty()) return text.size();
    }
    if (released_ > 0) {
      const size_t count = std::min<uint64_t>(released_, size);
      std::memset(out, 0, count);
      released_ -= count;
      return count;
    }
    const size_t count = after_released_.copy(out, size);
    after_released_.erase(0, count);
    return count;
  }

  LayerPtr below_;
  uint64_t& withheld_;
  uint64_t released_ = 0;  // zeros that turned out not to be the end
  std::string after_released_;
};

// What gzip and zstd share: feeding blocks, noticing a cut, and the limit on expansion.
class DecompressingLayer : public Input::Layer {
 public:
  DecompressingLayer(const char* name, LayerPtr below, fs::path path, std::string& damage)
      : name_(name),
        below_(std::make_unique<ZeroTailLayer>(std::move(below), zero_tail_)),
        path_(std::move(path)),
        damage_(damage) {}

 protected:
  struct Step {
    size_t written = 0;
    bool frame_ended = false;
    const char* error = nullptr;
  };

 private:
  // Removes what it uses from `in`.
  virtual Step decompress(std::string_view& in, char* out, size_t size) = 0;

  size_t produce(char* out, size_t size) override {
    while (damage_.empty()) {
      const bool fed = !pending_.empty() || refill();
      if (between_frames_) {
        if (!fed) break;
        // Tapes and preallocated files pad the last frame with zeros.
        pending_.remove_prefix(std::min(pending_.find_first_not_of('\0'), pending_.size()));
        if (pending_.empty()) continue;
      }
      Step step = decompress(pending_, out, size);
      if (!fed && step.written == 0 && !step.frame_ended && step.error == nullptr)
        step = end_with_zeros(out, size);
      const bool is_junk = bytes_out_ > 0 && bytes_out_ == bytes_in_whole_frames_ && step.written == 0;
      between_frames_ = step.frame_ended;
      if (step.frame_ended) bytes_in_whole_frames_ = bytes_out_ + step.written;
      if (step.error != nullptr || (!fed && step.written == 0 && !step.frame_ended))
        damage_ = describe(step, is_junk);
      if (step.written > 0) return check_ratio(step.written);
    }
    return 0;
  }

  // Zeros inflate to copies of earlier text, so they are believed only if a few of them complete the stream.
  Step end_with_zeros(char* out, size_t size) {
    constexpr std::array<char, 16> kZeros{};
    std::string_view zeros(kZeros.data(), std::min<uint64_t>(zero_tail_, kZeros.size()));
    const Step step = decompress(zeros, out, size);
    // A gzip trailer ends in the zero bytes of a length, so a wrong checksum also shows here.
    const bool is_trailer = zero_tail_ < 4 && step.written == 0;
    return is_trailer || (step.frame_ended && step.error == nullptr) ? step : Step();
  }

  std::string describe(const Step& step, bool is_junk) const {
    if (is_junk) return fmt::format("what follows the {} stream cannot be read", name_);
    if (step.error == nullptr) return fmt::format("the {} stream is cut off", name_);
    return fmt::format("the {} stream is damaged ({}), so some of the values read from it may be wrong",
                       name_, step.error);
  }

  bool refill() {
    pending_ = {block_.data(), below_->read(block_.data(), block_.size())};
    bytes_in_ += pending_.size();
    return !pending_.empty();
  }

  size_t check_ratio(size_t written) {
    bytes_out_ += written;
    const uint64_t used = bytes_in_ - pending_.size();
    if (bytes_out_ > limit::kCompressionGraceBytes && bytes_out_ / limit::kCompressionRatio > used) {
      throw InputError(
          path_, fmt::format("expands more than {} times, which is the limit", limit::kCompressionRatio),
          "If it really is a profile, decompress it first.");
    }
    return written;
  }

  const char* name_;
  uint64_t zero_tail_ = 0;
  LayerPtr below_;
  fs::path path_;
  std::string& damage_;
  std::string block_ = std::string(kBlockBytes, '\0');
  std::string_view pending_;
  uint64_t bytes_in_ = 0;
  uint64_t bytes_out_ = 0;
  uint64_t bytes_in_whole_frames_ = 0;
  bool between_frames_ = true;
};

class GzipLayer final : public DecompressingLayer {
 public:
  GzipLayer(LayerPtr below, const fs::path& path, std::string& damage)
      : DecompressingLayer("gzip", std::move(below), path, damage) {
    start_member();
  }

 private:
  void start_member() {
    isal_inflate_init(&state_);
    isal_gzip_header_init(&header_);
    in_header_ = true;
  }

  Step decompress(std::string_view& in, char* out, size_t size) override {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in.data()));
    state_.avail_in = static_cast<uint32_t>(in.size());
    state_.next_out = reinterpret_cast<uint8_t*>(out);
    state_.avail_out = static_cast<uint32_t>(std::min<size_t>(size, UINT32_MAX));
    // Left to isal_inflate, a header that spans two blocks is read with uninitialised flags.
    int status = in_header_ ? isal_read_gzip_header(&state_, &header_) : ISAL_DECOMP_OK;
    if (status == ISAL_DECOMP_OK) {
      in_header_ = false;
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      status = isal_inflate(&state_);
    }
    in.remove_prefix(in.size() - state_.avail_in);
    Step step{.written = static_cast<size_t>(reinterpret_cast<char*>(state_.next_out) - out),
              .frame_ended = state_.block_state == ISAL_BLOCK_FINISH};
    if (status < 0) step.error = status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "invalid data";
    if (step.frame_ended) start_member();
    return step;
  }

  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

class ZstdLayer final : public DecompressingLayer {
 public:
  ZstdLayer(LayerPtr below, const fs::path& path, std::string& damage)
      : DecompressingLayer("zstd", std::move(below), path, damage) {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);  // files made with --long
  }

 private:
  Step decompress(std::string_view& in, char* out, size_t size) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out, size, 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    in.remove_prefix(from.pos);
    return {to.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// iconv takes the byte order from the mark.
class Utf16Layer final : public Input::Layer {
 public:
  explicit Utf16Layer(LayerPtr below) : below_(std::move(below)) {
    if (reinterpret_cast<intptr_t>(converter_) == -1)
      throw LimitError("is in UTF-16, which this system cannot convert. Save it as UTF-8.");
  }
  Utf16Layer(const Utf16Layer&) = delete;
  Utf16Layer& operator=(const Utf16Layer&) = delete;
  ~Utf16Layer() override { iconv_close(converter_); }

 private:
  size_t produce(char* out, size_t size) override {
    while (given_ == converted_.size()) {
      const size_t kept = raw_.size();
      raw_.resize(kept + kBlockBytes);
      raw_.resize(kept + below_->read(raw_.data() + kept, kBlockBytes));
      if (raw_.size() == kept) return 0;
      convert();
    }
    const size_t count = converted_.copy(out, size, given_);
    given_ += count;
    return count;
  }

  // An unfinished character at the end stays in `raw_`.
  void convert() {
    constexpr std::string_view kReplacement = "\uFFFD";
    converted_.resize(raw_.size() * 2);
    given_ = 0;
    char* from = raw_.data();
    char* to = converted_.data();
    size_t left = raw_.size();
    size_t room = converted_.size();
    while (iconv(converter_, &from, &left, &to, &room) == static_cast<size_t>(-1) && errno == EILSEQ) {
      to = std::ranges::copy(kReplacement, to).out;
      room -= kReplacement.size();
      from += 2;
      left -= 2;
    }
    converted_.resize(converted_.size() - room);
    raw_.erase(0, raw_.size() - left);
  }

  LayerPtr below_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::string raw_;
  std::string converted_;
  size_t given_ = 0;
};

bool is_zstd(std::string_view head) {
  const bool skippable_frame = head.size() == 4 && (head[0] & 0xf0) == 0x50 && head.ends_with("\x2a\x4d\x18");
  return head == "\x28\xb5\x2f\xfd" || skippable_frame;
}

}  // namespace

Input::Input(const fs::path& path, Progress* progress, Content content)
    : path_(path),
      file_(open_input(path)),
      progress_(progress),
      top_(std::make_unique<FileLayer>(path_, file_.get(), progress)) {
  compressed_ = true;
  if (top_->peek(2) == kGzipMagic) {
    top_ = std::make_unique<GzipLayer>(std::move(top_), path, damage_);
  } else if (is_zstd(top_->peek(4))) {
    top_ = std::make_unique<ZstdLayer>(std::move(top_), path, damage_);
  } else {
    compressed_ = false;
  }
  if (content == Content::bytes) return;
  const bool is_utf16 = is_one_of(top_->peek(2), {"\xff\xfe", "\xfe\xff"});
  if (is_utf16) top_ = std::make_unique<Utf16Layer>(std::move(top_));
  top_ = std::make_unique<ZeroTailLayer>(std::move(top_), zero_tail_);
  const size_t mark = top_->peek(3) == "\uFEFF" ? 3 : 0;
  top_->skip_peeked(mark);
  if (!compressed_ && !is_utf16) plain_start_ = mark;
}

Input::~Input() = default;

size_t Input::read(char* out, size_t size) {
  const size_t got = top_->read(out, size);
  position_ += got;
  return got;
}

size_t Input::read_at(uint64_t position, char* out, size_t size) const {
  size_t done = 0;
  while (plain_start_ && done < size) {
    const ssize_t got =
        pread(file_.get(), out + done, size - done, static_cast<off_t>(*plain_start_ + position + done));
    if (got == 0 || (got < 0 && errno == ESPIPE)) break;
    if (got < 0 && errno != EINTR) fail_to_read(path_);
    done += std::max<ssize_t>(got, 0);
  }
  return done;
}

void Input::skip_to(uint64_t position) {
  if (lseek(file_.get(), static_cast<off_t>(plain_start_.value_or(0) + position), SEEK_SET) < 0)
    fail_to_read(path_);
  zero_tail_ = 0;
  top_ =
      std::make_unique<ZeroTailLayer>(std::make_unique<FileLayer>(path_, file_.get(), progress_), zero_tail_);
  const uint64_t skipped = position - std::exchange(position_, position);
  if (progress_ != nullptr) progress_->advance(skipped);
}

void Input::append_to(std::string& text, size_t size) {
  const size_t kept = text.size();
  text.resize(kept + size);
  text.resize(kept + read(text.data() + kept, size));
}

std::string read_small_file(const fs::path& path) {
  Input input(path);
  std::string text;
  for (size_t wanted = kBlockBytes; wanted <= limit::kSideFileBytes; wanted *= 2) {
    input.append_to(text, wanted - text.size());
    if (!input.damage().empty()) throw InputError(path, input.damage(), "Copy it again.");
    if (text.size() < wanted) return text;
  }
  throw InputError(path, fmt::format("is larger than {} MiB", limit::kSideFileBytes >> 20U),
                   "Check that it is the right file.");
}

}  // namespace accelscope

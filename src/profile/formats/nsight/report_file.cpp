#include "profile/formats/nsight/report_file.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/byte_reader.h"
#include "base/text.h"
#include "codec/blocks.h"
#include "codec/protobuf.h"

namespace accelscope::nsight {
namespace {

constexpr std::pair kLatestRelease{2026, 3};
constexpr std::string_view kFramesMagic = "QDTEXT00";
constexpr std::string_view kTrailer = "U3w[END]";

uint64_t take_varint(std::string_view& bytes) {
  const char* data = bytes.data();
  const uint64_t value = protozero::decode_varint(&data, data + bytes.size());
  bytes.remove_prefix(static_cast<size_t>(data - bytes.data()));
  return value;
}

// A frame is a length and a message, or two lengths and an LZ4 block that holds such a frame. Nothing says
// which, so the second is tried first. Throws Malformed.
std::string_view take_frame(std::string_view& frames, std::string& scratch) {
  const uint64_t length = take_varint(frames);
  if (length > frames.size()) throw protozero::end_of_buffer_exception();
  try {
    std::string_view packed = frames;
    const uint64_t size = take_varint(packed);
    if (length <= packed.size() && decompress_lz4(packed.substr(0, length), size, scratch)) {
      std::string_view message = scratch;
      if (const uint64_t stated = take_varint(message); stated == message.size()) {
        frames = packed.substr(length);
        return message;
      }
    }
  } catch (const protobuf::Malformed&) {  // NOLINT(bugprone-empty-catch): so it is a plain frame
  }
  const std::string_view message = frames.substr(0, length);
  frames.remove_prefix(length);
  return message;
}

}  // namespace

ReportFile::ReportFile(const fs::path& path) : path_(path), file_(path) {
  check_version();
  std::string scratch;
  try {
    const std::optional<uint64_t> strings_at = read_contents();
    std::string_view rest = frames_;
    session = take_frame(rest, scratch);
    const std::string counts(take_frame(rest, scratch));
    batches_ = rest;
    if (strings_at >= frames_.size() - rest.size() && strings_at <= frames_.size()) {
      rest = frames_.substr(strings_at.value_or(0));
    } else {
      pass_batches(counts, rest);
    }
    batches_.remove_suffix(rest.size());
    for (std::string* part : {&strings, &thread_names, &gpus}) {
      if (is_cut || !rest.empty()) *part = take_frame(rest, scratch);
    }
  } catch (const protobuf::Malformed&) {
    if (!is_cut)
      throw InputError(path, "is damaged, or is laid out in a way that is not known", way_to_convert());
    if (batches_.empty()) throw InputError(path, "ends before its first event", "Copy or record it again.");
  }
}

std::string ReportFile::way_to_convert() const {
  return fmt::format("To convert it{}nsys export --type sqlite --output {} {}", kBeforeCommand,
                     shell_word(fs::path(path_).replace_extension(".sqlite").native()),
                     shell_word(path_.native()));
}

void ReportFile::check_version() {
  static const RE2 kRelease(R"(^(\d{4})@(\d{1,2})@(\d{1,3})@)", RE2::Latin1);
  if (!file_.bytes().starts_with(kMagic))
    throw InputError(path_, "does not start as a report does",
                     "If it is compressed, decompress it. " + way_to_convert());
  const std::string stated(file_.bytes().substr(kMagic.size(), 32));
  if (stated.starts_with("1.")) return;
  std::pair release{0, 0};
  int patch = 0;
  if (RE2::PartialMatch(stated, kRelease, &release.first, &release.second, &patch))
    version = fmt::format("{}.{}.{}", release.first, release.second, patch);
  if (version.empty() || release > kLatestRelease) {
    throw InputError(
        path_,
        fmt::format("is from {}, and only reports up to {}.{} are known to be read correctly",
                    version.empty() ? "an unknown release of Nsight Systems" : "Nsight Systems " + version,
                    kLatestRelease.first, kLatestRelease.second),
        way_to_convert());
  }
}

// Gives where the strings are among the frames. The list of sections comes last, so a cut loses it.
std::optional<uint64_t> ReportFile::read_contents() {
  std::string_view bytes = file_.bytes();
  std::optional<uint64_t> strings_at;
  is_cut = !bytes.ends_with(kTrailer);
  if (is_cut) {
    frames_ = bytes.substr(std::min(bytes.find(kFramesMagic), bytes.size()));
  } else {
    bytes.remove_suffix(kTrailer.size() + sizeof(uint64_t));
    const auto contents = ByteReader(file_.bytes().substr(bytes.size())).read<uint64_t>();
    protobuf::for_each(
        bytes.substr(std::min<uint64_t>(contents, bytes.size())), 1, [&](std::string_view one) {
          const protobuf::Message entry(one);
          const std::string_view section =
              bytes.substr(std::min<uint64_t>(entry.integer(2), bytes.size()), entry.integer(3));
          if (entry.bytes(1) == "Raw Sampling Data") frames_ = section;
          if (entry.bytes(1) == "Time Conversion Data") clocks = section;
          if (entry.bytes(1) != "Sampling Data Offsets") return;
          const protobuf::Message offsets(section);
          if (!is_one_of(offsets.bytes(1), {"lz4", "none", ""})) throw protozero::invalid_tag_exception();
          if (offsets.has(2)) strings_at = offsets.integer(2);
        });
  }
  if (!frames_.starts_with(kFramesMagic)) throw protozero::end_of_buffer_exception();
  frames_.remove_prefix(kFramesMagic.size());
  return strings_at;
}

void ReportFile::pass_batches(std::string_view counts, std::string_view& frames) const {
  const protobuf::Message stated(counts);
  std::string scratch;
  for (uint64_t seen = 0;
       seen < static_cast<uint64_t>(stated.integer(1)) + static_cast<uint64_t>(stated.integer(15));)
    protobuf::for_each_field(take_frame(frames, scratch), [&](const protobuf::Field& /*event*/) { ++seen; });
  file_.check();
}

bool ReportFile::for_each_batch(Progress* progress,
                                const std::function<void(std::string_view)>& visit) const {
  std::string scratch;
  try {
    for (std::string_view rest = batches_; !rest.empty();) {
      const size_t before = rest.size();
      visit(take_frame(rest, scratch));
      if (progress != nullptr) progress->advance(before - rest.size());
    }
  } catch (const protobuf::Malformed&) {
    return false;
  }
  file_.check();
  return true;
}

}  // namespace accelscope::nsight

#include "profile/formats/chrome/reader.h"

#include <fmt/core.h>

#include <deque>

#include "base/file.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/formats/chrome/recovery.h"

// The text is cut where an event seems to start, and each chunk is decoded on that assumption. Chunks are
// then committed in order, which is when the assumption can be checked: it holds if the chunk before ended
// between two events. If it did not, because of damage or a string that looks like a boundary, the
// decoded rows are thrown away and the text is read again, joined to what came before.
namespace accelscope::chrome {
namespace {

// Decompressing and committing are serial, so more threads than these would only wait.
constexpr int kMostThreads = 16;
constexpr int kMostThreadsIfCompressed = 4;

// Few events are longer.
constexpr size_t kCutWindow = 4096;

// The offset of the last brace that looks like the start of an event, or the size if there is none.
size_t last_event_start(std::string_view text) {
  for (size_t at = text.size(); at > 0 && (at = text.rfind('{', at - 1)) != std::string_view::npos;) {
    std::string_view before = trim(text.substr(0, at));
    if (before.ends_with(',')) before = trim(before.substr(0, before.size() - 1));
    if (before.ends_with('}') &&
        starts_with_any(trim(text.substr(at + 1, 64)),
                        {R"("ph")", R"("name")", R"("cat")", R"("pid")", R"("tid")", R"("ts")", R"("args")",
                         R"("dur")", R"("id")", R"("bp")"})) {
      return at;
    }
  }
  return text.size();
}

struct Chunk {
  Buffer<char> bytes;  // padded
  int64_t position = 0;
  bool is_read = false;  // Until then, `bytes` has only its size.

  // The result of decoding on the assumption that the chunk starts between two events.
  Batch batch;
  EventRecovery recovery;
  size_t used = 0;
  bool is_decoded = false;

  std::string_view text() const { return {bytes.data(), bytes.size()}; }
};

class Worker {
 public:
  Worker(TraceSink& sink, bool keep_args) : decoder_(sink, keep_args) {}

  void speculate(Chunk& chunk) {
    chunk.batch.clear();
    chunk.recovery = {};
    chunk.used = chunk.bytes.size();
    chunk.is_decoded = true;
    try {
      if (decoder_.decode(chunk.text(), chunk.position, {}, chunk.batch)) return;
      chunk.used = recover(chunk.text(), chunk.position, false, chunk.recovery, chunk.batch);
    } catch (const LimitError&) {
      chunk.is_decoded = false;  // If the limit is really passed, reading it in order will say so.
    }
  }

  size_t recover(std::string_view text, int64_t position, bool complete, EventRecovery& recovery,
                 Batch& batch) {
    batch.clear();
    recovered_.text.clear();
    recovered_.positions.clear();
    const size_t used = recovery.scan(text, position, complete, recovered_, batch.problems);
    const size_t size = recovered_.text.size();
    recovered_.text.append(kPadding, '\0');
    if (!decoder_.decode({recovered_.text.data(), size}, 0, recovered_.positions, batch)) {
      throw std::logic_error("recovered events are not well formed");
    }
    return used;
  }

 private:
  EventDecoder decoder_;
  RecoveredEvents recovered_;
};

class FileReader {
 public:
  FileReader(Input& input, std::string start, size_t chunk_bytes, TraceSink& sink)
      : input_(input), sink_(sink), chunk_bytes_(chunk_bytes), uncut_(std::move(start)) {}

  bool fill(Chunk& chunk) {
    Buffer<char>& bytes = chunk.bytes;
    chunk.position = static_cast<int64_t>(input_.position() - (uncut_.size() - uncut_taken_));
    bytes.reserve((2 * chunk_bytes_) + kPadding);
    bytes.clear();
    chunk.is_read = !mark_out(chunk);
    if (!chunk.is_read) return true;
    bytes.append(std::string_view(uncut_).substr(uncut_taken_, chunk_bytes_));
    uncut_taken_ += bytes.size();
    if (uncut_taken_ < uncut_.size()) {
      // Only while the text read along with the header is larger than a chunk.
      const size_t cut = last_event_start(chunk.text());
      uncut_taken_ -= bytes.size() - cut;
      bytes.resize(cut);
    } else {
      const size_t got = input_.read(bytes.end(), chunk_bytes_);
      bytes.resize(bytes.size() + got);
      const size_t cut = got < chunk_bytes_ ? bytes.size() : last_event_start(chunk.text());
      uncut_ = chunk.text().substr(cut);
      uncut_taken_ = 0;
      bytes.resize(cut);
    }
    std::memset(bytes.end(), 0, kPadding);
    return !bytes.empty();
  }

  // Any thread may call this.
  void read_marked(Chunk& chunk) const {
    if (chunk.is_read) return;
    if (input_.read_at(chunk.position, chunk.bytes.data(), chunk.bytes.size()) < chunk.bytes.size())
      throw InputError(input_.path(), "became shorter while it was read", "Try again once it is written.");
    std::memset(chunk.bytes.end(), 0, kPadding);
  }

  void commit(Worker& worker, Chunk& chunk) {
    if (chunk.is_decoded && unused_.empty() && recovery_.is_between_events()) {
      sink_.append(chunk.batch);
      recovery_ = chunk.recovery;
      unused_ = chunk.text().substr(chunk.used);
      unused_position_ = chunk.position + static_cast<int64_t>(chunk.used);
      retry_at_ = 0;
      return;
    }
    if (unused_.empty()) unused_position_ = chunk.position;
    unused_ += chunk.text();
    if (recovery_.has_ended()) {
      check_closing_size();
    } else if (unused_.size() >= retry_at_) {
      recover_unused(worker, false, chunk.batch);
    }
  }

  void finish(Worker& worker, Opening::Form form, Header& header) {
    Batch batch;
    recover_unused(worker, true, batch);
    const auto end = static_cast<int64_t>(input_.position());
    ProblemLog& problems = sink_.problems();
    if (!input_.damage().empty()) problems.add(problem_kind::kTruncated, input_.damage(), end);
    if (recovery_.has_ended()) {
      read_closing(unused_, unused_position_, form, header, problems);
    } else if (form != Opening::Form::event_per_line || !recovery_.is_between_events()) {
      recovery_.report_end(end, problems);
    }
  }

 private:
  // In a plain file, only the end of a chunk is read in order, to find where to cut it.
  bool mark_out(Chunk& chunk) {
    if (uncut_.size() - uncut_taken_ > chunk_bytes_) return false;
    const size_t size = std::min(chunk_bytes_, kCutWindow);
    const uint64_t start = input_.position() + chunk_bytes_ - size;
    const std::string_view end(chunk.bytes.data(), input_.read_at(start, chunk.bytes.data(), size));
    const size_t cut = last_event_start(end);
    if (cut == end.size()) return false;
    input_.skip_to(start + cut);
    chunk.bytes.resize(start + cut - chunk.position);
    uncut_.clear();
    uncut_taken_ = 0;
    return true;
  }

  void recover_unused(Worker& worker, bool complete, Batch& batch) {
    const size_t used = worker.recover(unused_, unused_position_, complete, recovery_, batch);
    sink_.append(batch);
    unused_.erase(0, used);
    unused_position_ += static_cast<int64_t>(used);
    // Waiting for twice as much keeps an event that spans many chunks from being read once for each.
    retry_at_ = 2 * unused_.size();
  }

  void check_closing_size() const {
    if (unused_.size() <= limit::kHeaderBytes) return;
    throw LimitError(
        fmt::format("has more than {} MiB after its events, which is the limit. "
                    "Remove what follows \"traceEvents\".",
                    limit::kHeaderBytes >> 20U));
  }

  Input& input_;
  TraceSink& sink_;
  size_t chunk_bytes_;

  // Used by fill(): text that was read and is not in a chunk yet.
  std::string uncut_;
  size_t uncut_taken_ = 0;

  // Used by commit(): text that belongs to no event yet.
  EventRecovery recovery_;
  std::string unused_;
  int64_t unused_position_ = 0;
  size_t retry_at_ = 0;
};

}  // namespace

void read_events(const fs::path& path, const ReadOptions& options, TraceSink& sink, Header& header) {
  const log::Stage stage("decode " + path.string());
  sink.problems().set_file(path);
  Input input(path, options.progress);
  Opening opening = read_opening(input, header, sink.problems());
  // Threads take turns to decompress, and each turn begins with one of them waking up. Longer turns lose
  // less.
  const size_t chunk_bytes = options.chunk_bytes * (input.is_compressed() ? 4 : 1);
  FileReader reader(input, std::move(opening.rest), chunk_bytes, sink);

  const uint64_t likely_bytes = size_on_disk(path) * (input.is_compressed() ? 10 : 1);
  const uint64_t most_threads = input.is_compressed() ? kMostThreadsIfCompressed : kMostThreads;
  const int threads =
      std::min(options.threads, static_cast<int>(std::min(most_threads, 1 + (likely_bytes / chunk_bytes))));
  std::deque<Worker> workers;
  for (int thread = 0; thread < threads; ++thread) workers.emplace_back(sink, options.keep_args);
  std::vector<Chunk> chunks(4 * workers.size());

  const Pipeline pipeline{
      .fill = [&](size_t slot) { return reader.fill(chunks[slot]); },
      .work =
          [&](size_t thread, size_t slot) {
            reader.read_marked(chunks[slot]);
            workers[thread].speculate(chunks[slot]);
          },
      .commit = [&](size_t thread, size_t slot) { reader.commit(workers[thread], chunks[slot]); }};
  pipeline.run(threads, chunks.size());
  reader.finish(workers.front(), opening.form, header);
}

}  // namespace accelscope::chrome

#include "profile/formats/chrome/format.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/formats/chrome/edges.h"
#include "profile/formats/chrome/merged.h"
#include "profile/formats/chrome/naming.h"
#include "profile/formats/chrome/reader.h"
#include "profile/formats/cuda/polls.h"

namespace accelscope::chrome {

std::optional<Source> claim(const FileHead& head) {
  Header header;
  // A file that the user names is read in full, so that the error is precise if it is not a trace.
  const bool worth_a_try = head.named_by_user && starts_with_any(trim(head.text), {"{", "["});
  if (!starts_like_trace(head, header) && !worth_a_try) return std::nullopt;
  Source source = single_file_source(
      head.path, [path = head.path](const ReadOptions& options) { return read_trace({&path, 1}, options); });
  if (starts_like_merged(head)) return source;  // Its header is only that of its first rank.
  if (const auto rank = JsonView(header["distributedInfo"])["rank"].integer(); rank && *rank >= 0)
    source.rank = rank;
  return source;
}

Trace decode_trace(std::span<const fs::path> files, const ReadOptions& options) {
  Trace trace;
  trace.path = files.front();
  trace.draft.info.format = "Chrome trace";
  trace.draft.info.profiler = kPyTorch.name;  // Device work is recognised by PyTorch's categories.
  TraceSink sink(trace);
  for (const fs::path& file : files) {
    try {
      read_events(file, options, sink, trace.header);
    } catch (const InputError& error) {
      if (files.size() == 1) throw;
      trace.draft.problems.add_failure(file, error);
    }
  }

  return trace;
}

std::vector<Draft> read_trace(std::span<const fs::path> files, const ReadOptions& options) {
  return interpret(decode_trace(files, options), options);
}

std::vector<Draft> interpret(Trace whole, const ReadOptions& options) {
  const log::Stage stage("interpret events");
  whole.draft.problems.set_file(whole.path);
  pair_edges(whole);
  std::vector<Draft> drafts;
  for (Trace& trace : split_by_rank(std::move(whole))) {
    name_tracks_and_series(trace);
    read_header(trace);
    cuda::tell_polls_from_waits(trace.draft, cuda::QueryCalls::recorded);
    const auto dialect =
        std::ranges::find_if(dialects(), [&](const Dialect& one) { return one.recognises(trace); });
    if (dialect != dialects().end()) dialect->interpret(trace, options);
    assign_counters(trace);
    drafts.push_back(std::move(trace.draft));
  }
  return drafts;
}

}  // namespace accelscope::chrome

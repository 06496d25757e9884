#include "profile/load/discover.h"

#include <map>
#include <set>

#include "base/file.h"
#include "base/input_files.h"
#include "base/log.h"
#include "base/text.h"
#include "codec/input.h"
#include "codec/sqlite/database.h"

namespace accelscope {
namespace {

constexpr size_t kHeadBytes = size_t{64} << 10;
constexpr std::string_view kWhatWeRead =
    "accelscope reads Chrome and Perfetto traces, XPlane files, the profiles of Ascend, Nsight Systems and "
    "ROCm, memory snapshots, flight recorder dumps, and logs in which a watchdog reports a timeout.";

Source failing_source(const fs::path& path, const std::string& message) {
  return {.path = path,
          .run = fs::absolute(path),
          .preference = -1,
          .read = [message](const ReadOptions&) -> std::vector<Draft> { throw Error(message); },
          .found_as = {path}};
}

InputError not_a_profile(const FileHead& head, const std::string& damage) {
  const fs::path& path = head.path;
  if (!damage.empty()) return {path, "cannot be read: " + damage, "Copy or record it again."};
  if (trim(head.text).empty()) {
    return {path, "is empty", "Its writer was probably killed or ran out of disk space; record it again."};
  }
  constexpr size_t kTarMagicAt = 257;
  const bool is_tar = head.text.size() > kTarMagicAt && head.text.compare(kTarMagicAt, 5, "ustar") == 0;
  if (is_tar || head.text.starts_with("PK\3\4"))
    return {path, "is an archive", "Unpack it and pass the folder."};
  if (head.text.starts_with("version https://git-lfs")) {
    return {path, "is a Git LFS pointer, not the file itself", "Fetch it with git lfs pull."};
  }

  if (contains(path.filename().native(), ".csv")) {
    return {
        path, "is not a table of kernels",
        "One has the columns Name, Accelerator Core, Start Time(us) and Duration(us), as kernel_details.csv "
        "does, or their names in op_summary, or those of rocprofv3's traces. Its text must be UTF-8."};
  }
  return {path, "is not a profile", kWhatWeRead};
}

// The files of a job's ranks have names that differ only in their digits.
std::string name_pattern(const fs::path& path) {
  std::string name = path.filename();
  std::erase_if(name, is_digit);
  return name;
}

// A SQLite database can have changes waiting in a journal, so the journals of a source's databases count
// among the source's files.
void add_journals(Source& source, const FileHead& head) {
  for (const fs::path& file : files_of(source)) {
    if (file.extension() != ".db" && !(file == head.path && head.is_database())) continue;
    for (const fs::path& journal : sqlite::journals_of(file)) {
      if (std::ranges::count(source.side_files, journal) == 0) source.side_files.push_back(journal);
    }
  }
}

void split_by_member(Run run, std::vector<Run>& runs) {
  std::map<std::string, Run> members;
  for (const Source& source : run) {
    if (source.preference == run.front().preference) members.try_emplace(source.member);
  }
  if (members.size() == 1) {
    runs.push_back(std::move(run));
    return;
  }
  for (Source& source : run) {
    if (members.contains(source.member)) members[source.member].push_back(std::move(source));
  }
  for (auto& [member, sources] : members) runs.push_back(std::move(sources));
}

class Search {
 public:
  explicit Search(Progress* progress) : progress_(progress) {}

  Run claim_all(std::span<const FoundFile> files) && {
    for (const FoundFile& file : files) {
      is_folder(file.path) ? add_folder(file.path) : add_file(file.path, file.named_by_user);
      std::ranges::move(std::exchange(unrecognised_, {}), std::back_inserter(sources_));
    }
    note_inputs();
    return std::move(sources_);
  }

  void add_path(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error && path != "-")
      throw InputError(path, "cannot be opened: " + lower(error.message()), "Check the path.");
    if (fs::is_regular_file(status)) {
      add_file(path, true);
    } else if (!fs::is_directory(status)) {
      throw InputError(path, "is not a regular file",
                       "Save it to a file first; gzip and zstd are read as they are.");
    } else {
      const size_t found = sources_.size();
      visited_.clear();
      add_folder(path.has_filename() ? path : path.parent_path());
      report_damaged_ranks();
      if (sources_.size() == found) throw InputError(path, "holds no profile", kWhatWeRead);
    }
  }

  std::vector<Run> runs() && {
    note_inputs();
    const auto is_real = [](const Source& source) {
      return source.preference >= 0 && !source.is_fallback && !source.files.empty() && source.kind == nullptr;
    };
    if (std::ranges::any_of(sources_, is_real))
      std::erase_if(sources_, [](const Source& source) { return source.is_fallback; });
    drop_summaries_of_what_is_here();
    std::map<std::string, Run> by_key;
    for (Source& source : sources_) {
      Run& run = by_key[source.run];
      if (std::ranges::count(run, source.path, &Source::path) == 0) run.push_back(std::move(source));
    }
    std::vector<Run> runs;
    for (auto& [key, run] : by_key) {
      std::ranges::sort(run, [](const Source& a, const Source& b) {
        return std::tie(b.preference, b.exported_at, a.path) < std::tie(a.preference, a.exported_at, b.path);
      });
      split_by_member(std::move(run), runs);
    }
    std::ranges::sort(runs, [](const Run& a, const Run& b) {
      return natural_less(a.front().path.native(), b.front().path.native());
    });
    return runs;
  }

 private:
  // A source's files count as inputs even if the cache serves them, a filter drops them or a better source is
  // read.
  void note_inputs() const {
    for (const Source& source : sources_) std::ranges::for_each(files_of(source), note_input);
  }

  void drop_summaries_of_what_is_here() {
    std::set<std::string> runs;
    for (const Source& source : sources_) runs.insert(source.run);
    std::erase_if(sources_, [&](const Source& source) {
      return source.summarised_run && runs.contains(*source.summarised_run);
    });
  }

  void add_folder(const fs::path& folder) {
    std::error_code error;
    if (!visited_.insert(fs::canonical(folder, error)).second) return;
    const std::vector<fs::path> entries = list_folder(folder, error);
    if (error) {
      const InputError failure(folder, "cannot be listed: " + lower(error.message()),
                               "Check its permissions.");
      sources_.push_back(failing_source(folder, failure.what()));
    }
    for (const fs::path& entry : entries) {
      if (entry.filename().native().starts_with('.')) continue;
      const auto is_raw = [&](const Format& format) {
        return format.is_raw_folder && format.is_raw_folder(entry);
      };
      if (is_folder(entry)) {
        if (std::ranges::none_of(formats(), is_raw)) add_folder(entry);
      } else if (is_file(entry) || !fs::exists(entry, error)) {
        add_file(entry, false);
      }
    }
  }

  void add_file(const fs::path& path, bool named_by_user) {
    if (progress_ != nullptr) progress_->advance(0);
    bool is_suspect = named_by_user || contains(path.filename().native(), ".trace.json") ||
                      contains(path.filename().native(), ".xplane.pb");
    std::string failure;
    try {
      const InputFiles::Scope only_a_look(nullptr);
      Input input(path);
      FileHead head{.path = path, .compressed = input.is_compressed(), .named_by_user = named_by_user};
      input.append_to(head.text, kHeadBytes);
      is_suspect |= (head.text.empty() || !input.damage().empty()) && has_profile_extension(path);
      for (const Format& format : formats()) {
        if (auto source = format.claim(head)) {
          if (source->preference >= 0 && (source->kind == nullptr || source->kind->is_of_one_rank))
            profile_patterns_.insert(name_pattern(path));
          source->found_as = {path, named_by_user};
          add_journals(*source, head);
          sources_.push_back(std::move(*source));
          return;
        }
      }
      failure = not_a_profile(head, input.damage()).what();
    } catch (const Error& error) {
      failure = naming_file(path, error);
      is_suspect |= has_profile_extension(path);
    }
    (is_suspect ? sources_ : unrecognised_)
        .emplace_back(failing_source(path, failure))
        .found_as.named_by_user = named_by_user;
  }

  static bool has_profile_extension(const fs::path& path) {
    return is_one_of(lower(path.extension().native()), {".json", ".gz", ".zst", ".db", ".sqlite", ".summary",
                                                        ".pickle", ".pkl", ".nsys-rep", ".pftrace", ".rpd"});
  }

  // Folders hold all sorts of files. A file that is not a profile is reported only if it is named like the
  // profiles, since it is then probably a damaged rank.
  void report_damaged_ranks() {
    for (Source& stranger : std::exchange(unrecognised_, {})) {
      if (profile_patterns_.contains(name_pattern(stranger.path))) {
        sources_.push_back(std::move(stranger));
      } else {
        log::debug("passed over {}", stranger.path.native());
      }
    }
  }

  Progress* progress_;
  std::vector<Source> sources_;
  std::vector<Source> unrecognised_;
  std::set<std::string> profile_patterns_;
  std::set<fs::path> visited_;
};

}  // namespace

std::vector<fs::path> files_of(const Source& source) {
  std::vector<fs::path> files = source.files;
  files.insert(files.end(), source.side_files.begin(), source.side_files.end());
  if (std::ranges::count(files, fs::path(source.found_as.path)) == 0)
    files.emplace_back(source.found_as.path);
  return files;
}

std::vector<Run> discover(std::span<const fs::path> paths, Progress* progress) {
  const log::Stage stage("find inputs");
  Search search(progress);
  for (const fs::path& path : paths) search.add_path(path);
  return std::move(search).runs();
}

Run rediscover(std::span<const FoundFile> files) { return Search(nullptr).claim_all(files); }

}  // namespace accelscope

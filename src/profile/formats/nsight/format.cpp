#include "profile/formats/nsight/format.h"

#include "base/text.h"
#include "profile/formats/nsight/export.h"
#include "profile/formats/nsight/report_file.h"

namespace accelscope::nsight {

std::optional<Source> claim(const FileHead& head) {
  const fs::path& path = head.path;
  if (head.is_database()) {
    const sqlite::Database database(path);
    if (!database.has("StringIds|CUPTI_ACTIVITY_KIND_KERNEL|TARGET_INFO_SESSION_START_TIME"))
      return std::nullopt;
    Source source =
        single_file_source(path, [path](const ReadOptions& options) { return read_export(path, options); });
    source.side_files = sqlite::journals_of(path);
    // Only an export gives us GPU metrics and MPI ranks, but one that is cut off loses to its report.
    source.preference = database.problems().sorted().empty() ? 2 : 0;
    return source;
  }
  if (!head.text.starts_with(trim(ReportFile::kMagic)) &&
      !is_one_of(lower(path.extension().native()), {".nsys-rep", ".qdrep"}))
    return std::nullopt;
  Source source =
      single_file_source(path, [path](const ReadOptions& options) { return read_report(path, options); });
  source.preference = 1;
  source.run = fs::path(source.run).replace_extension(".sqlite");  // That is where its export goes.
  return source;
}

}  // namespace accelscope::nsight

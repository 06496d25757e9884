#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "bandwidth/collective_verdict.h"
#include "bandwidth/formats/readers.h"
#include "bandwidth/formats/writers.h"
#include "bandwidth/pages/pages.h"
#include "bandwidth/verdict.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "cli/bandwidth/measuring.h"
#include "cli/common_flags.h"
#include "cli/serve.h"
#include "cli/terminal.h"
#include "render/brief.h"
#include "render/escape.h"

namespace accelscope::cli {
namespace {

using namespace bandwidth;

constexpr int kUsualTolerance = 10;

struct BandwidthFlags {
  std::vector<std::string> files;
  std::vector<std::string> names;
  std::vector<std::string> prefixes;
  std::optional<int> buffer_mib;
  std::optional<int> samples;
  std::optional<int> loops;
  std::optional<int> tolerance;
  std::optional<std::string> baseline;
  std::optional<std::string> output;
  std::string format = "text";
  ServerFlags server;
  bool use_mean = false;
  bool skips_verification = false;
  bool disables_affinity = false;
  bool has_perf_lines = false;
  bool list = false;
  bool json = false;
  bool check = false;
  bool is_brief = false;
  bool view = false;

  Settings settings() const {
    const Settings usual;
    return {buffer_mib.value_or(usual.buffer_mib),
            samples.value_or(usual.samples),
            loops.value_or(usual.loops),
            use_mean,
            !skips_verification,
            !disables_affinity};
  }
};

std::vector<const Case*> chosen_cases(const BandwidthFlags& flags) {
  std::vector<const Case*> cases;
  for (const std::string& name :
       flags.names.empty() ? case_names(all_cases(), flags.prefixes) : flags.names) {
    cases.push_back(find_case(all_cases(), name));
    if (cases.back() == nullptr)
      throw Error(
          fmt::format("there is no case '{}'. {}", name,
                      fs::exists(name) ? "Name files before -t." : "See accelscope bandwidth --list."));
  }
  if (cases.empty())
    throw Error("no case's name starts with any of these prefixes. See accelscope bandwidth --list.");
  return cases;
}

Result measure_here(const BandwidthFlags& flags) {
  const std::vector<const Case*> cases = chosen_cases(flags);
  const Interruption interruption;
  Bench bench({flags.settings(), kVersion, !std::ranges::all_of(cases, &Case::is_on_host)},
              Interruption::progress());
  const bool shows_progress = takes_colour(STDERR_FILENO) && !log::enabled(log::Level::info);
  bench.survey();
  for (size_t done = 0; const Case* the_case : cases) {
    if (shows_progress)
      std::cerr << fmt::format("\r\x1b[K{} of {}: {}", ++done, cases.size(), the_case->name);
    log::info("running {}", the_case->name);
    for (const std::string& line : bench.run(*the_case).sample_lines) log::info("{}", line);
  }
  if (shows_progress) std::cerr << "\r\x1b[K";
  return std::move(bench.result());
}

std::vector<Result> read_saved(std::span<const std::string> paths) {
  std::vector<Result> results;
  std::vector<fs::path> passed_over;
  for (const std::string& path : paths)
    std::ranges::move(is_folder(path) ? read_fleet(path, passed_over) : read_results(path),
                      std::back_inserter(results));
  if (!passed_over.empty())
    log::warning("passed over {} with no bandwidth result, such as {}",
                 counted(std::ssize(passed_over), "file"), passed_over.front().native());
  return results;
}

std::vector<std::string> chosen_names(const BandwidthFlags& flags) {
  std::vector<std::string> names;
  for (const std::string& name : flags.names) {
    const Case* known = find_case(all_cases(), name);
    names.push_back(known != nullptr ? known->name : name);
  }
  return names;
}

void keep_chosen(Result& result, const BandwidthFlags& flags) {
  if (flags.names.empty() && flags.prefixes.empty()) return;
  const std::vector<std::string> names = chosen_names(flags);
  result.may_be_cut = result.may_be_cut && names.empty();
  std::erase_if(result.cases, [&](const CaseResult& one) {
    return one.name != CaseResult::kWholeRun && std::ranges::count(names, one.name) == 0 &&
           std::ranges::none_of(flags.prefixes,
                                [&](const std::string& prefix) { return one.name.starts_with(prefix); });
  });
  if (result.cases.empty())
    throw InputError(result.file, "has none of the chosen cases", "Leave out -t and -p.");
}

void require_chosen(Result& result, const BandwidthFlags& flags) {
  for (const std::string& name : chosen_names(flags)) {
    if (!result.is_incomplete() && std::ranges::count(result.cases, name, &CaseResult::name) == 0)
      result.mark_incomplete(fmt::format("it lacks {}, which -t asks for", name));
  }
}

std::string nvbandwidth_text(const Result& result, TextStyle style) {
  std::string text =
      result.version.empty() && result.devices.empty() ? "" : banner_text(result) + machine_text(result);
  for (const CaseResult& one : result.cases) {
    if (one.status == Status::passed || one.status == Status::error)
      text += running_text(replace_all(one.name, " ", "_"));
    text += case_text(one, style);
  }
  // A saved result's names can hold anything.
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n'))
    lines.push_back(line.starts_with('\t') ? "\t" + for_terminal(line.substr(1)) : for_terminal(line));
  return join(lines, "\n") + closing_text({});
}

std::string all_json(std::span<const Result> results) {
  std::string text;
  for (const Result& result : results) text += to_json(result, JsonDetail::everything);
  return text;
}

Page page_of(std::span<const Result> results) {
  return results.size() == 1 ? node_page(results.front()) : fleet_page(results);
}

constexpr const char* kNothingToCompare =
    "no rate can be held against its like or against theory. Measure devices, or pass --baseline.";

template <class Judged>
Brief brief_of(std::span<const Judged> results, const BandwidthFlags& flags) {
  Brief brief{.verdict = "healthy", .figures = {{"results", std::ssize(results)}}};
  for (const Judged& one : results) {
    if (!one.verdict.is_healthy()) brief.verdict = "cannot-tell";
    for (const auto& [kind, message, advice] : one.verdict.concerns)
      brief.findings.push_back({kind, message, advice, {{"file", one.file.empty() ? Value() : one.file}}});
    for (const std::string& doubt : one.verdict.doubts)
      brief.doubts.push_back((one.file.empty() ? "" : one.file + ": ") + doubt);
  }
  if (!brief.findings.empty()) brief.verdict = "unhealthy";
  if (brief.verdict == "cannot-tell" && brief.doubts.empty()) brief.doubts = {kNothingToCompare};
  brief.message = fmt::format(
      "{} in {}.",
      brief.findings.empty() ? "Nothing stands out" : counted(std::ssize(brief.findings), "concern"),
      counted(std::ssize(results), "result"));
  if (brief.verdict == "cannot-tell") brief.message = "It cannot be told: " + brief.doubts.front();
  if (const auto files = flags.files.empty() && flags.output ? std::vector{*flags.output} : flags.files;
      !files.empty())
    brief.next = {fmt::format("accelscope bandwidth {}{}", shell_paths(files),
                              shell_flag("--baseline", flags.baseline))};
  return brief;
}

void print_results(std::span<const Result> results, const BandwidthFlags& flags) {
  if (flags.is_brief) {
    std::cout << brief_of(results, flags).json();
    return;
  }
  if (flags.json || flags.format == "json") {
    std::cout << all_json(results);
  } else if (flags.format == "nvbandwidth" || flags.has_perf_lines) {
    for (const Result& result : results)
      std::cout << nvbandwidth_text(result, {log::enabled(log::Level::info), flags.has_perf_lines});
  } else if (flags.format == "csv") {
    write_table(cell_table(results), *make_row_writer(OutputFormat::csv, std::cout));
  } else {
    write_page(page_of(results), flags.format == "text" ? OutputFormat::text : OutputFormat::markdown);
    return;
  }
  // These formats have no place for it that a person would look at.
  for (const Result& result : results) {
    for (const Concern& concern : result.verdict.concerns)
      log::warning("{}{}", result.file.empty() ? "" : result.file + ": ", concern.message);
    for (const std::string& doubt : result.verdict.doubts)
      log::warning("{}{}", result.file.empty() ? "" : result.file + ": ", doubt);
  }
}

void refuse_contradictions(const BandwidthFlags& flags) {
  if (!flags.names.empty() && !flags.prefixes.empty())
    throw Error("--testcase does not go with --testcasePrefixes. Pass one of them.");
  if (flags.view && flags.check) throw Error("--check does not go with --view. Save with -o, and view that.");
  if (flags.is_brief && (flags.has_perf_lines || !is_one_of(flags.format, {"text", "json"})))
    throw Error("--brief is JSON of a fixed shape. Leave out --format.");
  if (flags.tolerance && !flags.baseline) throw Error("--tolerance is for --baseline. Pass a baseline too.");
  if (flags.json && flags.format != "text" && flags.format != "json")
    throw Error(fmt::format("-j does not go with --format {}. Save the JSON with -o.", flags.format));
  const bool has_settings = flags.buffer_mib || flags.samples || flags.loops || flags.use_mean ||
                            flags.skips_verification || flags.disables_affinity;
  if (!flags.files.empty() && has_settings)
    throw Error(
        "saved results are shown as they were measured. Leave out the files, or the flags for measuring.");
}

// A run that did not finish, or that failed, leaves an earlier result as it is. A failure is saved beside it,
// so that a later check of the folder does not pass on the earlier result alone.
void save(std::span<const Result> results, const fs::path& path, std::optional<OutputFile>& output) {
  if (results.front().file.empty() && results.front().has_errors() && size_on_disk(path) > 0) {
    output.reset();
    if (Interruption::exit_status() != 0) {
      log::warning("the run was interrupted, so {} is left as it was.", path.native());
      return;
    }
    const fs::path beside = fs::path(path).replace_extension(".failed" + path.extension().native());
    log::warning("a case failed, so {} is left as it was, and this result goes to {}.", path.native(),
                 beside.native());
    output.emplace(beside);
  }
  output->write(all_json(results));
  output->commit();
}

template <class Judged>
Exit check_verdicts(const std::vector<Judged>& results) {
  if (std::ranges::any_of(results, [](const Judged& one) { return !one.verdict.concerns.empty(); })) {
    log::error("the check fails: the verdict is 'unhealthy'.");
    return kCheckFailed;
  }
  const auto open =
      std::ranges::find_if(results, [](const Judged& one) { return !one.verdict.is_healthy(); });
  if (open == results.end()) return kDone;
  log::error("the check cannot tell: {}{}", open->file.empty() ? "" : open->file + ": ",
             open->verdict.doubts.empty() ? kNothingToCompare : open->verdict.doubts.front());
  return kBadUsageOrInput;
}

Exit show_in_viewer(const BandwidthFlags& flags, const Page& page) {
  return serve("Link bandwidth", flags.server, [&](server::Viewer& viewer, Progress& /*progress*/) {
    viewer.show({}, 1, {}, {.links = page});
  });
}

Exit judge_collective_tests(std::vector<CollectiveTest> tests, const BandwidthFlags& flags) {
  if (flags.output || flags.has_perf_lines || flags.format == "nvbandwidth" || !flags.names.empty() ||
      !flags.prefixes.empty())
    throw Error(
        "-o, -t, -p and nvbandwidth's formats are for links, and these are collective tests. Leave them "
        "out.");
  judge_collectives(tests,
                    flags.baseline ? read_collective_tests(*flags.baseline) : std::vector<CollectiveTest>(),
                    flags.tolerance.value_or(kUsualTolerance));
  if (flags.view) return show_in_viewer(flags, collective_page(tests));
  const auto [runs, sizes] = collective_tables(tests);
  if (flags.is_brief) {
    std::cout << brief_of<CollectiveTest>(tests, flags).json();
  } else if (flags.json || flags.format == "json") {
    write_json_tables(std::array{std::pair(runs.schema.name, runs), std::pair(sizes.schema.name, sizes)},
                      std::cout);
  } else if (flags.format == "csv") {
    write_table(sizes, *make_row_writer(OutputFormat::csv, std::cout));
  } else {
    write_page(collective_page(tests), flags.format == "text" ? OutputFormat::text : OutputFormat::markdown);
  }
  return flags.check ? check_verdicts(tests) : kDone;
}

Exit run_bandwidth(const BandwidthFlags& flags) {
  if (flags.list) {
    std::cout << case_list_text(all_cases());
    return kDone;
  }
  // Whatever can be refused is refused before minutes of measuring.
  refuse_contradictions(flags);
  if (auto tests = find_collective_tests(flags.files); !tests.empty())
    return judge_collective_tests(std::move(tests), flags);
  std::vector<Result> baseline = flags.baseline ? read_results(*flags.baseline) : std::vector<Result>();
  if (baseline.size() > 1)
    throw InputError(*flags.baseline, fmt::format("holds {} runs", baseline.size()),
                     "Pass a baseline with one.");
  for (Result& one : baseline) keep_chosen(one, flags);
  find_cut_runs(baseline);
  std::vector<Result> results = read_saved(flags.files);
  for (Result& result : results) {
    keep_chosen(result, flags);
    require_chosen(result, flags);
  }
  find_cut_runs(results);
  std::optional<OutputFile> output;
  if (flags.output) output.emplace(*flags.output);

  if (flags.files.empty()) results.push_back(measure_here(flags));
  for (Result& result : results) {
    judge(result);
    if (!baseline.empty()) judge_against(result, baseline.front(), flags.tolerance.value_or(kUsualTolerance));
  }
  judge_fleet(results);

  if (!flags.view) print_results(results, flags);
  if (flags.output) save(results, *flags.output, output);
  if (const int status = Interruption::exit_status()) return static_cast<Exit>(status);
  if (flags.view) return show_in_viewer(flags, page_of(results));
  if (flags.check) return check_verdicts(results);
  return flags.files.empty() && results.front().has_errors() ? kCheckFailed : kDone;
}

std::function<Exit()> declare_bandwidth(Flags& flags) {
  auto own = std::make_shared<BandwidthFlags>();
  flags.positionals(
      "FILE", own->files,
      "Saved results or nccl-tests logs, or folders of them, to judge in place of this machine");
  flags.toggle("-l,--list", own->list, "List the cases");
  flags.list("-t,--testcase", "CASE", own->names, "These cases, by name or index (default: all)");
  flags.list("-p,--testcasePrefixes", "P", own->prefixes, "The cases whose names start with these");
  flags.number("-b,--bufferSize", own->buffer_mib, 1, Settings::kMostBufferMib,
               "MiB in each copy (default: 512)");
  flags.number("-i,--testSamples", own->samples, 1, Settings::kMostRepeats,
               "Samples for each cell (default: 3)");
  flags.number("--loopCount", own->loops, 1, Settings::kMostRepeats,
               "A device's copies in each sample (default: 16)");
  flags.toggle("-m,--useMean", own->use_mean, "Report the samples' mean and not their median");
  flags.toggle("-s,--skipVerification", own->skips_verification, "Do not check the copied data");
  flags.toggle("-d,--disableAffinity", own->disables_affinity,
               "Leave threads and memory where the system puts them");
  flags.toggle("--check", own->check, "Exit 1 if unhealthy, and 2 if that cannot be told");
  flags.toggle("--brief", own->is_brief, kBriefHelp);
  flags.text("--baseline", "FILE", own->baseline, "Also name what is worse than in this saved result");
  flags.number("--tolerance", own->tolerance, 0, 99, "By more than this many percent (default: 10)");
  flags.text("-o,--output", "FILE", own->output, "Also save the JSON there");
  flags.toggle("-j,--json", own->json, "Print nvbandwidth's JSON, with samples, topology and the verdict");
  flags.choice("--format", own->format, {"text", "markdown", "json", "csv", "nvbandwidth"},
               "text (default), markdown, json, csv, or nvbandwidth for its text");
  flags.toggle("--perfFormatter", own->has_perf_lines, "nvbandwidth's text, with PERF lines for its sums");
  flags.toggle("--view", own->view, "Show the heat maps in the browser");
  own->server.declare(flags);
  return [own] { return run_bandwidth(*own); };
}

}  // namespace

const Command kBandwidthCommand{"bandwidth", "Measure every link, and say whether the machine is healthy",
                                "bandwidth --check -o node.json", declare_bandwidth};

}  // namespace accelscope::cli

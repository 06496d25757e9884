#include "mcp/tools.h"

#include <fmt/format.h>

#include <sstream>

#include "api/briefs.h"
#include "api/dumps.h"
#include "api/reports.h"
#include "base/input_files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/query/kept_result.h"
#include "render/problems.h"
#include "render/rows.h"

namespace accelscope::mcp {

// A call whose arguments have the right forms.
class Request {
 public:
  Request(OpenProfiles& open, const Json& arguments, Progress& own_progress)
      : progress(own_progress), open_(open), arguments_(arguments) {}

  std::optional<std::string> text(const char* name) const {
    return arguments_.contains(name) ? std::optional(arguments_[name].get<std::string>()) : std::nullopt;
  }

  std::optional<double> number(const char* name) const {
    return arguments_.contains(name) ? std::optional(arguments_[name].get<double>()) : std::nullopt;
  }

  std::vector<std::string> texts(const char* name) const {
    if (!arguments_.contains(name)) return {};
    const Json& value = arguments_[name];
    return value.is_string() ? std::vector{value.get<std::string>()} : value.get<std::vector<std::string>>();
  }

  std::vector<fs::path> paths(const char* name = "paths") const {
    std::vector<fs::path> all;
    for (const std::string& given : texts(name))
      InputFiles::current()->check_may_read(all.emplace_back(open_.folders().front() / given));
    return all;
  }

  std::string path_words(const char* name = "paths") const {
    const std::vector<fs::path> all = paths(name);
    return shell_paths(std::vector<std::string>(all.begin(), all.end()));
  }

  // The cache would be a write.
  UserOptions options() const {
    return {.ranks = text("ranks"),
            .step_name = text("step_name"),
            .step_time = text("step_time"),
            .peak = text("peak"),
            .no_cache = true};
  }

  LoadOptions for_loading() const { return options().for_loading(&progress); }
  Selection selection() const { return parse_selection(text("steps"), {}, {}); }
  std::string flags() const { return options().as_flags() + shell_flag("--step", text("steps")); }
  std::string words() const { return path_words() + flags(); }
  OpenRun& run() const { return open_.get(words(), paths(), options(), selection()); }
  Dump dump(const char* name) const {
    return DumpFilter{text("ranks"), text("steps"), text("op")}.load(paths(name).front());
  }

  Progress& progress;

 private:
  OpenProfiles& open_;
  const Json& arguments_;
};

namespace {

std::string reply_to_report(const Request& request) {
  return report_brief(request.run().report(request.progress), request.words()).json();
}

std::string reply_to_what_if(const Request& request) {
  const replay::Question question{request.texts("scale"), request.texts("without")};
  question.check();
  const Report& report = request.run().report(request.progress);
  return prediction_brief(what_if(report, question), report, request.words()).json();
}

std::string reply_to_sql(const Request& request) {
  constexpr size_t kMostRows = 200;
  constexpr size_t kMostBytes = 16'000;
  constexpr size_t kMostProblems = 3;
  const std::string query = request.text("query").value_or("");
  OpenRun& run = request.run();
  SqlSession& session = run.session(request.progress);
  KeptResult result(session, kMostRows, kMostBytes);
  bool is_cut = false;
  try {
    session.run(query, result);
  } catch (const KeptResult::Full&) {
    is_cut = true;
  }
  if (result.columns.empty()) throw Error("there is no query to answer.");
  Json reply{{"columns", result.columns}, {"rows", Json::array()}, {"problems", Json::array()}};
  for (const Problem& problem : run.problems()) {
    if (reply["problems"].size() < kMostProblems)
      reply["problems"].push_back(problem.kind + ": " + describe(problem));
  }
  const auto text_of = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  size_t bytes = text_of(reply).size();
  if (bytes > kMostBytes)
    throw Error(
        "the names of the columns alone are too long for a reply. Select fewer, or name them with AS.");
  for (const std::vector<Value>& row : result.rows) {
    Json cells = Json::array();
    for (const Value& value : row) {
      std::string cell;
      append_json(cell, value);
      cells.push_back(Json::parse(cell));
    }
    bytes += text_of(cells).size() + 1;
    is_cut |= bytes > kMostBytes;
    if (bytes <= kMostBytes) reply["rows"].push_back(std::move(cells));
  }
  reply["cut"] = is_cut ? Json(fmt::format("There are more than these {} rows. Aggregate, select fewer "
                                           "columns, or go on with LIMIT and OFFSET.",
                                           reply["rows"].size()))
                        : Json(false);
  return text_of(reply);
}

std::string reply_to_schema(const Request& request) {
  const Profile empty;
  const SqlSession session(empty);
  std::vector<TableSchema> chosen;
  for (const std::string& name : request.texts("tables")) {
    const TableSchema* table = session.find_table(name);
    if (table == nullptr)
      throw Error(fmt::format("there is no table '{}'. Leave out `tables` to list them.", name));
    if (std::ranges::count(chosen, table->name, &TableSchema::name) == 0) chosen.push_back(*table);
  }
  std::ostringstream out;
  write_schema(chosen, OutputFormat::text, out);
  if (!chosen.empty()) return std::move(out).str();
  for (const TableSchema& table : session.schema()) out << table.name << ": " << table.description << '\n';
  return std::move(out).str();
}

std::string reply_to_diff(const Request& request) {
  const Comparison comparison = compare_runs(request.paths("before").front(), request.paths("after").front(),
                                             request.for_loading(), request.selection());
  return comparison_brief(comparison,
                          request.path_words("before") + " " + request.path_words("after") + request.flags())
      .json();
}

std::string reply_to_hang(const Request& request) {
  return hang_brief(load_hang_report(request.paths(), request.for_loading()), request.words()).json();
}

std::string reply_to_memory(const Request& request) {
  return memory_brief(load_memory_report(request.paths(), request.for_loading()), request.words()).json();
}

std::string reply_to_dump_show(const Request& request) {
  Dump dump = request.dump("path");
  add_statistics(dump, available_cores(), &request.progress);
  return dump_brief(dump,
                    request.path_words("path") + request.flags() + shell_flag("--op", request.text("op")))
      .json();
}

std::string reply_to_dump_compare(const Request& request) {
  const std::optional<double> tolerance = request.number("tolerance");
  if (tolerance.value_or(0) < 0) throw Error("tolerance cannot be negative. It takes a number such as 1e-3.");
  ComparedDumps dumps{request.dump("test"), request.dump("reference")};
  dumps.comparison =
      compare_dumps(dumps.test, dumps.reference,
                    {.tolerance = tolerance, .threads = available_cores(), .progress = &request.progress});
  return dump_comparison_brief(dumps, request.path_words("test") + " " + request.path_words("reference") +
                                          request.flags() + shell_flag("--op", request.text("op")) +
                                          (tolerance ? fmt::format(" --tolerance={}", *tolerance) : ""))
      .json();
}

// Models often give one text where a list is declared.
bool fits(const Json& value, const Parameter& parameter) {
  const auto is_text = [](const Json& one) {
    return one.is_string() && !contains(one.get<std::string>(), std::string_view("\0", 1));
  };
  if (parameter.form == Parameter::Form::number) return value.is_number();
  if (parameter.form == Parameter::Form::text || !value.is_array()) return is_text(value);
  return !(value.empty() && parameter.is_required) && std::ranges::all_of(value, is_text);
}

const char* json_type(const Parameter& parameter) {
  return std::array{"string", "array", "number"}.at(static_cast<size_t>(parameter.form));
}

}  // namespace

Json Tool::declaration() const {
  Json schema{{"type", "object"},
              {"properties", Json::object()},
              {"required", Json::array()},
              {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    Json& property = schema["properties"][parameter.name] = {{"type", json_type(parameter)},
                                                             {"description", parameter.description}};
    if (parameter.form == Parameter::Form::texts) property["items"] = {{"type", "string"}};
    if (parameter.is_required) schema["required"].push_back(parameter.name);
  }
  return {{"name", name},
          {"description", description},
          {"inputSchema", schema},
          {"annotations", {{"readOnlyHint", true}, {"openWorldHint", false}}}};
}

std::string Tool::call(OpenProfiles& open, const Json& arguments, Progress& progress) const {
  for (const auto& given : arguments.items()) {
    const auto parameter =
        std::ranges::find_if(parameters, [&](const Parameter& one) { return given.key() == one.name; });
    if (parameter == parameters.end()) {
      std::vector<std::string> known(parameters.size());
      std::ranges::transform(parameters, known.begin(), &Parameter::name);
      throw Error(fmt::format("{} has no argument '{}'. It takes {}.", name, given.key(), join(known, ", ")));
    }
    if (!fits(given.value(), *parameter))
      throw Error(fmt::format("{} must be of type {}: {}", parameter->name, json_type(*parameter),
                              parameter->description));
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.is_required && !arguments.contains(parameter.name))
      throw Error(fmt::format("{} is missing: {}", parameter.name, parameter.description));
  }
  InputFiles inputs;
  inputs.confine_to(open.folders());
  const InputFiles::Scope scope(&inputs);
  return reply(Request(open, arguments, progress));
}

const std::vector<Tool>& tools() {
  using enum Parameter::Form;
  constexpr Parameter kPaths{"paths", texts, true, "Profiles, or folders that hold them."};
  constexpr Parameter kRanks{"ranks", text, false, R"(Only these ranks, such as "0,4-7".)"};
  constexpr Parameter kSteps{"steps", text, false, R"(Only these steps, such as "10-12".)"};
  constexpr Parameter kStepName{"step_name", text, false,
                                "A regular expression for the host's slices that are the steps."};
  constexpr Parameter kStepTime{"step_time", text, false,
                                R"(The true step time without the profiler, such as "23ms".)"};
  constexpr Parameter kPeak{"peak", text, false,
                            R"(The device, if the profile does not name it, such as "910B3".)"};
  constexpr Parameter kOp{"op", text, false, "A regular expression for the operators to look at."};
  static const std::vector<Tool> kTools{
      {"report",
       "Says why a job is slow: the step time, and each cause with its evidence, its fix and the gain of "
       "that fix. Reads PyTorch, Nsight Systems, Ascend, ROCm, XPlane and Perfetto profiles.",
       {kPaths, kRanks, kSteps, kStepName, kStepTime, kPeak},
       reply_to_report},
      {"sql",
       "Runs a SQLite SELECT on a profile's events (slice, arg, flow) and analyses (such as kernel, "
       "operator, step and collective). Call schema first. A reply holds up to 200 rows and 16 KB, and `cut` "
       "says if there are more.",
       {kPaths,
        {"query", text, true, "One statement that only reads."},
        kRanks,
        kSteps,
        kStepName,
        kStepTime,
        kPeak},
       reply_to_sql},
      {"schema",
       "Lists the tables that sql can query, or describes the columns of some.",
       {{"tables", texts, false, "Tables to describe. Leave it out to list all."}},
       reply_to_schema},
      {"what_if",
       "Predicts the step time after a change by replaying the profile, and says what limits a step "
       "afterwards.",
       {kPaths,
        {"scale", texts, false,
         R"(Changes as REGEX=FACTOR: "aten::mm=0.5" halves the work whose kernel, operator, module or annotation matches.)"},
        {"without", texts, false, R"(Kinds of findings to mend, such as "data-loader".)"},
        kRanks,
        kSteps,
        kStepName,
        kStepTime,
        kPeak},
       reply_to_what_if},
      {"diff",
       "Says whether a run is slower or faster than another by more than noise, and what changed.",
       {{"before", text, true, "The first run's profile or folder."},
        {"after", text, true, "The second run's."},
        kRanks,
        kSteps,
        kStepName},
       reply_to_diff},
      {"hang",
       "Says why a distributed job hung, which ranks are at fault and at which line.",
       {{"paths", texts, true, "PyTorch flight recorder dumps, the job's logs, or folders that hold them."}},
       reply_to_hang},
      {"memory",
       "Says why a job ran out of device memory: too large, fragmented or leaking, and which lines hold it.",
       {{"paths", texts, true,
         "PyTorch memory snapshots, profiles that recorded memory, or folders that hold them."},
        kRanks},
       reply_to_memory},
      {"dump_show",
       "Finds the operator that made the first NaN or Inf in a dump of tensors.",
       {{"path", text, true, "A capture, an Ascend or msprobe dump, or .npy, .pt or .safetensors files."},
        kRanks,
        kSteps,
        kOp},
       reply_to_dump_show},
      {"dump_compare",
       "Names the first operator at which two dumps of tensors diverge.",
       {{"test", text, true, "The dump in doubt."},
        {"reference", text, true, "The dump that is trusted."},
        {"tolerance", number, false,
         "The relative error to tolerate. By default it goes by the tensor's type."},
        kRanks,
        kSteps,
        kOp},
       reply_to_dump_compare}};
  return kTools;
}

}  // namespace accelscope::mcp

#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "base/error.h"
#include "base/input_files.h"
#include "base/log.h"
#include "base/temporary_path.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/bandwidth/measuring.h"
#include "cli/command.h"
#include "cli/logging.h"
#include "cli/man_page.h"

namespace accelscope::cli {

void Flags::toggle(const char* names, bool& value, const char* help) { app_.add_flag(names, value, help); }

void Flags::text(const char* names, const char* placeholder, std::optional<std::string>& value,
                 const char* help) {
  app_.add_option_function<std::string>(
          names, [&value](const std::string& given) { value = given; }, help)
      ->type_name(placeholder);
}

void Flags::number(const char* names, std::optional<int>& value, int lowest, int highest, const char* help) {
  app_.add_option_function<int>(
          names, [&value](int given) { value = given; }, help)
      ->type_name("N")
      ->check(CLI::Range(lowest, highest).description(""));
}

void Flags::choice(const char* names, std::string& value, const std::vector<std::string>& choices,
                   const char* help) {
  app_.add_option(names, value, help)->type_name("NAME")->check(CLI::IsMember(choices).description(""));
  for (const std::string_view name : split(names, ','))
    (name.starts_with('-') ? vocabulary_.values[std::string(name)] : vocabulary_.words) = choices;
}

void Flags::choices(const char* names, const char* placeholder, std::vector<std::string>& values,
                    const std::vector<std::string>& choices, const char* help) {
  app_.add_option(names, values, help)
      ->type_name(placeholder)
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(choices).description(""));
  vocabulary_.values[names] = choices;
}

void Flags::table(std::string& key, std::vector<std::pair<std::string_view, TableSchema>> tables,
                  const char* help) {
  for (const auto& [own, schema] : tables) vocabulary_.values["--table"].emplace_back(own);
  const auto choose = [&key, tables = std::move(tables)](const std::string& given) {
    if (given == "?") {
      for (const auto& [own, schema] : tables)
        std::cout << trim(fmt::format("{:<24} {}", own, schema.description)) << '\n';
      throw CLI::Success();
    }
    auto table = std::ranges::find_if(tables, [&](const auto& one) { return one.first == given; });
    if (table == tables.end())
      table = std::ranges::find_if(
          tables, [&](const auto& one) { return is_name_of(given, one.second.name, one.first); });
    if (table == tables.end())
      throw CLI::ValidationError(fmt::format("there is no table '{}'; --table '?' lists them", given));
    key = table->first;
  };
  app_.add_option_function<std::string>("--table", choose, help)->type_name("NAME");
}

void Flags::repeated(const char* names, const char* placeholder, std::vector<std::string>& values,
                     const char* help) {
  app_.add_option(names, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Flags::list(const char* names, const char* placeholder, std::vector<std::string>& values,
                 const char* help) {
  app_.add_option(names, values, help)->type_name(placeholder);
}

void Flags::positionals(const char* name, std::vector<std::string>& values, const char* help) {
  app_.add_option(name, values, help)->type_name("");
}

void Flags::command_after_dashes(std::vector<std::string>& values, const char* help) {
  values.assign(after_dashes_.begin(), after_dashes_.end());
  app_.footer(help)->prefix_command()->callback([&app = app_] {
    if (app.remaining().empty()) return;
    const std::string word = app.remaining().front();
    throw CLI::ValidationError(word.starts_with('-') ? word + " is not a known flag"
                                                     : "put -- before the command, " + word);
  });
}

namespace {

// CLI11 would split "[1,2]" and take "diff" for a command of ours, so it does not see those words.
std::span<char* const> cut_off_command(int& argc, char** argv) {
  const std::span<char* const> words(argv, argc);
  const auto name = std::find_if(words.begin() + std::min(argc, 1), words.end(),
                                 [](const char* word) { return *word != '-'; });
  if (name == words.end() || std::string_view(*name) != kRecordCommand.name) return {};
  const auto dashes = std::find(name, words.end(), std::string_view("--"));
  argc = static_cast<int>(dashes - words.begin());
  return dashes == words.end() ? std::span<char* const>() : words.subspan(argc + 1);
}

void finish_help(CLI::App& app, const std::string& path, const char* example) {
  const std::string remark = app.get_footer();
  app.footer(fmt::format("{}Example:\n  accelscope {}\n", remark.empty() ? "" : remark + "\n\n", example));
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    for (const std::string& name : option->get_lnames()) vocabularies()[path].flags.push_back("--" + name);
  }
}

void remove_files_and_die(int number) {
  TemporaryPath::remove_all();
  std::signal(number, SIG_DFL);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, number);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  raise(number);
  _exit(128 + number);  // A container's first process cannot signal itself.
}

// Commands that stop in a way of their own block these signals, or replace the handler.
void leave_no_files_on_signals() {
  struct sigaction action{};
  action.sa_handler = remove_files_and_die;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU}) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // as under nohup
  }
}

// A file would otherwise take the number of a closed stream, and get what is printed. Writes still fail.
void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

Exit run(int argc, char** argv) {
  start_logging(0, nullptr);
  if (argc > 0 && fs::path(argv[0]).filename() == "nvbandwidth")
    return static_cast<Exit>(run_as_nvbandwidth(argc, argv));
  CLI::App app(
      "accelscope shows where the time went, why a job hung or ran out of memory, where the numbers went "
      "wrong, and whether the hardware delivers, in jobs on Ascend, NVIDIA and AMD accelerators.",
      "accelscope");
  app.set_version_flag("--version", std::string("accelscope ") + kVersion);
  app.add_flag_callback(
         "--man",
         [&] {
           std::cout << man_page(app);
           throw CLI::Success();
         },
         "Print the man page")
      ->group("");
  app.get_formatter()->column_width(28);
  app.require_subcommand(0, 1);
  int verbosity = 0;
  const auto add_verbosity = [&](CLI::App& to) {
    to.add_flag_function(
        "-v,--verbose", [&](int64_t count) { verbosity += static_cast<int>(count); },
        "Log with time stamps; twice, time each stage");
  };
  add_verbosity(app);

  const std::span<char* const> after_dashes = cut_off_command(argc, argv);
  std::vector<std::pair<CLI::App*, std::function<Exit()>>> commands;
  using Add = std::function<void(CLI::App&, const std::string&, const Command*)>;
  const Add add = [&](CLI::App& parent, const std::string& above, const Command* command) {
    const std::string path = (above.empty() ? "" : above + " ") + command->name;
    vocabularies()[above].words.emplace_back(command->name);
    CLI::App* own = parent.add_subcommand(command->name, command->summary)->footer("");
    Flags flags(*own, vocabularies()[path], after_dashes);
    if (command->declare != nullptr) commands.emplace_back(own, command->declare(flags));
    for (const Command* subcommand : command->subcommands) add(*own, path, subcommand);
    add_verbosity(*own);
    finish_help(*own, path, command->example);
  };
  for (const Command* command :
       {&kReportCommand, &kWhatIfCommand, &kHangCommand, &kMemoryCommand, &kViewCommand, &kDiffCommand,
        &kSqlCommand, &kExportCommand, &kSummariseCommand, &kRecordCommand, &kDumpCommand, &kBandwidthCommand,
        &kMcpCommand, &kCacheCommand, &kDoctorCommand, &kCompletionCommand})
    add(app, "", command);
  finish_help(app, "", kReportCommand.example);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return static_cast<Exit>(app.exit(error));
    std::string chosen;
    for (const CLI::App* at = &app; !at->get_subcommands().empty(); chosen += at->get_name() + " ")
      at = at->get_subcommands().front();
    log::error("{}. See accelscope {}--help.", error.what(), chosen);
    return kBadUsageOrInput;
  }
  start_logging(verbosity, std::getenv("ACCELSCOPE_LOG"));
  for (const auto& [subcommand, action] : commands) {
    if (subcommand->parsed()) return action();
  }
  std::cerr << app.help();
  return kBadUsageOrInput;
}

}  // namespace
}  // namespace accelscope::cli

int main(int argc, char** argv) {
  using namespace accelscope;
  // Past a limit on file size, a write should fail and not kill. Unlike a handler, SIG_IGN would be
  // inherited.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  cli::reserve_closed_streams();
  cli::leave_no_files_on_signals();
  try {
    InputFiles inputs;
    const InputFiles::Scope scope(&inputs);
    const cli::Exit status = cli::run(argc, argv);
    if (!std::cout.flush()) throw Error("the output could not be written. Check the space on its disk.");
    return status;
  } catch (const std::bad_alloc&) {
    log::error("out of memory. Pass fewer ranks or --threads 1, or use a larger machine.");
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
  return cli::kBadUsageOrInput;
}

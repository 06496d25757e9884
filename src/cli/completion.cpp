#include "cli/completion.h"

#include <fmt/core.h>

#include <iostream>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"

namespace accelscope::cli {
namespace {

// With no match, the shell offers files.
constexpr std::string_view kScript = R"(_accelscope() {
  local command='' word at typed=${COMP_WORDS[COMP_CWORD]} flags words
  COMPREPLY=()
  for ((at = 1; at < COMP_CWORD; ++at)); do
    word=${COMP_WORDS[at]}
    if [[ $word == -- ]]; then
      ((at + 1 == COMP_CWORD)) && [[ $command == record ]] && COMPREPLY=($(compgen -c -- "$typed"))
      return 0
    fi
    case ${command:+$command }$word in @COMMANDS@) command=${command:+$command }$word ;; esac
  done
  case $command in
@WORDS@  esac
  [[ $typed == -* ]] && words=$flags
  case $command:${COMP_WORDS[COMP_CWORD - 1]} in
@VALUES@  esac
  COMPREPLY=($(compgen -W "$words" -- "$typed"))
  return 0
}
complete -o default -F _accelscope accelscope
)";

std::string completion_script() {
  std::vector<std::string> commands;
  std::string words;
  std::string values;
  for (const auto& [command, vocabulary] : vocabularies()) {
    if (!command.empty()) commands.push_back(shell_word(command));
    words += fmt::format("    '{}') flags='{}' words='{}' ;;\n", command, join(vocabulary.flags, " "),
                         join(vocabulary.words, " "));
    for (const auto& [flag, choices] : vocabulary.values)
      values += fmt::format("    '{}:{}') words='{}' ;;\n", command, flag, join(choices, " "));
  }
  return replace_all(replace_all(replace_all(kScript, "@COMMANDS@", join(commands, " | ")), "@WORDS@", words),
                     "@VALUES@", values);
}

std::function<Exit()> declare_completion(Flags& flags) {
  auto shell = std::make_shared<std::string>("bash");
  flags.choice("SHELL", *shell, {"bash", "zsh"}, "bash (default) or zsh");
  return [shell] {
    if (*shell == "zsh")
      std::cout
          << "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n";
    std::cout << completion_script();
    return kDone;
  };
}

}  // namespace

std::map<std::string, Vocabulary>& vocabularies() {
  static std::map<std::string, Vocabulary> all;
  return all;
}

const Command kCompletionCommand{"completion",
                                 "Print the script with which a shell completes commands and flags",
                                 "completion bash >> ~/.bashrc", declare_completion};

}  // namespace accelscope::cli

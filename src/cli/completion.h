#pragma once

#include <map>
#include <string>
#include <vector>

namespace accelscope::cli {

// What can be typed after one command, as its declaration says.
struct Vocabulary {
  std::vector<std::string> flags;
  std::vector<std::string> words;                          // subcommands, or the choices of a positional
  std::map<std::string, std::vector<std::string>> values;  // by flag; empty if it is free
};

// By the command's words, as "dump show". Declaring the commands fills it.
std::map<std::string, Vocabulary>& vocabularies();

}  // namespace accelscope::cli

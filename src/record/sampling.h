#pragma once

#include <sys/types.h>

#include "record/channel.h"
#include "record/folder.h"
#include "record/record.h"

namespace accelscope::record {

// Asks the sampling process whether it has had a signal too. Both are in the command's process group, so the
// command has then had it as well. The answer is the question, with `has_had_it` set.
struct SignalQuestion {
  int serial;
  int signal;
  pid_t sender;
  int has_had_it = 0;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

// The whole life of the sampling process, which has all signals blocked. Once it samples, it sends the
// variables for the command, each with a zero after it and one more at the end. It then answers questions
// until the channel closes, and exits with 0 if its file is whole. `command` is 0 if there is none.
[[noreturn]] void run_sampling(const Options& options, const NewFolder& folder, pid_t command,
                               const Channel& supervisor);

}  // namespace accelscope::record

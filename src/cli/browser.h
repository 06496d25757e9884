#pragma once

#include <optional>
#include <string>

#include "base/file.h"

namespace accelscope::cli {

// Opens an address in the user's browser, if they seem to have one. Other users can read a command line,
// so the browser is given a private file that redirects, and the file lasts as long as this does.
class Browser {
 public:
  // Returns whether a browser was started.
  bool open(const std::string& url);

 private:
  std::optional<TemporaryFolder> folder_;
};

}  // namespace accelscope::cli

#include "profile/analysis/core/replay/what_if.h"

#include <iostream>

#include "api/briefs.h"
#include "base/log.h"
#include "cli/selection.h"
#include "render/problems.h"

namespace accelscope::cli {
namespace {

struct WhatIfFlags {
  InputFlags input;
  FormatFlag format;
  SelectionFlags selection;
  replay::Question question;
};

Exit run_what_if(const WhatIfFlags& flags) {
  flags.question.check();
  const Report report = load_report(flags.input, flags.selection.value());
  const replay::Prediction prediction = what_if(report, flags.question);
  if (flags.format.is_brief()) {
    std::cout << prediction_brief(prediction, report, flags.input.words() + flags.selection.words()).json();
    return kDone;
  }
  warn_about(report.problems);
  const OutputFormat format = flags.format.value();
  if (format == OutputFormat::json) {
    write_json_tables(std::array{std::pair(std::string_view("critical_path"), prediction.path_table())},
                      std::cout, prediction.values());
  } else if (format == OutputFormat::csv) {
    write_table(prediction.table(), *make_row_writer(format, std::cout));
  } else {
    write_page(prediction.page(), format);
  }
  return kDone;
}

std::function<Exit()> declare_what_if(Flags& flags) {
  auto own = std::make_shared<WhatIfFlags>();
  flags.repeated("--scale", "REGEX=FACTOR", own->question.scales,
                 "Multiply the time of the work whose name, operator, module or\nannotation matches");
  flags.repeated("--without", "KIND", own->question.without, "Mend a kind of finding, such as data-loader");
  own->format.declare_with_brief(flags);
  own->selection.declare(flags);
  own->input.declare_given(flags);
  own->input.declare(flags);
  return [own] { return run_what_if(*own); };
}

}  // namespace

const Command kWhatIfCommand{"what-if", "Predict the step time after a change",
                             "what-if profiles/ --scale aten::mm=0.5 --without data-loader", declare_what_if};

}  // namespace accelscope::cli

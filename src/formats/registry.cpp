#include <array>

#include "formats/ascend/format.h"
#include "formats/ascend/timeline.h"
#include "formats/bandwidth/readers.h"
#include "formats/capture/records.h"
#include "formats/chrome/autograd.h"
#include "formats/chrome/exported.h"
#include "formats/chrome/format.h"
#include "formats/chrome/xla.h"
#include "formats/format.h"
#include "formats/nsight/format.h"
#include "formats/recording/format.h"
#include "formats/summary/file.h"

namespace accelscope {

std::span<const Format> formats() {
  static constexpr std::array kFormats{
      Format{chrome::claim_exported}, Format{summary_file::claim},
      Format{capture::claim},         Format{recording::claim},
      Format{nsight::claim},          Format{ascend::claim, ascend::is_raw_folder},
      Format{bandwidth::claim},       Format{chrome::claim},
  };
  return kFormats;
}

std::span<const chrome::Dialect> chrome::dialects() {
  static constexpr std::array kDialects{
      Dialect{ascend::is_timeline, ascend::interpret_timeline},
      Dialect{is_xla, interpret_xla},
      Dialect{is_autograd, interpret_autograd},
  };
  return kDialects;
}

}  // namespace accelscope

#include "tensor/run/runtime.h"

#include <fmt/core.h>

#include "base/text.h"

namespace accelscope {

std::unique_ptr<Runtime> open_runtime(const RuntimeOptions& options) {
  struct Known {
    std::string_view name;
    LibraryHint hint;
    std::unique_ptr<Runtime> (*open)(const SharedLibrary&, const RuntimeOptions&);
  };
  constexpr std::array kKnown{Known{"onnxruntime", {"libonnxruntime", "onnxruntime/capi"}, open_onnxruntime},
                              Known{"openvino", {"libopenvino_c", "openvino/libs"}, open_openvino}};
  for (const auto& [name, hint, open] : kKnown) {
    const bool is_wanted = options.name.empty()
                               ? !options.library || contains(options.library->filename().native(), name)
                               : options.name == name;
    if (!is_wanted) continue;
    if (const auto path = options.library ? options.library : find_library(hint))
      return open(SharedLibrary(*path), options);
  }
  if (options.library)
    throw InputError(*options.library, "its name does not say which runtime it is", "Add --runtime.");
  throw Error(fmt::format("{} was not found. Run `pip install {}`, or name its library with --library.",
                          options.name.empty() ? "ONNX Runtime or OpenVINO" : options.name,
                          options.name.empty() ? "onnxruntime" : options.name));
}

}  // namespace accelscope

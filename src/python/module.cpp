#include <fmt/core.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <future>

#include "base/parallel.h"
#include "load/load.h"
#include "output/report_page.h"
#include "python/arrow_stream.h"
#include "query/derive.h"
#include "query/session.h"

namespace accelscope::python {
namespace {

namespace py = pybind11;

// Runs `work` on another thread while this one lets go of the GIL and watches for Ctrl-C. `cancel` is called
// until the work ends, since it may not have begun at the first call.
template <class Work, class Cancel>
auto interruptibly(Work work, Cancel cancel) {
  auto result = std::async(std::launch::async, std::move(work));
  const auto is_ready = [&] {
    const py::gil_scoped_release release;
    return result.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
  };
  while (!is_ready()) {
    if (PyErr_CheckSignals() == 0) continue;
    py::error_already_set interruption;
    for (cancel(); !is_ready();) cancel();
    throw std::move(interruption);
  }
  return result.get();
}

class LoadedProfile {
 public:
  LoadedProfile(const std::vector<std::string>& paths, const std::optional<std::string>& ranks,
                std::vector<std::string> communication, std::string step_name, bool fix_device_clock,
                bool use_cache, std::optional<int> threads) {
    Progress progress;
    LoadOptions options{.read = {.keep_args = true,
                                 .fix_device_clock = fix_device_clock,
                                 .threads = threads.value_or(available_cores()),
                                 .progress = &progress,
                                 .step_pattern = std::move(step_name)},
                        .communication_patterns = std::move(communication),
                        .ranks = ranks ? NumberSet::parse(*ranks) : std::nullopt,
                        .cache = use_cache ? Cache::settings_from_environment() : std::nullopt,
                        .derive = [](Partition& partition, const ReadOptions& read) {
                          derive(partition, read.keep_args, read.threads);
                        }};
    if (ranks && !options.ranks)
      throw Error(fmt::format("ranks cannot be '{}'. It takes numbers and ranges, such as 0,4-7.", *ranks));
    const std::vector<fs::path> inputs(paths.begin(), paths.end());
    profile_ = interruptibly([&] { return load_profile(inputs, options); }, [&] { progress.cancel(); });
    session_.emplace(profile_);
    schema_ = session_->schema();
  }

  std::vector<std::string_view> table_names() const {
    std::vector<std::string_view> names;
    for (const TableSchema& table : schema_) names.push_back(table.name);
    return names;
  }

  std::vector<py::bytes> problems() const {
    std::vector<py::bytes> lines;
    const auto add = [&](std::span<const Problem> problems) {
      for (const Problem& problem : problems) lines.emplace_back(problem.kind + ": " + describe(problem));
    };
    add(profile_.problems);
    for (const Profile::Member& member : profile_.members) add(member.partition.info.problems);
    return lines;
  }

  std::shared_ptr<Frame> table(const std::string& name) {
    if (name == "slice")
      return interruptibly([&] { return std::make_shared<Frame>(slice_frame(profile_)); }, [] {});
    const auto table = std::ranges::find(schema_, name, &TableSchema::name);
    if (table == schema_.end()) throw py::key_error(name);
    return query(fmt::format("SELECT * FROM main.\"{}\"", name), table->columns);
  }

  std::shared_ptr<Frame> sql(const std::string& statements) { return query(statements, {}); }

 private:
  std::shared_ptr<Frame> query(const std::string& statements, std::span<const ColumnSchema> declared) {
    std::unique_lock lock(one_query_, std::defer_lock);
    while (!try_briefly(lock)) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    const auto run = [&] {
      FrameBuilder builder(declared);
      session_->run(statements, builder);
      return std::make_shared<Frame>(std::move(builder).take());
    };
    try {
      return interruptibly(run, [&] { session_->interrupt(); });
    } catch (const py::error_already_set&) {
      session_.emplace(profile_);  // A table can have been left half filled.
      throw;
    }
  }

  static bool try_briefly(std::unique_lock<std::timed_mutex>& lock) {
    const py::gil_scoped_release release;
    return lock.try_lock_for(std::chrono::milliseconds(20));
  }

  Profile profile_;
  std::timed_mutex one_query_;
  std::optional<SqlSession> session_;
  std::vector<TableSchema> schema_;
};

py::capsule capsule_of(std::shared_ptr<Frame> frame) {
  constexpr const char* kName = "arrow_array_stream";
  const auto destroy = [](PyObject* capsule) {
    const std::unique_ptr<ArrowStream> stream(
        static_cast<ArrowStream*>(PyCapsule_GetPointer(capsule, kName)));
    if (stream->release != nullptr) stream->release(stream.get());
  };
  return py::capsule(new ArrowStream(stream_of(std::move(frame))), kName, destroy);
}

// A file's name in a message need not be UTF-8.
void translate_errors(const py::module_& module) {
  static const py::handle kType = py::exception<Error>(module, "Error").release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11's signature
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      PyErr_SetObject(kType.ptr(),
                      py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(error.what())).ptr());
    }
  });
}

void define(const py::module_& module) {
  translate_errors(module);
  py::class_<Frame, std::shared_ptr<Frame>>(module, "Frame")
      .def_readonly("rows", &Frame::rows)
      .def("stream", capsule_of)
      .def("columns", [](const Frame& frame) {
        std::vector<std::string> names;
        for (const Frame::Field& field : frame.fields) names.push_back(field.name);
        return names;
      });
  py::class_<LoadedProfile>(module, "LoadedProfile")
      .def(py::init<const std::vector<std::string>&, const std::optional<std::string>&,
                    std::vector<std::string>, std::string, bool, bool, std::optional<int>>())
      .def("table_names", &LoadedProfile::table_names)
      .def("problems", &LoadedProfile::problems)
      .def("table", &LoadedProfile::table)
      .def("sql", &LoadedProfile::sql);
}

}  // namespace
}  // namespace accelscope::python

// NOLINTNEXTLINE: a macro's code
PYBIND11_MODULE(_core, module) { accelscope::python::define(module); }

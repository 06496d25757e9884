#pragma once

#include <list>
#include <map>
#include <set>

#include "profile/formats/sqlite/names.h"
#include "profile/formats/sqlite/track_cache.h"
#include "profile/model/draft.h"

namespace accelscope::nsight {

// A globalTid is machine, pid and tid, the last two of 24 bits each. A globalPid has tid 0.
constexpr int64_t process_key(int64_t global_id) { return global_id >> 24; }
constexpr int64_t pid_of(int64_t global_id) { return (global_id >> 24) & 0xffffff; }
constexpr int64_t tid_of(int64_t global_id) { return global_id & 0xffffff; }

// What a device did.
struct Activity {
  int64_t start;
  int64_t end;
  int32_t device;
  int64_t stream;
  int64_t correlation;
};

// A process that used a GPU. Each becomes a partition, as it would with one file per rank.
struct Process {
  Process(int64_t key, const sqlite::Names& strings);

  int64_t pid() const { return key & 0xffffff; }
  Row add_activity(const Activity& activity, Kind kind, StringId name, StringId category, ArgsId args);

  // Interns a name that follows from a few numbers, without formatting it for every event.
  template <class Make>
  StringId name_for(const std::array<int64_t, 4>& parts, Make make) {
    const auto [entry, is_new] = made_names.try_emplace(parts);
    if (is_new) entry->second = draft.strings.intern(make());
    return entry->second;
  }

  int64_t key;
  Draft draft;
  sqlite::NameInterner intern;
  sqlite::NameInterner intern_call;  // without the version suffix
  StringId runtime_category = draft.strings.intern("cuda_runtime");
  StringId driver_category = draft.strings.intern("cuda_driver");
  StringId kernel_category = draft.strings.intern("kernel");
  sqlite::TrackCache streams;
  sqlite::TrackCache threads;
  std::set<int32_t> devices;
  std::map<int64_t, int32_t> device_by_context;
  std::map<std::array<int64_t, 4>, StringId> made_names;
};

// A call of CUDA's runtime or driver.
struct CudaCall {
  int64_t start;
  int64_t end;
  int64_t thread;
  int64_t name;
  int64_t correlation;
  bool is_driver;
  ArgsId args;
};

struct NvtxEvent {
  int64_t type;
  int64_t start;
  std::optional<int64_t> end;
  int64_t thread;
  std::string_view text;
};

// A synchronisation, as CUPTI records it.
struct Wait {
  Activity activity;
  int64_t context;
  int64_t type;
  std::optional<int64_t> event;
};

// Builds the partitions of one capture, whether it comes as a report or as an export.
class Context {
 public:
  Context(fs::path path, std::string format, sqlite::Names strings, bool keep_args);

  // Makes the process if it is new.
  Process& device_process(int64_t global_pid);
  Process* find(int64_t key);

  // The functions below need the event's own process, or else all of the devices' work, to be there already.

  // A process without a GPU, such as a launcher or a data loader, joins the first process that has a GPU.
  Process& host_process(int64_t global_id);
  uint32_t thread_track(Process& process, int64_t global_tid);
  void add_call(Process& process, const CudaCall& call);
  void add_nvtx(const NvtxEvent& event, JsonObjectWriter args);
  static void add_wait(Process& process, Wait wait, ArgsId args);

  // `base` is the Unix time at which the session began, or 0.
  std::vector<Draft> finish(int64_t base, const std::string& host, const Value& version);

  bool keep_args;
  sqlite::Names strings;
  std::list<Process> processes;
  std::map<int64_t, std::string> process_names;  // by process_key()
  std::map<int64_t, std::string> thread_names;

 private:
  struct ThreadTrack {
    Draft* draft;
    size_t index;
    int64_t global_tid;
  };

  fs::path path_;
  std::string format_;
  std::map<int64_t, Process*> by_key_;
  Process* last_found_ = nullptr;
  std::vector<ThreadTrack> threads_;
};

}  // namespace accelscope::nsight

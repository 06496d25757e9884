#include <re2/re2.h>

#include <map>

#include "record/host/samplers.h"
#include "record/host/system_file.h"

namespace accelscope::record {
namespace {

// These repeat the traffic of a disk, or are memory: partitions, volumes, and the paths to an NVMe drive.
bool is_whole_disk(const std::string& name) {
  static const RE2 kOther(R"((loop|z?ram|dm-|md|bcache|drbd|zd)\d.*|[shv]d[a-z]+\d+|xvd[a-z]+\d+|.*\dp\d+|)"
                          R"(nvme\d+c\d+n\d+)");
  return !RE2::FullMatch(name, kOther);
}

class DiskUsage {
 public:
  explicit DiskUsage(const fs::path& root) : file_(root / "proc/diskstats") {}

  void look(Readings& readings) {
    constexpr double kSectorBytes = 512;
    double read = 0;
    double written = 0;
    double busiest = 0;
    for (Scanner text(file_.read_or_fail()); text;) {
      Scanner line = text.line();
      Disk* disk = disk_named(line.skip(2).word());
      if (disk == nullptr) continue;
      const auto own_read = disk->sectors_read.growth(line.skip(2).number());
      const auto own_written = disk->sectors_written.growth(line.skip(3).number());
      const auto busy = readings.share(disk->busy_ms.growth(line.skip(2).number()), 1e-3);
      readings.rate(disk->read, own_read, kSectorBytes);
      readings.rate(disk->write, own_written, kSectorBytes);
      readings.mean(disk->usage, busy);
      read += own_read.value_or(0);
      written += own_written.value_or(0);
      busiest = std::max(busiest, busy.value_or(0));
    }
    readings.mean(busiest_, busiest);
    readings.rate(read_, read, kSectorBytes);
    readings.rate(write_, written, kSectorBytes);
  }

 private:
  static constexpr std::string_view kGroup = machine_lane::kDiskBusy.group;

  struct Disk {
    LiveLane usage;
    LiveLane read;
    LiveLane write;
    Total sectors_read;
    Total sectors_written;
    Total busy_ms;
  };

  Disk* disk_named(std::string_view name) {
    auto known = disks_.find(name);
    if (known == disks_.end()) {
      known = disks_.try_emplace(std::string(name)).first;
      const auto lane = [&](const char* what, std::string_view unit) {
        return LiveLane({kGroup, known->first + what}, unit, kHost, LiveLane::Shown::once_used);
      };
      if (is_whole_disk(known->first)) {
        known->second =
            Disk{lane("/Usage", machine_lane::kPercent), lane("/Read", machine_lane::kBytesPerSecond),
                 lane("/Write", machine_lane::kBytesPerSecond)};
      }
    }
    return known->second ? &*known->second : nullptr;
  }

  SystemFile file_;
  std::map<std::string, std::optional<Disk>, std::less<>> disks_;
  LiveLane busiest_{machine_lane::kDiskBusy, machine_lane::kPercent};
  LiveLane read_{{kGroup, "Read"}, machine_lane::kBytesPerSecond};
  LiveLane write_{{kGroup, "Write"}, machine_lane::kBytesPerSecond};
};

}  // namespace

Sampler disk_sampler(const fs::path& root) { return make_sampler<DiskUsage>("disk usage", 0s, root); }

}  // namespace accelscope::record

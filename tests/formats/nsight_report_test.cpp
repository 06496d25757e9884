#include <fmt/core.h>
#include <lz4.h>

#include "support/protobuf.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

class NsightReport : public Workspace {
 protected:
  static constexpr int64_t kPid = int64_t{100} << 24;

  static std::string plain(const std::string& message) { return pb::varint(message.size()) + message; }

  static std::string packed(const std::string& message) {
    const std::string raw = plain(message);
    std::string block(LZ4_compressBound(static_cast<int>(raw.size())), '\0');
    block.resize(LZ4_compress_default(raw.data(), block.data(), static_cast<int>(raw.size()),
                                      static_cast<int>(block.size())));
    return pb::varint(block.size()) + pb::varint(raw.size()) + block;
  }

  void add(uint32_t payload, const std::string& fields, int type = 0) {
    events.push_back(pb::text(1, pb::number(1, type) + pb::text(payload, fields)));
  }

  void on_device(int64_t start, int64_t end, int device, uint32_t what, const std::string& fields,
                 int correlation = 0) {
    add(107, pb::numbers({{1, start}, {2, end}, {3, correlation}, {4, device}, {5, 9}, {6, 7}, {8, kPid}}) +
                 pb::text(what, fields));
  }

  void SetUp() override {
    add(108, pb::numbers({{1, 2}, {2, 6}, {3, 5}, {6, 0}, {7, 2}, {13, kPid + 1}}));
    on_device(10, 30, 1, 101, pb::numbers({{1, 1}, {10, 8}, {11, 2}, {12, 1}}), 5);
  }

  std::string report(const std::string& version = "2025@1@3@140-25v0.") const {
    const auto offset = [](int from, int to, const char* ns) {
      return pb::text(1, pb::numbers({{1, from}, {2, to}}) + pb::text(5, ns) + pb::text(6, "Offset"));
    };
    std::string frames =
        plain(pb::text(2, pb::text(9, "node7") + pb::text(26, pb::text(30, "TOKEN=hunter2"))) +
              pb::text(16, offset(7, 1, "-500") + offset(1, 3, "0") + offset(3, 9, "-1700000000000000000"))) +
        plain(pb::number(1, std::ssize(events)));
    for (const std::string& event : events) frames += packed(event);
    const std::string offsets = pb::text(1, "lz4") + pb::number(2, std::ssize(frames));
    frames += packed(pb::text(1, "") + pb::text(1, "gemm") + pb::text(1, "cudaLaunchKernel_v7000") +
                     pb::text(1, "worker") + pb::text(1, "--token hunter2"));
    frames += plain(pb::text(1, pb::numbers({{2, 3}, {4, kPid + 1}})));
    frames += plain(pb::text(
        1, pb::text(2, pb::text(7, pb::numbers({{1, 3}, {14, 132}, {15, 1}}) + pb::text(2, "NVIDIA H100")))));
    std::string file = "NVIDIA Tegra Profiler Report " + version;
    std::string contents;
    for (const auto& [name, bytes] :
         {std::pair("Raw Sampling Data", "QDTEXT00" + frames), {"Sampling Data Offsets", offsets}}) {
      contents +=
          pb::text(1, pb::text(1, name) + pb::numbers({{2, std::ssize(file)}, {3, std::ssize(bytes)}}));
      file += bytes;
    }
    const auto at = std::bit_cast<std::array<char, 8>>(uint64_t{file.size()});
    return file + contents + std::string(at.begin(), at.end()) + "U3w[END]";
  }

  std::vector<std::string> events;
};

TEST_F(NsightReport, ReadsWorkCallsAndRangesInUnixTime) {
  on_device(40, 45, 1, 102, pb::numbers({{1, 4096}, {2, 1}, {4, 0}, {5, 2}}));
  on_device(45, 50, 0, 105, pb::numbers({{1, UINT32_MAX}, {2, 1}}));
  on_device(60, 70, 1, 107, pb::number(1, 4));
  add(102, pb::numbers({{1, 59}, {2, -3}, {10, 8}, {9, kPid + 1}}) + pb::text(7, "aten::mm, seq = 1"));
  add(113,
      pb::number(2, kPid) + pb::text(5, "python train.py --key hunter2") + pb::text(9, "--token hunter2"));
  write("r.nsys-rep", report());
  EXPECT_THAT(query("SELECT ts - 1700000000000000500, dur, s.name, kind, device, t.name FROM slice s JOIN "
                    "track t ON t.id = track_id ORDER BY ts"),
              ElementsAre("-3|11|aten::mm|annotation|NULL|Thread 1 (worker)",
                          "2|4|cudaLaunchKernel|call|NULL|Thread 1 (worker)", "10|20|gemm|compute|1|stream 7",
                          "40|5|Memcpy HtoD (Pageable -> Device)|copy|1|stream 7",
                          "45|5|Stream Sync|wait|1|stream 7", "60|10|CUDA graph 4|compute|1|stream 7"));
  EXPECT_THAT(query("SELECT name FROM operator WHERE self_ns = 20; SELECT value FROM fact WHERE key IN "
                    "('host.name', 'device.1.name') ORDER BY key; SELECT count(*) FROM problem"),
              ElementsAre("aten::mm", "NVIDIA H100", "node7", "0"));
  EXPECT_THAT(all_rows(load()), Not(::testing::Contains(HasSubstr("hunter2"))));
}

TEST_F(NsightReport, SaysWhichRecordsItSkipped) {
  add(104, pb::number(1, 5));
  events.push_back(pb::text(2, pb::number(1, 5)));
  on_device(60, 70, 1, 111, pb::number(1, 4));
  write("r.nsys-rep", report());
  EXPECT_THAT(query("SELECT value FROM fact WHERE key = 'nsight.skipped'; SELECT kind, message FROM problem "
                    "ORDER BY kind"),
              ElementsAre("CPU samples (1)", HasSubstr("missing-device-work|"),
                          HasSubstr("skipped-records|sampled metrics (1) are read only from an export")));
}

TEST_F(NsightReport, OfAnUnknownReleaseIsRefusedWithTheWayToConvertIt) {
  write("r.nsys-rep", report("2026@4@1@9-26v0."));
  EXPECT_THAT(
      refusal(),
      ::testing::AllOf(HasSubstr("is from Nsight Systems 2026.4.1"),
                       HasSubstr(fmt::format("nsys export --type sqlite --output {0}/r.sqlite {0}/r.nsys-rep",
                                             path().native()))));
  write("r.nsys-rep", report("1."));
  EXPECT_THAT(query("SELECT compute_ns FROM device"), ElementsAre("20"));
}

TEST_F(NsightReport, KeepsWhatPrecedesACut) {
  const std::string whole = report();
  std::set<Rows> seen;
  for (size_t size = 0; size < whole.size(); ++size) {
    write("r.nsys-rep", whole.substr(0, size));
    try {
      seen.insert(
          query("SELECT name FROM kernel; SELECT count(*) > 0 FROM problem WHERE kind = 'truncated'"));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr(path().native())) << size;
    }
  }
  EXPECT_THAT(seen, ElementsAre(Rows{"1"}, Rows{"gemm", "1"}, Rows{"kernel 1", "1"}));
}

TEST_F(NsightReport, BesideItsExportIsNotReadAgain) {
  write("r.nsys-rep", report());
  write_database(
      "r.sqlite",
      R"(CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end"); INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 8);)");
  EXPECT_THAT(query("SELECT compute_ns FROM device; SELECT count(*) FROM problem"), ElementsAre("7", "0"));
}

TEST_F(NsightReport, IsReadInPlaceOfAnExportThatIsCutOff) {
  write("r.nsys-rep", report());
  write_database("r.sqlite", R"(CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end");
    INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 8); CREATE TABLE StringIds (id, value);)");
  fs::resize_file(path() / "r.sqlite", fs::file_size(path() / "r.sqlite") - 4096);
  EXPECT_THAT(query("SELECT compute_ns FROM device"), ElementsAre("20"));
}

}  // namespace
}  // namespace accelscope

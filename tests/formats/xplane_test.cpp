#include "support/protobuf.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

class PlaneWriter {
 public:
  using Stats = std::vector<std::pair<std::string, Value>>;

  explicit PlaneWriter(const std::string& name, const Stats& own = {}) : head_(pb::text(2, name)) {
    tail_ += stats(6, own);
  }

  PlaneWriter& line(const std::string& name) {
    lines_.push_back(pb::text(2, name) + pb::number(3, 1000));
    return *this;
  }

  PlaneWriter& event(const std::string& name, int64_t start_ns, int64_t ns, const Stats& own = {},
                     const Stats& shared = {}) {
    const int64_t id = ++last_id_;
    const std::string type = pb::text(2, "%" + name + " = ...") + pb::text(4, name) + stats(5, shared);
    tail_ += pb::text(4, pb::number(1, id) + pb::text(2, type));
    lines_.back() +=
        pb::text(4, pb::numbers({{1, id}, {2, start_ns * 1000}, {3, ns * 1000}}) + stats(4, own));
    return *this;
  }

  std::string bytes() const {
    std::string plane = head_;
    for (const std::string& one : lines_) plane += pb::text(3, one);
    return pb::text(1, plane + tail_);
  }

 private:
  std::string stats(uint32_t field, const Stats& all) {
    std::string bytes;
    for (const auto& [name, value] : all) {
      tail_ += pb::text(5, pb::number(1, ++last_id_) + pb::text(2, pb::text(2, name)));
      std::string stat = pb::number(1, last_id_);
      if (const auto* number = std::get_if<int64_t>(&value)) stat += pb::number(4, *number);
      if (const auto* real = std::get_if<double>(&value)) stat += pb::real(2, *real);
      if (const auto* text = std::get_if<std::string>(&value)) stat += pb::text(5, *text);
      bytes += pb::text(field, stat);
    }
    return bytes;
  }

  std::string head_;
  std::vector<std::string> lines_;
  std::string tail_;
  int64_t last_id_ = 0;
};

class XPlane : public Workspace {
 protected:
  static std::string host() {
    return PlaneWriter("/host:CPU")
        .line("python")
        .event("train", 0, 100, {{"step_num", 3}})
        .event("cuLaunchKernel", 5, 2, {{"correlation_id", 1}})
        .event("cuLaunchKernel", 8, 2, {{"correlation_id", 2}})
        .event("MemoryAllocation", 4, 0, {{"allocator_name", "GPU_1_bfc"}, {"bytes_allocated", 512}})
        .bytes();
  }

  static std::string gpu() {
    return PlaneWriter("/device:GPU:1", {{"core_count", 132}})
        .line("Stream #7(Compute)")
        .event("gemm", 10, 20,
               {{"correlation_id", 1},
                {"kernel_details", "regs:16 grid:4,2,1 block:32,1,1"},
                {"hlo_op", "dot.1"},
                {"name", "jit(f)/jit(main)/jvp(Net)/Dense_0/dot_general"}})
        .event("gemm", 30, 40,
               {{"correlation_id", 2},
                {"hlo_op", "dot.2"},
                {"name", "jit(f)/jit(main)/transpose(jvp(Net))/Dense_0/dot_general"}})
        .event("MemcpyH2D", 80, 5, {{"memcpy_details", "size:112 dest:1"}})
        .line("XLA Ops")
        .event("dot.1", 10, 20)
        .bytes();
  }

  static std::string environment() {
    return PlaneWriter("Task Environment", {{"profile_start_time", 1'700'000'000'000'000'000},
                                            {"command_line", "--token hunter2"}})
        .bytes();
  }
};

TEST_F(XPlane, AGpusKernelsHaveTheirOperatorsScopesAndStep) {
  write("vm.xplane.pb", gpu() + host() + environment());
  EXPECT_THAT(query("SELECT min(ts) FROM slice; SELECT device, compute_ns, exposed_copy_ns FROM device; "
                    "SELECT DISTINCT step FROM step; SELECT direction, bytes FROM copy_rate;"
                    "SELECT device, name FROM counter_track WHERE group_name = 'Allocator'; SELECT count(*) "
                    "FROM problem"),
              ElementsAre("1700000000000001000", "1|60|5", "3", "HtoD|112", "1|Allocated", "0"));
  EXPECT_THAT(query("SELECT name, total_ns, backward_ns FROM operator WHERE name LIKE 'dot%' ORDER BY name; "
                    "SELECT name, total_ns, self_ns FROM module ORDER BY name"),
              ElementsAre("dot.1|20|0", "dot.2|40|40", "Dense_0|60|60", "Net|60|0", "f|60|0"));
  EXPECT_THAT(all_rows(load()), Not(::testing::Contains(HasSubstr("hunter2"))));
}

TEST_F(XPlane, ATpusOpsAreJudgedByWhatXlaStates) {
  write("vm.xplane.pb",
        PlaneWriter("/device:TPU:0",
                    {{"peak_teraflops_per_second", 100.0}, {"peak_hbm_bw_gigabytes_per_second", 1000.0}})
            .line("XLA Modules")
            .event("jit_f", 0, 4000)
            .line("Steps")
            .event("7", 0, 4000)
            .line("XLA Ops")
            .event("while", 0, 4000, {}, {{"hlo_category", "while"}})
            .event("fusion.1", 0, 2000, {},
                   {{"hlo_category", "convolution fusion"}, {"flops", 100'000'000}, {"bytes_accessed", 1000}})
            .event("add.2", 2000, 1000, {},
                   {{"hlo_category", "loop fusion"}, {"flops", 5}, {"bytes_accessed", 500'000}})
            .event("psum.3", 3000, 1000, {}, {{"hlo_category", "all-reduce"}})
            .bytes());
  EXPECT_THAT(
      query("SELECT compute_ns, communication_ns FROM device; SELECT flops, mfu FROM efficiency; SELECT "
            "roofline_share FROM operator_shape ORDER BY name; SELECT DISTINCT step FROM step"),
      ElementsAre("3000|1000", "100000000|0.25", "0.5", "0.5", "7"));
}

TEST_F(XPlane, ATpuThatAwaitsATransferIsCopying) {
  write("vm.xplane.pb", PlaneWriter("/device:TPU:0")
                            .line("XLA Ops")
                            .event("copy-done.2", 0, 90)
                            .event("copy.1", 90, 10)
                            .bytes());
  EXPECT_THAT(query("SELECT compute_ns, exposed_copy_ns FROM device"), ElementsAre("10|90"));
}

TEST_F(XPlane, StepsThatOnlyTheGpuMarksHaveItsWork) {
  write("vm.xplane.pb",
        PlaneWriter("/host:CPU").line("main").event("cuLaunchKernel", 5, 2, {{"correlation_id", 1}}).bytes() +
            PlaneWriter("/device:GPU:0")
                .line("Steps")
                .event("4", 10, 20)
                .line("Stream #7")
                .event("gemm.kd", 10, 20, {{"correlation_id", 1}})
                .bytes());
  EXPECT_THAT(query("SELECT step, device, compute_ns FROM step; SELECT name FROM kernel"),
              ElementsAre("4|0|20", "gemm"));
}

TEST_F(XPlane, IsReadInPlaceOfTheChromeTracesBesideIt) {
  write("vm.xplane.pb", gpu());
  for (const char* name : {"vm.trace.json.gz", "perfetto_trace.json.gz"})
    write_trace(name, {kernel("gemm", 0, 5)});
  EXPECT_THAT(query("SELECT rank, compute_ns FROM device; SELECT count(*) FROM problem"),
              ElementsAre("0|60", "0"));
}

TEST_F(XPlane, ADamagedFactKeepsThePlanesBeforeIt) {
  write("h.xplane.pb", PlaneWriter("/device:GPU:0").line("Stream #7").event("gemm", 0, 20).bytes() +
                           pb::text(1, pb::text(2, "Task Environment") + pb::text(6, "\x0f")));
  EXPECT_THAT(query("SELECT name FROM kernel; SELECT kind FROM problem"), ElementsAre("gemm", "truncated"));
}

TEST_F(XPlane, ACutKeepsThePlanesBeforeItAndNeverReadsAsAnIdleDevice) {
  const std::string whole = host() + gpu();
  write("renamed.bin", whole.substr(0, whole.size() - 20));
  EXPECT_THAT(query("SELECT count(*) FROM slice WHERE kind = 'call'; SELECT count(*) FROM device; SELECT "
                    "kind FROM problem ORDER BY kind"),
              ElementsAre("2", "0", "missing-device-work", "truncated"));
}

}  // namespace
}  // namespace accelscope

#include <fmt/core.h>

#include "support/workspace.h"

namespace accelscope {
namespace {

class Frameworks : public Workspace {
 protected:
  static std::string slice(const char* category, const char* name, int pid, int tid, int ts, int dur,
                           const char* args = "") {
    return fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}})",
        category, name, pid, tid, ts, dur, args);
  }
};

TEST_F(Frameworks, TensorFlowsWorkCountsOnceThoughSeveralRowsRepeatIt) {
  std::vector<std::string> events{name_process(1, "/job:localhost/replica:0/task:0/device:GPU:0 Compute"),
                                  slice("Op", "Conv2D", 1, 0, 1, 2)};
  write_trace("t.json", events);
  EXPECT_THAT(query("SELECT kind FROM problem"), ElementsAre("missing-device-work"));
  events.insert(events.end(), {name_process(2, "/device:GPU:0/stream:all Compute"),
                               name_process(3, "/device:GPU:0/memcpy Compute"),
                               slice("Op", "Conv2D", 2, 0, 10, 5, R"("name": "net/conv1/Conv2D")"),
                               slice("Op", "MEMCPYHtoD", 3, 0, 20, 2)});
  const std::string sums =
      "SELECT kind, sum(dur) FROM slice WHERE kind IN ('compute', 'copy') GROUP BY kind; SELECT name FROM "
      "module ORDER BY name; SELECT count(*) FROM problem";
  write_trace("t.json", events);
  EXPECT_THAT(query(sums), ElementsAre("compute|5000", "copy|2000", "conv1", "net", "0"));
  events.insert(events.end(), {name_process(4, "/gpu:0/stream:14 Compute"),
                               slice("Op", "Conv2D", 4, 0, 10, 5, R"("name": "net/conv1/Conv2D")"),
                               slice("Op", "MEMCPYHtoD", 4, 0, 20, 2)});
  write_trace("t.json", events);
  EXPECT_THAT(query(sums), ElementsAre("compute|5000", "copy|2000", "conv1", "net", "0"));
}

TEST_F(Frameworks, MindSporesStepsScopesAndHostOperatorsAreNoWork) {
  write_trace("t.json", {slice("", "Conv2D-op0", 3, 9, 10, 5, R"("fullname": "Default/net/Conv2D-op0")"),
                         slice("", "AllReduce-op1", 10'000, 2, 15, 4), slice("", "2", 3, 100'000, 10, 9),
                         slice("", "net", 3, 100'001, 10, 5), slice("", "Shape-op2", 11'000, 1, 0, 50)});
  EXPECT_THAT(query("SELECT device, span_ns, compute_ns, communication_ns FROM device; SELECT step FROM "
                    "step; SELECT name FROM operator WHERE self_ns = 5000"),
              ElementsAre("3|9000|5000|4000", "2", "Conv2D"));
}

TEST_F(Frameworks, MindSporesRowOfOperatorsOnAGpuIsNoWork) {
  write("gpu_timeline_display_0.json",
        R"([{"name": "Default/Add-op0", "ph": "X", "pid": 0, "tid": "Ops", "ts": 1, "dur": 300},
    {"name": "add_kernel", "ph": "X", "pid": 0, "tid": "17", "ts": 9, "dur": 5}])");
  EXPECT_THAT(query("SELECT name, total_ns FROM kernel"), ElementsAre("add_kernel|5000"));
}

TEST_F(Frameworks, PaddlesNamesLoseTheirDurations) {
  write_trace("t.json",
              {slice("ProfileStep", "ProfileStep#3[1.2 ms]", 77, 77, 0, 100),
               slice("Operator", "matmul dygraph[50.0 us]", 77, 77, 1, 50),
               slice("CudaRuntime", "cudaLaunchKernel[5.0 us]", 77, 77, 2, 5, R"("correlation id": 4)"),
               slice("Kernel", "sgemm[20.0 us]", 0, 7, 10, 20, R"("correlation id": 4)")});
  EXPECT_THAT(query("SELECT name FROM kernel; SELECT name FROM operator; SELECT DISTINCT step FROM step"),
              ElementsAre("sgemm", "matmul dygraph", "3"));
}

TEST_F(Frameworks, AnOnnxRuntimeKernelBelongsToTheNodeBeforeItInTheFile) {
  const char* parent = R"("parent_name": "fc_kernel_time", "stream": "13")";
  write_trace("t.json",
              {slice("Session", "model_run", 50, 51, 0, 90), slice("Node", "fc_kernel_time", 50, 51, 1, 2),
               slice("Kernel", "gemm", -1, -1, 20, 30, parent), slice("Node", "fc_kernel_time", 50, 51, 5, 2),
               slice("Kernel", "gemm", -1, -1, 50, 30, parent)});
  EXPECT_THAT(query("SELECT a.ts, b.ts FROM flow JOIN slice a ON a.id = from_slice_id JOIN slice b ON b.id = "
                    "to_slice_id"),
              ElementsAre("1000|20000", "5000|50000"));
}

TEST_F(Frameworks, AnUnknownProducersDeviceRowsAreNamedAndItsHostRowsAreNot) {
  write_trace("t.json", {name_process(1, "Output streaming"), slice("work", "a", 1, 1, 0, 5)});
  EXPECT_THAT(query("SELECT kind FROM problem"), ElementsAre());
  write_trace("t.json", {name_process(1, "NPU core 0"), slice("work", "a", 1, 1, 0, 5)});
  EXPECT_THAT(query("SELECT kind FROM problem"), ElementsAre("missing-device-work"));
}

}  // namespace
}  // namespace accelscope

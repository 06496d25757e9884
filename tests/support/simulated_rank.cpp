#include <fmt/core.h>

#include "support/simulated_rank.h"

namespace accelscope {

void SimulatedRank::call(std::string_view op, std::string_view op_args, std::string_view function) {
  if (!op.empty()) events.push_back(host_event("cpu_op", op, host_, 9, op_args));
  events.push_back(host_event("cuda_runtime", function, host_ + 1, 2,
                              fmt::format(R"("correlation": {})", ++correlation_)));
}

void SimulatedRank::enqueue(std::string_view category, std::string_view name, int64_t dur,
                            std::string_view args) {
  events.push_back(fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": 7, "ts": {}, "dur": {}, "args": {{"device": 0, "stream": 7, "correlation": {}{}{}}}}})",
      category, name, next_start(), dur, correlation_, args.empty() ? "" : ", ", args));
  device_ = next_start() + dur;
}

void SimulatedRank::run(std::string_view op, std::string_view kernel_name, int64_t dur,
                        std::string_view op_args) {
  call(op, op_args, "cudaLaunchKernel");
  enqueue("kernel", kernel_name, dur, "");
  host_ += 10;
}

void SimulatedRank::copy(std::string_view name, int64_t dur, int64_t bytes) {
  call("aten::copy_", "", "cudaMemcpyAsync");
  enqueue("gpu_memcpy", name, dur, fmt::format(R"("bytes": {})", bytes));
  host_ += 10;
}

void SimulatedRank::collective(int64_t end, std::string_view args) {
  call("record_param_comms", "", "cudaLaunchKernel");
  enqueue("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", end - next_start(), args);
  host_ += 10;
}

void SimulatedRank::replay_graph(const std::vector<std::pair<std::string, int64_t>>& kernels) {
  call("", "", "cudaGraphLaunch");
  for (const auto& [name, dur] : kernels) enqueue("kernel", name, dur, "");
  host_ += 10;
}

void SimulatedRank::spend(std::string_view category, std::string_view name, int64_t dur) {
  events.push_back(host_event(category, name, host_, dur));
  host_ += dur;
}

void SimulatedRank::synchronise() {
  spend("cuda_runtime", "cudaStreamSynchronize", std::max<int64_t>(1, device_ - host_));
}

void SimulatedRank::within(std::string_view category, std::string_view name,
                           const std::function<void()>& body) {
  const int64_t start = host_++;
  body();
  events.push_back(host_event(category, name, start, ++host_ - start));
}

}  // namespace accelscope

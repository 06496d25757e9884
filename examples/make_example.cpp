// Writes the PyTorch traces of a made-up job: four ranks train a small transformer for six steps.
// No hardware was measured. These faults are planted:
//   - the gradients are reduced after the backward pass, with no compute to hide it;
//   - rank 2 computes 40% slower, so the others wait for it;
//   - each batch is copied from pageable memory;
//   - rank 3 was killed while writing its trace.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kRanks = 4;
constexpr int kSteps = 6;
constexpr int kLayers = 4;
constexpr int kSlowRank = 2;
constexpr int kKilledRank = 3;
constexpr int kComputeStream = 7;
constexpr int kCommunicationStream = 20;
constexpr int64_t kUs = 1000;

struct Operator {
  const char* name;
  const char* kernel;
  int64_t micros;
};

constexpr std::array kLayer{
    Operator{"aten::layer_norm",
             "void at::native::vectorized_layer_norm_kernel<c10::Half, float>(int, float)", 60},
    Operator{"aten::linear", "sm90_xmma_gemm_f16f16_f16f32_f32_tn_n_tilesize128x128x64", 900},
    Operator{"aten::scaled_dot_product_attention",
             "void pytorch_flash::flash_kernel<128, true>(Flash_params)", 600},
    Operator{"aten::add",
             "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::Half>, "
             "at::detail::Array<char*, 3> >(int, at::native::CUDAFunctor_add<c10::Half>, "
             "at::detail::Array<char*, 3>)",
             45},
};
constexpr Operator kCopy{"aten::copy_", "Memcpy HtoD (Pageable -> Device)", 2500};
constexpr Operator kAllReduce{"c10d::allreduce_",
                              "ncclDevKernel_AllReduce_Sum_f16_RING_LL(ncclDevKernelArgs)", 4000};
constexpr Operator kOptimizer{
    "aten::_fused_adamw_",
    "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor<float, 4> >(float)", 800};

std::string micros(int64_t ns) { return fmt::format("{}.{:03}", ns / kUs, ns % kUs); }

class Rank {
 public:
  explicit Rank(int number) : number_(number), random_(static_cast<unsigned>(number) + 1) {}

  void run_until_all_reduce() {
    step_start_ = host_;
    host_ += 1200 * kUs;  // the data loader
    launch(kCopy, "gpu_memcpy", kComputeStream, jittered(kCopy.micros));
    host_ = device_;
    for (const int work : {1, 2}) {  // forward, then backward
      for (int layer = 0; layer < kLayers; ++layer) {
        for (const Operator& op : kLayer) compute(op, work);
        allocate(work == 1 ? 600'000'000 : -600'000'000);
      }
    }
  }

  int64_t ready_at() const { return device_; }

  void finish_step(int step, int64_t last_ready) {
    launch(kAllReduce, "kernel", kCommunicationStream, last_ready - device_ + (kAllReduce.micros * kUs));
    compute(kOptimizer, 1);
    host_slice("cuda_runtime", "cudaStreamSynchronize", host_, device_ - host_, "");
    host_ = device_ + (50 * kUs);
    host_slice("user_annotation", fmt::format("ProfilerStep#{}", step), step_start_, host_ - step_start_, "");
  }

  std::string trace() const {
    std::string text = fmt::format(
        R"({{"schemaVersion": 1, "note": "Made up by accelscope's example. No hardware was measured.",)"
        "\n"
        R"("deviceProperties": [{{"id": {0}, "name": "made-up GPU"}}], "baseTimeNanoseconds": 1767225600000000000,)"
        "\n"
        R"("distributedInfo": {{"backend": "nccl", "rank": {0}, "world_size": {1}}}, "traceEvents": [)"
        "\n{2}"
        R"({{"ph": "M", "name": "process_name", "pid": {3}, "args": {{"name": "python"}}}}]}})"
        "\n",
        number_, kRanks, events_, pid());
    if (number_ == kKilledRank) text.resize(text.size() - 40);
    return text;
  }

 private:
  int pid() const { return 1000 + number_; }

  // Within 3% either way.
  int64_t jittered(int64_t micros) { return micros * (970 + static_cast<int64_t>(random_() % 61)); }

  void compute(const Operator& op, int work) {
    launch(op, "kernel", kComputeStream,
           jittered(op.micros * work * (number_ == kSlowRank ? 140 : 100) / 100));
  }

  void launch(const Operator& op, std::string_view category, int stream, int64_t duration) {
    const std::string correlation = fmt::format(R"("correlation": {})", ++correlation_);
    host_slice("cpu_op", op.name, host_, 30 * kUs, R"("Input Dims": [[8, 2048, 1024]])");
    host_slice("cuda_runtime", category == "kernel" ? "cudaLaunchKernel" : "cudaMemcpyAsync",
               host_ + (15 * kUs), 8 * kUs, correlation);
    host_ += 35 * kUs;
    const int64_t start = std::max(device_ + (2 * kUs), host_);
    slice(category, op.kernel, number_, stream, start, duration, correlation);
    device_ = start + duration;
  }

  void allocate(int64_t bytes) {
    allocated_ += bytes;
    events_ +=
        fmt::format(R"({{"ph": "i", "name": "[memory]", "pid": {0}, "tid": {0}, "ts": {1}, "args": )"
                    R"({{"Device Type": 1, "Device Id": {2}, "Bytes": {3}, "Total Allocated": {4}}}}},)"
                    "\n",
                    pid(), micros(host_), number_, bytes, allocated_);
  }

  void host_slice(std::string_view category, std::string_view name, int64_t start, int64_t duration,
                  std::string_view args) {
    slice(category, name, pid(), pid(), start, duration, args);
  }

  void slice(std::string_view category, std::string_view name, int pid, int tid, int64_t start,
             int64_t duration, std::string_view args) {
    events_ += fmt::format(
        R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {}, "ts": {}, "dur": {}, "args": {{{}}}}},)"
        "\n",
        category, name, pid, tid, micros(start), micros(duration), args);
  }

  int number_;
  std::minstd_rand random_;
  std::string events_;
  int64_t host_ = 0;
  int64_t device_ = 0;
  int64_t step_start_ = 0;
  int64_t correlation_ = 0;
  int64_t allocated_ = 3'000'000'000;
};

bool write_job(const std::filesystem::path& folder) {
  std::vector<Rank> ranks;
  ranks.reserve(kRanks);
  for (int number = 0; number < kRanks; ++number) ranks.emplace_back(number);
  for (int step = 1; step <= kSteps; ++step) {
    int64_t last_ready = 0;
    for (Rank& rank : ranks) {
      rank.run_until_all_reduce();
      last_ready = std::max(last_ready, rank.ready_at());
    }
    for (Rank& rank : ranks) rank.finish_step(step, last_ready);
  }
  std::error_code shows_when_writing;
  std::filesystem::create_directories(folder, shows_when_writing);
  for (size_t number = 0; number < ranks.size(); ++number) {
    std::ofstream file(folder / fmt::format("rank{}.pt.trace.json", number));
    if (!(file << ranks[number].trace()).flush()) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && write_job(argv[1])) return 0;
  std::cerr << "usage: make-example WRITABLE_FOLDER\n";
  return 2;
}

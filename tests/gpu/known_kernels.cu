// CUDA work whose recording scripts/gpu-check knows. With the argument "loop", it prints the seconds that a
// training-like loop takes.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int kElements = 1 << 20;
constexpr size_t kBytes = kElements * sizeof(float);

__global__ void add_one(float* values) { values[(blockIdx.x * blockDim.x) + threadIdx.x] += 1; }

__global__ void spin(unsigned long long ns) {
  unsigned long long start = 0;
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

// A fixed amount of arithmetic: about 50 us on an H100.
__global__ void layer(float* values) {
  float& value = values[(blockIdx.x * blockDim.x) + threadIdx.x];
  float sum = value;
  for (int round = 0; round < 1200; ++round) sum = (sum * 0.999F) + 0.001F;
  value = sum;
}

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "known-kernels: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

static void known_work(float* device, float* host, cudaStream_t stream) {
  check(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice, stream));
  check(cudaMemsetAsync(device, 0, kBytes, stream));
  for (int launch = 0; launch < 100; ++launch) add_one<<<kElements / 256, 256, 0, stream>>>(device);

  nvtxRangePushA("spinning");
  for (int launch = 0; launch < 200; ++launch) spin<<<1, 1, 0, stream>>>(5'000'000);
  nvtxRangePop();
  check(cudaStreamSynchronize(stream));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 3; ++node) add_one<<<kElements / 256, 256, 0, stream>>>(device);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  for (int launch = 0; launch < 4; ++launch) check(cudaGraphLaunch(replay, stream));

  check(cudaMemcpyAsync(host, device, kBytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  check(host[kElements - 1] == 112 ? cudaSuccess : cudaErrorAssert);
}

// A step uploads a batch, runs 400 kernels and waits for its loss.
static void train(int steps, float* device, float* host, cudaStream_t stream) {
  for (int step = 0; step < steps; ++step) {
    nvtxRangePushA("step");
    check(cudaMemcpyAsync(device, host, kBytes, cudaMemcpyHostToDevice, stream));
    for (int launch = 0; launch < 400; ++launch) layer<<<kElements / 256, 256, 0, stream>>>(device);
    check(cudaMemcpyAsync(host, device, sizeof(float), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    nvtxRangePop();
  }
}

int main(int argc, char** /*argv*/) {
  float* device = nullptr;
  float* host = nullptr;
  cudaStream_t stream = nullptr;
  check(cudaMalloc(&device, kBytes));
  check(cudaMallocHost(&host, kBytes));
  check(cudaStreamCreate(&stream));
  if (argc == 1) {
    known_work(device, host, stream);
    return 0;
  }
  train(20, device, host, stream);
  const auto start = std::chrono::steady_clock::now();
  train(150, device, host, stream);
  std::printf("%.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

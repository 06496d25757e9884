#include "link/host_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <fstream>

#include "base/file.h"
#include "base/units.h"

namespace accelscope::bandwidth {
namespace {

std::optional<uint64_t> available_bytes() {
  std::optional<uint64_t> available;
  std::ifstream info("/proc/meminfo");
  for (std::string word; !available && info >> word;) {
    if (uint64_t kib = 0; word == "MemAvailable:" && info >> kib) available = kib << 10U;
  }
  // In a container. Its use counts pages that could be dropped, so only the limit is certain.
  if (uint64_t limit = 0; available && std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    available = std::min(*available, limit);
  return available;
}

}  // namespace

void require_host_memory(size_t bytes) {
  if (const auto available = available_bytes(); available && bytes > *available)
    throw Error(fmt::format("it needs {} of host memory, and {} is free. Pass a smaller --bufferSize",
                            format_bytes(static_cast<double>(bytes)),
                            format_bytes(static_cast<double>(*available))));
}

Owned allocate_host_memory(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  require_host_memory(bytes);
  size_t room = bytes + kHugePage;
  void* const mapping = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw Error(fmt::format("{} of host memory cannot be allocated: {}. Pass a smaller --bufferSize",
                            format_bytes(static_cast<double>(bytes)), last_system_error()));
  madvise(mapping, room, MADV_HUGEPAGE);
  void* start = mapping;
  return {std::align(kHugePage, bytes, start, room), [=](void*) { munmap(mapping, bytes + kHugePage); }};
}

std::span<uint64_t> words_in(void* memory, size_t bytes) {
  return {static_cast<uint64_t*>(memory), bytes / sizeof(uint64_t)};
}

void fill_words(std::span<uint64_t> words, Pattern pattern, uint64_t first) {
  for (uint64_t& word : words) word = pattern.word(first++);
}

std::optional<uint64_t> find_wrong_word(std::span<const uint64_t> words, Pattern pattern, uint64_t first) {
  for (const uint64_t word : words) {
    if (word != pattern.word(first)) return first;
    ++first;
  }
  return std::nullopt;
}

}  // namespace accelscope::bandwidth

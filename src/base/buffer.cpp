#include "base/buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <new>

namespace accelscope {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
#ifdef __SANITIZE_THREAD__
constexpr bool kCanRemap = false;  // TSan does not follow mremap.
#else
constexpr bool kCanRemap = true;
#endif

bool is_mapped(size_t bytes) { return bytes >= kHugePage; }

// Half of what the process may use, which leaves room for everything that is no Buffer.
size_t heap_budget() {
  auto bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0) bytes = std::min<size_t>(bytes, data.rlim_cur);
  for (const char* file : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (size_t limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes / 2;
}

// The large blocks of all Buffers.
struct Blocks {
  // Frees the smallest spares, until that many bytes are freed or none are left.
  void free_spares(size_t wanted = SIZE_MAX) {
    for (size_t freed = 0; freed < wanted && !spares.empty(); spares.erase(spares.begin())) {
      const auto [bytes, data] = *spares.begin();
      munmap(data, bytes);
      in_heap -= bytes;
      freed += bytes;
    }
  }

  // The smallest spare that is large enough, else the largest. It is cut down to `wanted`.
  std::pair<void*, size_t> take_spare(size_t wanted) {
    const std::scoped_lock lock(mutex);
    if (spares.empty()) return {};
    const auto fitting = spares.lower_bound(wanted);
    const auto spare = spares.extract(fitting != spares.end() ? fitting : std::prev(spares.end()));
    if (spare.key() > wanted)
      spares.emplace(spare.key() - wanted, static_cast<char*>(spare.mapped()) + wanted);
    return {spare.mapped(), std::min(spare.key(), wanted)};
  }

  void give_back(void* data, size_t bytes) {
    const std::scoped_lock lock(mutex);
    spares.emplace(bytes, data);
    if (loads == 0) free_spares();
  }

  // Gives a file to use in place of that much more heap, or -1 if there is room or no place for one.
  int file_if_full(size_t more) {
    const std::scoped_lock lock(mutex);
    // Blocks that grow take fresh pages, so without this the spares would pile up over a job's ranks.
    free_spares(in_heap + more > budget ? SIZE_MAX : more);
    return in_heap + more > budget && loads > 0 ? open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)
                                                : -1;
  }

  std::mutex mutex;
  std::multimap<size_t, void*> spares;
  std::atomic<size_t> in_heap = 0;  // with the spares
  size_t budget = SIZE_MAX;
  int loads = 0;
  std::string folder;
};

// Never destroyed, since a static Buffer can outlive it.
Blocks& blocks() {
  static auto* const kBlocks = new Blocks;
  return *kBlocks;
}

void* checked(void* mapping) {
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  return mapping;
}

}  // namespace

LargeLoad::LargeLoad(const std::string& spill_folder) {
  const size_t budget = heap_budget();
  const std::scoped_lock lock(blocks().mutex);
  ++blocks().loads;
  blocks().budget = budget;
  blocks().folder = spill_folder;
}

LargeLoad::~LargeLoad() {
  const std::scoped_lock lock(blocks().mutex);
  if (--blocks().loads == 0) blocks().free_spares();
}

RawMemory::~RawMemory() {
  if (file_ >= 0) {
    munmap(data_, bytes_);
    close(file_);
  } else if (is_mapped(bytes_)) {
    blocks().give_back(data_, bytes_);
  } else {
    std::free(data_);
  }
}

void RawMemory::grow(size_t bytes) {
  if (!is_mapped(bytes)) {
    void* grown = std::realloc(data_, bytes);
    if (grown == nullptr) throw std::bad_alloc();
    data_ = grown;
    bytes_ = bytes;
    return;
  }
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  if (file_ >= 0) {
    map_file(bytes);
    return;
  }
  const bool stays = kCanRemap && is_mapped(bytes_);
  RawMemory next;
  if (kCanRemap && !stays) std::tie(next.data_, next.bytes_) = blocks().take_spare(bytes);
  if (const int file = blocks().file_if_full(bytes - (stays ? bytes_ : next.bytes_)); file >= 0) {
    RawMemory spilled;
    spilled.file_ = file;
    spilled.map_file(bytes);
    next = std::move(spilled);
  } else if (stays) {
    map_heap(bytes);
    return;
  } else {
    next.map_heap(bytes);
  }
  if (bytes_ > 0) std::memcpy(next.data_, data_, bytes_);
  *this = std::move(next);
}

void RawMemory::map_heap(size_t bytes) {
  if (bytes == bytes_) return;
  data_ =
      checked(bytes_ > 0 ? mremap(data_, bytes_, bytes, MREMAP_MAYMOVE)
                         : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(data_, bytes, MADV_HUGEPAGE);
  blocks().in_heap += bytes - std::exchange(bytes_, bytes);
}

// Space is claimed first, since a write to a mapping on a full disk would be a crash.
void RawMemory::map_file(size_t bytes) {
  if (posix_fallocate(file_, 0, static_cast<off_t>(bytes)) != 0) throw std::bad_alloc();
  void* const grown = checked(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0));
  if (bytes_ > 0) munmap(data_, bytes_);
  data_ = grown;
  bytes_ = bytes;
}

}  // namespace accelscope

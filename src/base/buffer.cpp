#include "base/buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace accelscope {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

bool is_mapped(size_t bytes) { return bytes >= kHugePage; }

}  // namespace

RawMemory::~RawMemory() {
  if (is_mapped(bytes_)) {
    munmap(data_, bytes_);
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
#ifdef __SANITIZE_THREAD__
  const bool remap = false;  // TSan does not follow mremap.
#else
  const bool remap = is_mapped(bytes_);
#endif
  void* grown = remap ? mremap(data_, bytes_, bytes, MREMAP_MAYMOVE)
                      : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (grown == MAP_FAILED) throw std::bad_alloc();
  madvise(grown, bytes, MADV_HUGEPAGE);
  if (!remap && bytes_ > 0) {
    std::memcpy(grown, data_, bytes_);
    const RawMemory released = std::move(*this);
  }
  data_ = grown;
  bytes_ = bytes;
}

}  // namespace accelscope

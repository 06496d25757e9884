#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace accelscope {

// While one of these lives, large blocks are reused once they are freed, since having the system clear fresh
// pages costs a sixth of a load. Those that would take the heap past half of the process's memory go into
// unnamed files in the folder, which the system can page out.
class LargeLoad {
 public:
  explicit LargeLoad(const std::string& spill_folder);
  LargeLoad(const LargeLoad&) = delete;
  LargeLoad& operator=(const LargeLoad&) = delete;
  ~LargeLoad();
};

// Uninitialised memory. Large blocks are mappings on huge pages that grow without being copied.
class RawMemory {
 public:
  RawMemory() = default;
  RawMemory(RawMemory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        bytes_(std::exchange(other.bytes_, 0)),
        file_(std::exchange(other.file_, -1)) {}
  RawMemory& operator=(RawMemory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(file_, other.file_);
    return *this;
  }
  ~RawMemory();

  void grow(size_t bytes);
  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

 private:
  void map_heap(size_t bytes);
  void map_file(size_t bytes);

  void* data_ = nullptr;
  size_t bytes_ = 0;
  int file_ = -1;
};

// A vector for millions of plain rows: growing it neither copies them nor doubles the peak memory.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) { resize(size); }
  Buffer(Buffer&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer() = default;

  void reserve(size_t size) {
    if (size * sizeof(T) > memory_.bytes()) [[unlikely]] {
      memory_.grow(std::max(size * sizeof(T), memory_.bytes() + (memory_.bytes() / 2)));
    }
  }

  // New rows are not initialised.
  void resize(size_t size) {
    reserve(size);
    size_ = size;
  }

  void push_back(const T& row) {
    reserve(size_ + 1);
    data()[size_++] = row;
  }

  // Writes the members in place. A row that is put together first and then copied makes the core wait.
  void emplace_back(auto... members) {
    reserve(size_ + 1);
    new (data() + size_) T{members...};
    ++size_;
  }

  void append(std::span<const T> rows) {
    if (rows.empty()) return;
    reserve(size_ + rows.size());
    std::memcpy(data() + size_, rows.data(), rows.size_bytes());
    size_ += rows.size();
  }

  template <class Predicate>
  void erase_if(Predicate predicate) {
    size_ = static_cast<size_t>(std::remove_if(begin(), end(), predicate) - begin());
  }

  void clear() { size_ = 0; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return static_cast<T*>(memory_.data()); }
  const T* data() const { return static_cast<const T*>(memory_.data()); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }

 private:
  RawMemory memory_;
  size_t size_ = 0;
};

}  // namespace accelscope

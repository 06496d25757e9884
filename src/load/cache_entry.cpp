#include "load/cache_entry.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "base/hash.h"
#include "base/parallel.h"

namespace accelscope {
namespace {

constexpr size_t kAlignment = 64;

struct Preamble {
  uint64_t index_bytes;
  uint64_t index_hash;
};

constexpr size_t aligned(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

template <class PartitionRef, class Visit>
void for_each_column(PartitionRef& partition, Visit visit) {
  const auto all = [&](auto&... columns) { (visit(columns), ...); };
  auto& slices = partition.slices;
  all(slices.ts, slices.dur, slices.name, slices.category, slices.kind, slices.depth, slices.parent,
      slices.args);
  all(partition.strings.bytes, partition.strings.offsets, partition.tracks, partition.args.compressed,
      partition.args.blocks, partition.extra_args, partition.flows, partition.lanes, partition.samples.ts,
      partition.samples.value, partition.steps);
}

template <class T>
std::string_view bytes_of(const Column<T>& column) {
  return {reinterpret_cast<const char*>(column.data()), column.size_bytes()};
}

// The two directions of one layout. An archive is called with each field in turn.
template <class Archive, class Info>
void transfer_info(Archive& archive, Info& info) {
  archive(info.format, info.rank, info.process, info.clock, info.step_rule, info.first_ts, info.last_ts,
          info.fingerprint);
  archive.list(info.facts, [&](auto& fact) { archive(fact.key, fact.value); });
  archive.list(info.problems, [&](auto& problem) {
    archive(problem.kind, problem.position, problem.count, problem.message);
    archive.path(problem.file);
  });
}

class IndexWriter {
 public:
  explicit IndexWriter(const CacheKey& key) : key_(key) {}

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  template <class Items, class Transfer>
  void list(const Items& items, Transfer transfer) {
    put(items.size());
    for (const auto& item : items) transfer(item);
  }

  void path(const std::string& file) {
    put(static_cast<size_t>(std::ranges::find(key_.paths, file) - key_.paths.begin()));
    put(file);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  void put(const T& plain) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes_.append(reinterpret_cast<const char*>(&plain), sizeof plain);
  }

  void put(const std::string& text) {
    put(text.size());
    bytes_ += text;
  }

  void put(const std::optional<int64_t>& number) { (*this)(number.has_value(), number.value_or(0)); }

  void put(const Value& value) {
    put(value.index());
    std::visit([&](const auto& held) { put(held); }, value);
  }

  const CacheKey& key_;
  std::string bytes_;
};

// Trusts its bytes: they have passed the checksum, and their key names this very build.
class IndexReader {
 public:
  IndexReader(std::string_view bytes, const CacheKey& key) : rest_(bytes), key_(key) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  template <class Items, class Transfer>
  void list(Items& items, Transfer transfer) {
    items.resize(next<size_t>());
    for (auto& item : items) transfer(item);
  }

  void path(std::string& file) {
    const auto position = next<size_t>();
    get(file);
    if (position < key_.paths.size()) file = key_.paths[position];
  }

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T>
  void get(T& plain) {
    take(sizeof plain).copy(reinterpret_cast<char*>(&plain), sizeof plain);
  }

  void get(std::string& text) { text = take(next<size_t>()); }

  void get(std::optional<int64_t>& number) {
    const bool is_set = next<bool>();
    number = next<int64_t>();
    if (!is_set) number.reset();
  }

  void get(Value& value) {
    const std::array<Value, std::variant_size_v<Value>> blanks{std::monostate(), int64_t{}, 0.0,
                                                               std::string()};
    value = blanks.at(next<size_t>());
    std::visit([&](auto& held) { get(held); }, value);
  }

  std::string_view rest_;
  const CacheKey& key_;
};

class Mapping {
 public:
  explicit Mapping(int fd) {
    struct stat status{};
    if (fstat(fd, &status) != 0 || status.st_size == 0) return;
    void* data = mmap(nullptr, static_cast<size_t>(status.st_size), PROT_READ, MAP_SHARED, fd, 0);
    if (data != MAP_FAILED) bytes_ = {static_cast<const char*>(data), static_cast<size_t>(status.st_size)};
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  std::string_view bytes() const { return bytes_; }

  // Empty if it fails its checksum.
  std::string_view index() const {
    Preamble preamble{};
    if (bytes_.copy(reinterpret_cast<char*>(&preamble), sizeof preamble) != sizeof preamble) return {};
    const std::string_view index = bytes_.substr(sizeof preamble, preamble.index_bytes);
    return index.size() == preamble.index_bytes && hash_text(index) == preamble.index_hash ? index : "";
  }

 private:
  std::string_view bytes_;
};

bool write_aligned(int fd, std::string_view bytes) {
  constexpr std::array<char, kAlignment> kZeros{};
  for (std::string_view rest :
       {bytes, std::string_view(kZeros.data(), aligned(bytes.size()) - bytes.size())}) {
    while (!rest.empty()) {
      const ssize_t written = write(fd, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return false;
      rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    }
  }
  return true;
}

}  // namespace

bool write_entry(int fd, const CacheKey& key, std::span<const Partition> partitions) {
  IndexWriter index(key);
  std::vector<std::string_view> columns;
  index(fs::absolute(key.paths.front()).lexically_normal().string(), key.identity);
  index.list(partitions, [&](const Partition& partition) {
    transfer_info(index, partition.info);
    for_each_column(partition, [&](const auto& column) {
      columns.push_back(bytes_of(column));
      index(columns.back().size(), hash_text(columns.back()));
    });
  });
  const Preamble preamble{index.bytes().size(), hash_text(index.bytes())};
  return write_aligned(
             fd, std::string(reinterpret_cast<const char*>(&preamble), sizeof preamble) + index.bytes()) &&
         std::ranges::all_of(columns, [&](std::string_view column) { return write_aligned(fd, column); });
}

uint64_t column_bytes(std::span<const Partition> partitions) {
  uint64_t bytes = 0;
  for (const Partition& partition : partitions) {
    for_each_column(partition, [&](const auto& column) { bytes += aligned(column.size_bytes()); });
  }
  return bytes;
}

std::optional<std::vector<Partition>> map_entry(int fd, const CacheKey& key, Verify verify, int threads) {
  const auto mapping = std::make_shared<const Mapping>(fd);
  const std::string_view index_bytes = mapping->index();
  IndexReader index(index_bytes, key);
  index.next<std::string>();
  if (index.next<std::string>() != key.identity) return std::nullopt;

  std::vector<Partition> partitions;
  std::vector<std::pair<std::string_view, uint64_t>> checks;
  const std::string_view file = mapping->bytes();
  size_t offset = aligned(sizeof(Preamble) + index_bytes.size());
  index.list(partitions, [&](Partition& partition) {
    transfer_info(index, partition.info);
    for_each_column(partition, [&]<class T>(Column<T>& column) {
      const auto size = index.next<size_t>();
      const std::string_view bytes = file.substr(std::min(offset, file.size()), size);
      checks.emplace_back(bytes, index.next<uint64_t>());
      column = Column<T>({reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)}, mapping);
      offset += aligned(size);
    });
  });
  if (offset != file.size()) return std::nullopt;

  std::atomic<bool> is_intact = true;
  parallel_for(threads, verify == Verify::everything ? checks.size() : 0, [&](size_t column) {
    if (hash_text(checks[column].first) != checks[column].second) is_intact = false;
  });
  return is_intact ? std::optional(std::move(partitions)) : std::nullopt;
}

std::string input_of_entry(int fd) {
  const Mapping mapping(fd);
  const CacheKey no_key;
  return IndexReader(mapping.index(), no_key).next<std::string>();
}

}  // namespace accelscope

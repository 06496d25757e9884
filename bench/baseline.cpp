// What accelscope is measured against, and one of its workloads. bench/run says how they are used.
#include <fcntl.h>
#include <simdjson.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <iostream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

// One simdjson thread that reads a PyTorch trace in cache-sized chunks, looks at each event's phase and
// stores nothing. It relies on that writer's layout, where only events are indented by two spaces.
int visit_events(const char* path) {
  constexpr size_t kChunk = size_t{256} << 10;
  constexpr std::string_view kEventEnd = "\n  }";
  const int file = open(path, O_RDONLY);
  std::vector<char> buffer((2 * kChunk) + simdjson::SIMDJSON_PADDING);
  simdjson::ondemand::parser parser;
  size_t kept = 0;
  size_t events = 0;
  ssize_t got = 0;
  while ((got = read(file, buffer.data() + kept, kChunk)) > 0) {
    const std::string_view text(buffer.data(), kept + static_cast<size_t>(got));
    const size_t first = text.find("\n  {", events == 0 ? text.find("\"traceEvents\"") : 0);
    const size_t last = text.rfind(kEventEnd);
    if (first == std::string_view::npos || last == std::string_view::npos) break;
    const size_t end = last + kEventEnd.size();
    buffer[first] = '[';
    const char overwritten = std::exchange(buffer[end], ']');
    // NOLINTNEXTLINE(misc-const-correctness): iterating changes it
    simdjson::ondemand::document chunk =
        parser.iterate(&buffer[first], end + 1 - first, buffer.size() - first);
    for (simdjson::ondemand::object event : chunk) events += event["ph"].error() == simdjson::SUCCESS ? 1 : 0;
    buffer[end] = overwritten;
    kept = text.size() - end;
    std::memmove(buffer.data(), &buffer[end], kept);
  }
  std::cout << events << " events\n";
  return events > 0 ? 0 : 1;
}

// Steps through each query and fetches each column as an integer.
int scan_tables(const char* path, std::span<char*> queries) {
  sqlite3* database = nullptr;
  sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  uint64_t rows = 0;
  uint64_t sum = 0;
  for (const char* query : queries) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database, query, -1, &statement, nullptr) != SQLITE_OK) return 1;
    for (const int columns = sqlite3_column_count(statement); sqlite3_step(statement) == SQLITE_ROW; ++rows) {
      for (int column = 0; column < columns; ++column) sum += sqlite3_column_int64(statement, column);
    }
    sqlite3_finalize(statement);
  }
  sqlite3_close(database);
  std::cout << rows << " rows, sum " << sum << '\n';
  return 0;
}

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
uint64_t
add_up(std::span<const uint64_t> words) {
  using Wide = uint64_t __attribute__((vector_size(64), aligned(8)));
  Wide sums{};
  for (size_t at = 0; at + 8 <= words.size(); at += 8) sums += *reinterpret_cast<const Wide*>(&words[at]);
  return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
}

// Prints the seconds in which all cores add up that many bytes of memory.
int read_memory(size_t bytes) {
  const std::vector<uint64_t> words(bytes / sizeof(uint64_t), 1);
  const size_t cores = std::thread::hardware_concurrency();
  const size_t share = words.size() / cores / 8 * 8;
  std::atomic<uint64_t> total = 0;
  const auto start = std::chrono::steady_clock::now();
  {
    std::vector<std::jthread> threads;
    for (size_t core = 0; core < cores; ++core)
      threads.emplace_back([&, core] { total += add_up(std::span(words).subspan(core * share, share)); });
  }
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
  return total == share * cores ? 0 : 1;
}

// Copies a trace, giving each event's arguments a value that no other has.
int make_arguments_unique() {
  std::ios::sync_with_stdio(false);
  std::mt19937_64 random(1);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << line;
    if (line.ends_with("\"args\": {")) std::cout << "\"unique\": " << (random() >> 1U) << ',';
    std::cout << '\n';
  }
  return std::cout.flush() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, static_cast<size_t>(argc));
  const std::string_view job = argc > 1 ? arguments[1] : "";
  if (job == "floor" && argc == 3) return visit_events(arguments[2]);
  if (job == "scan" && argc > 3) return scan_tables(arguments[2], arguments.subspan(3));
  if (job == "memory" && argc == 3) return read_memory(std::stoull(arguments[2]));
  if (job == "unique") return make_arguments_unique();
  std::cerr << "usage: baseline floor TRACE | scan DATABASE QUERY... | memory BYTES | unique <TRACE >TRACE\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include "profile/formats/chrome/layouts.h"

#include <fmt/core.h>

#include <random>

#include "base/text.h"
#include "profile/formats/chrome/format.h"
#include "support/workspace.h"

namespace accelscope {
namespace {

// Each ? becomes a digit.
constexpr std::array kEventForms{
    R"({"ph": "X", "cat": "cpu_op", "name": "op?", "pid": 1, "tid": ?, "ts": 1??.??5, "dur": ?, "args": {"External id": ??,
        "Input Dims": [[?, 4]], "Input type": ["c10::Float?"]}})",
    R"({"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 1, "tid": 1, "ts": ???, "dur": ?e?,
        "args": {"correlation": ??}})",
    R"({"ph": "X", "cat": "kernel", "name": "Cijk_ {lambda()#1}", "pid": 0, "tid": 7, "ts": ???, "dur": ??,
        "args": {"device": ?, "correlation": ??, "grid": [64, 1, 1], "block": [?, 1, 1]}})",
    R"({"ph": "X", "cat": "kernel", "name": "ncclKernel", "pid": 0, "tid": 9, "ts": ???, "dur": ?,
        "args": {"In msg nelems": 8, "Seq": ?}})",
    R"({"ph": "X", "name": "times", "pid": 1, "tid": 1, "ts": ?00000000000000?, "dur": -?})",
    R"({"ph": "X", "name": "bound", "pid": 1, "tid": 1, "ts": ???, "dur": 1, "bind_id": 1, "flow_in": 1, "flow_out": 1})",
    R"({"ph": "X", "name": "exact", "pid": 1, "tid": 1, "ts": ?, "dur": 1, "args": {"BeginNs": 1500, "EndNs": 1900}})",
    R"({"ph": "s", "cat": "ac?g", "name": "flow", "id": ?, "pid": 1, "tid": 1, "ts": ???})",
    R"({"ph": "f", "cat": "ac?g", "name": "flow", "id": ?, "pid": 1, "tid": 1, "ts": ???, "bp": "e"})",
    R"({"ph": "C", "name": "\u004?", "pid": 1, "ts": ???, "args": {"value?": ?}})"};

std::vector<std::string> random_events(std::mt19937& random) {
  std::vector<std::string> events;
  while (events.size() < 400) {
    for (char& c : events.emplace_back(kEventForms.at(random() % kEventForms.size()))) {
      if (c == '?') c = "0129"[random() % 4];
    }
  }
  return events;
}

class Layouts : public Workspace {
 protected:
  // A key like `id2` is never learnt, so all the events after it are parsed.
  Rows read(std::vector<std::string> events, bool is_parsed) {
    events.insert(events.begin(), fmt::format(R"({{"ph": "M", "id{}": 0}})", is_parsed ? '9' : 'x'));
    inputs = {write_trace("t.json", events)};
    Rows rows = all_rows(load());
    const Draft draft = std::move(chrome::read_trace(inputs, options.read).at(0));
    for (const auto& [slice, key, value] : draft.details) {
      rows.push_back(fmt::format("{} {} {}", slice, static_cast<int>(key),
                                 holds_text(key) ? std::string(draft.strings[static_cast<StringId>(value)])
                                                 : std::to_string(value)));
    }
    return rows;
  }
};

TEST_F(Layouts, AKnownEventReadsAsIfItWereParsed) {
  std::mt19937 random(3);
  for (int round = 0; round < 10; ++round) {
    const std::vector<std::string> events = random_events(random);
    ASSERT_EQ(read(events, false), read(events, true)) << "round " << round;
  }
}

TEST_F(Layouts, TheDigitOfId2Matters) {
  const auto edge = [](char phase, char digit, int id, int ts) {
    return fmt::format(
        R"({{"ph": "{}", "name": "n", "pid": 1, "tid": 1, "ts": {}, "id{}": {{"global": {}}}}})", phase, ts,
        digit, id);
  };
  const std::vector<std::string> events{edge('b', '3', 9, 1), edge('e', '3', 9, 2), edge('b', '2', 1, 3),
                                        edge('b', '2', 2, 4), edge('e', '2', 1, 6), edge('e', '2', 2, 9),
                                        edge('b', '3', 9, 9)};
  write_trace("t.json", events);
  EXPECT_THAT(query("SELECT dur FROM slice ORDER BY ts LIMIT 3"), ElementsAre("1000", "3000", "5000"));
}

TEST_F(Layouts, EventsShareALayoutAndAVariant) {
  const auto event = [](std::string_view name, int64_t ts) {
    return host_event("cpu_op", name, ts, 1) + ",\n";
  };
  const std::string padded = event("a1", 10) + event("a1", 25) + event("a2", 25) + event("a2", 100) +
                             "{ oops" + std::string(chrome::kPadding, '\0');
  std::string_view text(padded.data(), padded.size() - chrome::kPadding);
  chrome::KnownLayouts layouts;
  Rows known;
  for (const auto& [fields, layout, variant] : layouts.take_events(text))
    known.push_back(fmt::format("{} {} {}", fields[chrome::Field::ts].raw(), layout, variant));
  if (chrome::pattern_kernels().split == nullptr) {
    EXPECT_THAT(known, ElementsAre());
    return;
  }
  EXPECT_THAT(known, ElementsAre("10 0 1", "25 0 1", "25 0 2", "100 1 3"));
  EXPECT_EQ(text, "{ oops");
}

}  // namespace
}  // namespace accelscope

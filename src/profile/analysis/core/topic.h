#pragma once

#include "codec/tagged.h"
#include "profile/analysis/core/findings.h"
#include "profile/analysis/core/rank/rank_data.h"
#include "profile/analysis/core/replay/experiment.h"
#include "profile/analysis/core/report.h"
#include "profile/analysis/core/report_table.h"
#include "render/page.h"

namespace accelscope {

// The first screen has room for this many lines of a list that is not its main one.
constexpr size_t kFewLines = 4;

// A sentence under the step time, or nothing. If it gives one figure, the viewer shows that as a tile.
struct Headline {
  std::string text;
  std::string name;
  std::string figure;
  std::string note;
};

// One subject of the report, such as memory. What it lists here appears in `report`, SQL, Python, summaries
// and the viewer. docs/architecture.md has the recipe.
struct Topic {
  // Lists at most `top` lines. An empty section is not shown.
  using MakeSection = Section (*)(const Report& report, size_t top);

  // A tab of the viewer's Analysis page, whose sections `report --all` shows too. Topics can share one.
  struct Tab {
    std::string_view key;  // in the page's address
    std::string_view title;
    std::vector<MakeSection> sections;
  };

  std::string_view name;                        // of its block in summaries, so it must never change
  std::unique_ptr<TopicState> (*make_state)();  // state_of<T>
  std::vector<ReportTable> tables;
  // Why the job failed. These sections come before all others.
  std::vector<Section> (*verdict)(const Report& report, size_t top) = nullptr;
  Headline (*headline)(const Report& report) = nullptr;
  std::vector<MakeSection> first_screen;
  std::vector<MakeSection> overview;  // These open `report --all`. The viewer has pages of its own for them.
  std::vector<Tab> tabs;
  std::vector<FindingRule> findings;
  // These give findings of their kinds a gain. One whose remedy depends on the report sets Finding::remedy.
  std::vector<replay::Remedy> remedies;
};

// In the order in which they are shown. analysis/topics.cpp defines it.
std::span<const Topic> topics();
std::vector<replay::Remedy> all_remedies();

// A topic keeps its data in a plain struct T, which Report::topics.get<T>() gives back. Its members are:
//
//   void summarise(const RankData& rank);  // fills an empty T from one rank
//   void fields(auto& f);                  // says what is stored; see codec/tagged.h
//   void judge(const Summary& rank, const JobContext& job);  // optional; runs once a rank is read back
//   void merge(T& other);                  // takes in other ranks, in any grouping
//   void finish(Report& report);           // optional; runs once, after all are merged
//
// A topic that needs nothing but the core has finish() alone.
template <class T>
class StateOf final : public TopicState {
 public:
  bool is_stored() const override { return kIsStored; }

  std::string summarise([[maybe_unused]] const RankData& rank) const override {
    if constexpr (kIsStored) {
      T own{};
      own.summarise(rank);
      return tagged::encode(own);
    }
    return {};
  }

  void decode([[maybe_unused]] std::string_view bytes, [[maybe_unused]] int64_t source) override {
    if constexpr (kIsStored) tagged::decode_into(value_, bytes, source);
  }

  void judge([[maybe_unused]] const Summary& rank, [[maybe_unused]] const JobContext& job) override {
    if constexpr (requires { &T::judge; }) value_.judge(rank, job);
  }

  void merge([[maybe_unused]] TopicState& other) override {
    if constexpr (kIsStored) value_.merge(static_cast<StateOf&>(other).value_);
  }

  void finish([[maybe_unused]] Report& report) override {
    if constexpr (requires { &T::finish; }) value_.finish(report);
  }

  const void* value_if(const std::type_info& type) const override {
    return type == typeid(T) ? &value_ : nullptr;
  }

 private:
  static constexpr bool kIsStored = requires { &T::summarise; };

  T value_{};
};

template <class T>
std::unique_ptr<TopicState> state_of() {
  return std::make_unique<StateOf<T>>();
}

}  // namespace accelscope

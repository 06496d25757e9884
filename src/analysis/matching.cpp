#include "analysis/matching.h"

#include <set>

#include "analysis/durations.h"
#include "analysis/pairing.h"
#include "base/text.h"

namespace accelscope {
namespace {

// One device's calls in one group, by end.
struct Party {
  const Collectives* owner;
  std::vector<const Collectives::Call*> calls;
  std::vector<Attendance> attendances;
};

// Sets of sources whose clocks are known relative to each other.
class Clocks {
 public:
  std::optional<int64_t> offset(int64_t from, int64_t to) {
    return place(from).set == place(to).set
               ? std::optional(wrapping_difference(place(to).offset, place(from).offset))
               : std::nullopt;
  }

  void tie(int64_t from, int64_t to, int64_t ahead) {
    if (offset(from, to)) return;
    if (sets_[place(from).set].size() < sets_[place(to).set].size()) {
      std::swap(from, to);
      ahead = -ahead;
    }
    const Place anchor = place(from);
    const int64_t shift = wrapping_difference(anchor.offset, wrapping_difference(place(to).offset, ahead));
    for (const int64_t source : std::exchange(sets_[place(to).set], {})) {
      places_[source] = {anchor.set,
                         wrapping_difference(places_[source].offset, wrapping_difference(0, shift))};
      sets_[anchor.set].push_back(source);
    }
  }

  std::map<int64_t, int64_t> offsets(const std::map<int64_t, const Origin*>& origins) {
    std::map<int64_t, int64_t> all;
    for (const std::vector<int64_t>& set : sets_) {
      if (set.size() < 2) continue;
      const int64_t lowest =
          std::ranges::min(set, {}, [&](int64_t id) { return std::pair(origins.at(id)->rank, id); });
      for (const int64_t source : set) all[source] = *offset(lowest, source);
    }
    return all;
  }

 private:
  struct Place {
    size_t set;
    int64_t offset;
  };

  static int64_t wrapping_difference(int64_t a, int64_t b) {
    return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
  }

  const Place& place(int64_t source) {
    const auto [known, is_new] = places_.try_emplace(source, Place{sets_.size(), 0});
    if (is_new) sets_.push_back({source});
    return known->second;
  }

  std::map<int64_t, Place> places_;
  std::vector<std::vector<int64_t>> sets_;
};

class Matcher {
 public:
  Matcher(std::span<const Collectives> all, const std::map<int64_t, const Origin*>& origins)
      : all_(all), origins_(origins) {}

  Matching run() && {
    std::vector<std::pair<GroupKey, std::vector<Party>>> groups;
    for (auto& group : parties_by_group()) groups.emplace_back(group.first, std::move(group.second));
    // The busiest groups tell the clocks best.
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto& group) { return group.second[0].calls.size(); });
    for (auto& [key, parties] : groups) match_group(std::get<1>(key), std::move(parties));
    result_.clock_offsets = clocks_.offsets(origins_);
    return std::move(result_);
  }

 private:
  using GroupKey = std::tuple<int, std::string, std::string>;  // run, name, ranks

  // Three digits are too few for a large job's groups. But the full name has two spellings, a hash and an
  // address, so it is used only where every rank has the same sort.
  std::set<std::string> tags_without_full_names() const {
    std::map<std::string, std::set<int>> spellings;
    for (const Collectives& one : all_) {
      for (const Collectives::Sort& sort : one.sorts)
        spellings[sort.group_tag].insert(
            sort.group.empty() ? 0 : 1 + int{std::ranges::all_of(sort.group, is_digit)});
    }
    std::set<std::string> tags;
    for (const auto& [tag, used] : spellings) {
      if (!tag.empty() && (used.size() > 1 || used.contains(0))) tags.insert(tag);
    }
    return tags;
  }

  std::map<GroupKey, std::vector<Party>> parties_by_group() {
    const std::set<std::string> bare_tags = tags_without_full_names();
    std::map<GroupKey, std::vector<Party>> groups;
    std::map<std::string, uint32_t> operations;
    for (const Collectives& one : all_) {
      std::vector<std::pair<std::vector<Party>*, uint32_t>> sorts;
      for (const Collectives::Sort& sort : one.sorts) {
        const std::string operation = is_point_to_point(sort.operation) ? "" : sort.operation;
        sorts.emplace_back(
            &groups[{origins_.at(one.source)->run,
                     bare_tags.contains(sort.group_tag) ? sort.group_tag : sort.group, sort.group_ranks}],
            operations.try_emplace(operation, static_cast<uint32_t>(operations.size())).first->second);
      }
      std::vector<const Collectives::Call*> by_end;
      for (const Collectives::Call& call : one.calls) by_end.push_back(&call);
      std::ranges::stable_sort(by_end, {}, [](const Collectives::Call* call) { return call->time.end; });
      for (const Collectives::Call* call : by_end) {
        const auto [parties, operation] = sorts[call->sort];
        if (parties->empty() || parties->back().owner != &one) parties->push_back({&one});
        parties->back().calls.push_back(call);
        const bool is_numbered = !is_point_to_point(one.sorts[call->sort].operation);
        parties->back().attendances.push_back({call->time, is_numbered ? call->sequence : -1, operation});
      }
    }
    return groups;
  }

  // Each round takes those that attend the busiest party's collectives. Where groups are not recorded, the
  // rest may have collectives among themselves.
  void match_group(const std::string& name, std::vector<Party> parties) {
    Matching::Group& group = result_.groups.emplace_back(Matching::Group{name});
    for (const Party& party : parties) group.sources.push_back(party.owner->source);
    constexpr int kMostRounds = 8;
    for (int round = 0; !parties.empty(); ++round) {
      const auto busiest = round < kMostRounds
                               ? std::ranges::max_element(
                                     parties, {}, [](const Party& party) { return party.calls.size(); })
                               : parties.end() - 1;
      const Party leader = std::move(*busiest);
      parties.erase(busiest);
      std::vector<std::vector<Matching::Call>> collectives;
      for (const Collectives::Call* call : leader.calls) collectives.push_back({{leader.owner, call}});
      std::set<std::pair<int64_t, int32_t>> seats{seat_of(leader)};
      if (round < kMostRounds) {
        std::erase_if(parties, [&](const Party& party) {
          return !seats.contains(seat_of(party)) && join(leader, party, !name.empty(), collectives) &&
                 seats.insert(seat_of(party)).second;
        });
      }
      for (std::vector<Matching::Call>& calls : collectives) settle(calls);
    }
  }

  // Two captures of one rank are never partners.
  std::pair<int64_t, int32_t> seat_of(const Party& party) const {
    return {origins_.at(party.owner->source)->rank, party.owner->device};
  }

  bool join(const Party& leader, const Party& party, bool is_named,
            std::vector<std::vector<Matching::Call>>& collectives) {
    const int64_t from = leader.owner->source;
    const int64_t to = party.owner->source;
    const auto pairing = pair_up(leader.attendances, party.attendances, clocks_.offset(from, to).value_or(0),
                                 is_named || leader.calls.size() == party.calls.size());
    if (!pairing) return false;
    clocks_.tie(from, to, pairing->clock_offset);
    std::vector<bool> is_paired(party.calls.size());
    for (const auto& [ours, theirs] : pairing->pairs) {
      collectives[ours].push_back({party.owner, party.calls[theirs], pairing->clock_offset});
      is_paired[theirs] = true;
    }
    for (size_t at = 0; at < is_paired.size(); ++at) {
      if (!is_paired[at]) collectives.push_back({{party.owner, party.calls[at]}});
    }
    return true;
  }

  // Where all must finish together, the shortest call is the last to arrive, and no clock is needed.
  void settle(std::vector<Matching::Call>& calls) {
    const bool ends_together = is_barrier(calls[0].sort().operation);
    const auto arrival = [&](const Matching::Call& call) {
      return ends_together ? -call.call->time.length() : call.call->time.start - call.clock_offset;
    };
    const int64_t last = arrival(std::ranges::max(calls, {}, arrival));
    for (Matching::Call& call : calls) {
      call.is_last = calls.size() > 1 && arrival(call) == last;
      call.wait = std::min(distance_between(last, arrival(call)), call.call->time.length());
      call.group = static_cast<uint32_t>(result_.groups.size() - 1);
      call.collective = collectives_;
      call.ranks = std::ssize(calls);
      result_.calls.push_back(call);
    }
    ++collectives_;
  }

  std::span<const Collectives> all_;
  const std::map<int64_t, const Origin*>& origins_;
  Clocks clocks_;
  Matching result_;
  int64_t collectives_ = 0;
};

}  // namespace

Matching match_collectives(std::span<const Collectives> all,
                           const std::map<int64_t, const Origin*>& origins) {
  return Matcher(all, origins).run();
}

}  // namespace accelscope

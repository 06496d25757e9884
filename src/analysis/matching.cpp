#include "analysis/matching.h"

#include <set>

#include "analysis/clock_sets.h"
#include "analysis/durations.h"
#include "analysis/pairing.h"
#include "base/text.h"

namespace accelscope {

// Where all must finish together, the shortest call is the last to arrive, and no clock is needed.
int64_t Matching::Meeting::arrival_of(const Collectives::Call& call, int64_t clock_offset) const {
  return ends_together ? -call.time.length() : call.time.start - clock_offset;
}

int64_t Matching::Meeting::wait_of(const Collectives::Call& call, int64_t clock_offset) const {
  return std::min(distance_between(last_arrival, arrival_of(call, clock_offset)), call.time.length());
}

Matching::PartyCalls Matching::calls_by_party(const Device& device, const Collectives& unpacked) {
  PartyCalls all(device.parties.size());
  for (const Collectives::Call& call : unpacked.calls) all[device.party_of_sort[call.sort]].push_back(&call);
  const auto end_of = [](const Collectives::Call* call) { return call->time.end; };
  for (auto& calls : all) {
    if (!std::ranges::is_sorted(calls, {}, end_of)) std::ranges::stable_sort(calls, {}, end_of);
  }
  return all;
}

class Matching::Matcher {
 public:
  Matcher(Matching& result, const std::map<int64_t, const Origin*>& origins,
          const std::map<int64_t, int64_t>& stages)
      : result_(result), origins_(origins), stages_(stages) {}

  void run() {
    std::vector<std::pair<std::string, std::vector<Member>>> groups;
    for (auto& [key, members] : members_by_group()) groups.emplace_back(std::get<1>(key), std::move(members));
    // The busiest groups tell the clocks best.
    std::ranges::stable_sort(groups, std::greater(),
                             [](const auto& group) { return group.second[0].calls(); });
    for (auto& [name, members] : groups) match_group(name, std::move(members));
    result_.clock_offsets = clocks_.offsets(origins_);
    for (const Device& device : result_.devices_) note_waits(device);
  }

 private:
  using GroupKey = std::tuple<int, std::string, std::string>;  // run, name, ranks

  struct Member {
    Device* device;
    uint32_t number;

    Party& party() const { return device->parties[number]; }
    size_t calls() const { return party().calls; }
    int64_t source() const { return device->packed.source; }
  };

  // A member with its calls unpacked.
  struct Present : Member {
    Collectives unpacked;
    std::vector<const Collectives::Call*> by_end;
    std::vector<Attendance> attendances;
  };

  // Three digits are too few for a large job's groups. But the full name has two spellings, a hash and an
  // address, so it is used only where every rank has the same sort.
  std::set<std::string> tags_without_full_names() const {
    std::map<std::string, std::set<int>> spellings;
    for (const Device& device : result_.devices_) {
      for (const Collectives::Sort& sort : device.packed.sorts())
        spellings[sort.group_tag].insert(
            sort.group.empty() ? 0 : 1 + int{std::ranges::all_of(sort.group, is_digit)});
    }
    std::set<std::string> tags;
    for (const auto& [tag, used] : spellings) {
      if (!tag.empty() && (used.size() > 1 || used.contains(0))) tags.insert(tag);
    }
    return tags;
  }

  std::map<GroupKey, std::vector<Member>> members_by_group() {
    const std::set<std::string> bare_tags = tags_without_full_names();
    std::map<GroupKey, std::vector<Member>> groups;
    for (Device& device : result_.devices_) {
      const Collectives unpacked = device.packed.unpack();
      for (const Collectives::Sort& sort : unpacked.sorts) {
        std::vector<Member>& members =
            groups[{origins_.at(device.packed.source)->run,
                    bare_tags.contains(sort.group_tag) ? sort.group_tag : sort.group, sort.group_ranks}];
        if (members.empty() || members.back().device != &device) {
          members.push_back({&device, static_cast<uint32_t>(device.parties.size())});
          device.parties.emplace_back();
        }
        device.party_of_sort.push_back(members.back().number);
        if (!sort.group_ranks.empty()) result_.ranks_by_group.try_emplace(sort.group, sort.group_ranks);
        result_.has_sizes |= sort.bytes >= 0;
      }
      for (const Collectives::Call& call : unpacked.calls) {
        ++device.parties[device.party_of_sort[call.sort]].calls;
        result_.has_sizes |= call.sent_bytes >= 0;
      }
      result_.calls += std::ssize(unpacked.calls);
    }
    return groups;
  }

  Present call_in(const Member& member) {
    Present present{member, member.device->packed.unpack()};
    present.by_end = std::move(calls_by_party(*member.device, present.unpacked)[member.number]);
    std::vector<std::pair<bool, uint32_t>> sorts;
    for (const Collectives::Sort& sort : present.unpacked.sorts) {
      const bool is_numbered = !is_point_to_point(sort.operation);
      const auto next = static_cast<uint32_t>(operations_.size());
      sorts.emplace_back(is_numbered,
                         operations_.try_emplace(is_numbered ? sort.operation : "", next).first->second);
    }
    for (const Collectives::Call* call : present.by_end) {
      const auto [is_numbered, operation] = sorts[call->sort];
      present.attendances.push_back({call->time, is_numbered ? call->sequence : -1, operation});
    }
    return present;
  }

  // Each round takes those that attend the busiest party's collectives. Where groups are not recorded, the
  // rest may have collectives among themselves.
  void match_group(const std::string& name, std::vector<Member> members) {
    for (const Member& member : members)
      member.party().group = static_cast<uint32_t>(result_.group_names.size());
    result_.group_names.push_back(name);
    std::erase_if(members, [](const Member& member) { return member.calls() == 0; });
    constexpr int kMostRounds = 8;
    for (int round = 0; !members.empty(); ++round) {
      const auto busiest =
          round < kMostRounds ? std::ranges::max_element(members, {}, &Member::calls) : members.end() - 1;
      const Present leader = call_in(*busiest);
      members.erase(busiest);
      lead(leader);
      if (round >= kMostRounds) continue;
      std::set<std::pair<int64_t, int32_t>> seats{seat_of(leader)};
      std::erase_if(members, [&](const Member& member) {
        return !seats.contains(seat_of(member)) && join(leader, call_in(member), !name.empty()) &&
               seats.insert(seat_of(member)).second;
      });
    }
  }

  // Two captures of one rank are never partners.
  std::pair<int64_t, int32_t> seat_of(const Member& member) const {
    return {origins_.at(member.source())->rank, member.device->packed.device};
  }

  int64_t stage_of(const Member& member) const {
    const auto known = stages_.find(member.source());
    return known == stages_.end() ? 0 : known->second;
  }

  void lead(const Present& leader) {
    Party& party = leader.party();
    party.first_meeting = result_.meetings_.size();
    party.first_collective = std::exchange(collectives_, collectives_ + std::ssize(leader.by_end));
    party.stretches = {{0, 0, static_cast<uint32_t>(party.calls)}};
    std::vector<bool> ends_together;
    for (const Collectives::Sort& sort : leader.unpacked.sorts)
      ends_together.push_back(is_barrier(sort.operation));
    for (const Collectives::Call* call : leader.by_end)
      attend(result_.meetings_.emplace_back(Meeting{.ends_together = ends_together[call->sort]}), *call, 0);
  }

  static void attend(Meeting& meeting, const Collectives::Call& call, int64_t clock_offset) {
    ++meeting.ranks;
    meeting.last_arrival = std::max(meeting.last_arrival, meeting.arrival_of(call, clock_offset));
  }

  bool join(const Present& leader, const Present& joiner, bool is_named) {
    auto pairing = pair_up(leader.attendances, joiner.attendances,
                           clocks_.offset(leader.source(), joiner.source()).value_or(0),
                           is_named || leader.calls() == joiner.calls());
    if (!pairing) return false;
    clocks_.tie(leader.source(), joiner.source(), pairing->clock_offset);
    Party& party = joiner.party();
    party.clock_offset = pairing->clock_offset;
    party.first_meeting = leader.party().first_meeting;
    party.first_collective = leader.party().first_collective;
    party.first_lone = collectives_;
    collectives_ += std::ssize(joiner.by_end) - std::ssize(pairing->pairs);

    const bool is_same_stage = stage_of(leader) == stage_of(joiner);
    std::ranges::sort(pairing->pairs, {}, &std::pair<size_t, size_t>::second);
    for (const auto& [leaders, own] : pairing->pairs) {
      Meeting& meeting = result_.meetings_[party.first_meeting + leaders];
      attend(meeting, *joiner.by_end[own], party.clock_offset);
      meeting.is_within_stage &= is_same_stage;
      const Stretch* last = party.stretches.empty() ? nullptr : &party.stretches.back();
      if (last == nullptr || last->own + last->length != own || last->leaders + last->length != leaders)
        party.stretches.push_back({static_cast<uint32_t>(own), static_cast<uint32_t>(leaders), 0});
      ++party.stretches.back().length;
    }
    return true;
  }

  void note_waits(const Device& device) {
    const Collectives unpacked = device.packed.unpack();
    const PartyCalls calls = calls_by_party(device, unpacked);
    for (size_t number = 0; number < calls.size(); ++number) {
      const Party& party = device.parties[number];
      for (const Stretch& stretch : party.stretches) {
        for (uint32_t at = 0; at < stretch.length; ++at) {
          Meeting& meeting = result_.meetings_[party.first_meeting + stretch.leaders + at];
          meeting.longest_wait = std::max(
              meeting.longest_wait, meeting.wait_of(*calls[number][stretch.own + at], party.clock_offset));
        }
      }
    }
  }

  Matching& result_;
  const std::map<int64_t, const Origin*>& origins_;
  const std::map<int64_t, int64_t>& stages_;
  std::map<std::string, uint32_t> operations_;
  ClockSets clocks_;
  int64_t collectives_ = 0;
};

Matching::Matching(std::vector<PackedCollectives> all, const std::map<int64_t, const Origin*>& origins,
                   const std::map<int64_t, int64_t>& stages) {
  for (PackedCollectives& packed : all) devices_.push_back({std::move(packed)});
  Matcher(*this, origins, stages).run();
}

void Matching::visit_device(const Device& device, const Visit& visit) const {
  const Collectives unpacked = device.packed.unpack();
  const PartyCalls by_party = calls_by_party(device, unpacked);
  std::vector<Call> all;
  all.reserve(unpacked.calls.size());
  for (size_t number = 0; number < by_party.size(); ++number) {
    const Party& party = device.parties[number];
    auto stretch = party.stretches.begin();
    int64_t lone = party.first_lone;
    for (uint32_t at = 0; at < by_party[number].size(); ++at) {
      const Collectives::Call& own = *by_party[number][at];
      Call& call = all.emplace_back(
          Call{device.packed.source, device.packed.device, &unpacked.sorts[own.sort], &own, party.group});
      if (stretch != party.stretches.end() && at == stretch->own + stretch->length) ++stretch;
      if (stretch == party.stretches.end() || at < stretch->own) {
        call.collective = lone++;
        continue;
      }
      const uint32_t leaders = stretch->leaders + at - stretch->own;
      const Meeting& meeting = meetings_[party.first_meeting + leaders];
      call.collective = party.first_collective + leaders;
      call.ranks = meeting.ranks;
      call.wait = meeting.wait_of(own, party.clock_offset);
      call.longest_wait = meeting.longest_wait;
      call.is_last = meeting.ranks > 1 && meeting.arrival_of(own, party.clock_offset) == meeting.last_arrival;
      call.is_within_stage = meeting.is_within_stage;
    }
  }
  if (!all.empty()) visit(all);
}

void Matching::for_each_device(const Visit& visit) const {
  for (const Device& device : devices_) visit_device(device, visit);
}

void Matching::with_device(int64_t source, int32_t device, const Visit& visit) const {
  for (const Device& one : devices_) {
    if (one.packed.source == source && one.packed.device == device) visit_device(one, visit);
  }
}

}  // namespace accelscope

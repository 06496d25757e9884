#pragma once

#include "analysis/report.h"
#include "query/timeline/totals.h"
#include "server/labels.h"
#include "server/sql_pool.h"

namespace accelscope::server {

// A loaded profile, with what is derived from it on first use. Any number of requests can share it.
class OpenProfile {
 public:
  OpenProfile(Profile profile, int threads, SqlLimits limits)
      : profile_(std::move(profile)),
        timeline_(profile_, threads),
        sql_(profile_, [this]() -> const Report& { return report(); }, limits) {}

  const Timeline& timeline() const { return timeline_; }
  SqlPool& sql() { return sql_; }
  LabelCache& labels() { return labels_; }

  // Makes what the first two pages need, while the browser starts and the user reads.
  void warm_up() const {
    report();
    timeline_.sources().front().index_all(1);
  }

  const Report& report() const {
    return report_.get([&] { return make_report(profile_, {}, timeline_.threads()); });
  }

  const std::vector<NameTotals>& totals() const {
    return totals_.get([&] { return totals_by_name(timeline_); });
  }

  const std::vector<NameTotals>& totals_by_short_name() const {
    return short_totals_.get([&] { return by_short_name(totals()); });
  }

 private:
  Profile profile_;
  Timeline timeline_;
  Lazy<Report> report_;
  Lazy<std::vector<NameTotals>> totals_;
  Lazy<std::vector<NameTotals>> short_totals_;
  LabelCache labels_;
  SqlPool sql_;
};

}  // namespace accelscope::server

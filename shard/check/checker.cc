#include "shard/check/checker.h"

#include "shard/check/check_report.h"
#include "shard/check/document_check.h"
#include "shard/check/id_check.h"
#include "shard/check/segment_check.h"

namespace fieldstone::shard {

absl::StatusOr<fieldstone::v1::CheckCollectionResponse> CheckSnapshot(const Snapshot& snapshot,
                                                                      const std::stop_token& stop) {
  CheckReport report;
  IdCheck ids(*snapshot.documents(), report, stop);
  DocumentCheck documents(snapshot.schema(), *snapshot.documents(), ids, report, stop);
  for (const LiveSegment& live : snapshot.segments()) {
    if (stop.stop_requested()) break;
    documents.CompareWith(CheckedSegment(snapshot.schema(), live, report, stop));
  }
  documents.Finish();
  ids.Finish();
  if (stop.stop_requested()) return absl::CancelledError("the check has stopped");

  fieldstone::v1::CheckCollectionResponse response;
  for (const std::string& problem : report.problems()) response.add_problems(problem);
  response.set_documents(static_cast<double>(documents.compared_count()));
  response.set_rebuild_would_mend(report.has_only_segment_problems());
  return response;
}

}  // namespace fieldstone::shard

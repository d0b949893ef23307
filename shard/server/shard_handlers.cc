#include "shard/server/shard_handlers.h"

#include "common/base/status_macros.h"

namespace fieldstone::shard {

absl::StatusOr<v1::DescribeResponse> HandleRequest(const v1::DescribeRequest& /*request*/,
                                                   const HandlerContext& context) {
  return context.host.Describe();
}

absl::StatusOr<v1::ExchangeMarksResponse> HandleRequest(const v1::ExchangeMarksRequest& request,
                                                        const HandlerContext& context) {
  return context.host.shard().ExchangeMarks(request);
}

absl::StatusOr<v1::StoreCatalogResponse> HandleRequest(const v1::StoreCatalogRequest& request,
                                                       const HandlerContext& context) {
  RETURN_IF_ERROR(context.host.StoreCatalog(request));
  return v1::StoreCatalogResponse();
}

absl::StatusOr<v1::WriteResponse> HandleRequest(const v1::WriteRequest& request,
                                                const HandlerContext& context) {
  return context.host.Write(request);
}

absl::StatusOr<v1::DeleteWhereResponse> HandleRequest(const v1::DeleteWhereRequest& request,
                                                      const HandlerContext& context) {
  return context.host.DeleteWhere(request);
}

absl::StatusOr<v1::GetResponse> HandleRequest(const v1::GetRequest& request,
                                              const HandlerContext& context) {
  RETURN_IF_ERROR(context.host.CatchUp());
  return context.host.shard().Get(request);
}

absl::StatusOr<v1::ReadChangesResponse> HandleRequest(const v1::ReadChangesRequest& request,
                                                      const HandlerContext& context) {
  return context.host.ReadChanges(request);
}

absl::StatusOr<v1::CheckResponse> HandleRequest(const v1::CheckRequest& request,
                                                const HandlerContext& context) {
  return context.host.shard().Check(request);
}

absl::StatusOr<v1::CompactResponse> HandleRequest(const v1::CompactRequest& request,
                                                  const HandlerContext& context) {
  RETURN_IF_ERROR(context.host.shard().Compact(request));
  return v1::CompactResponse();
}

absl::StatusOr<v1::GetShardStatsResponse> HandleRequest(const v1::GetShardStatsRequest& /*request*/,
                                                        const HandlerContext& context) {
  return context.host.GetShardStats();
}

absl::StatusOr<v1::CountTermsResponse> HandleRequest(const v1::CountTermsRequest& request,
                                                     const HandlerContext& context) {
  return context.host.shard().CountTerms(request, context.is_cancelled);
}

absl::StatusOr<v1::AcquireLeadershipResponse> HandleRequest(
    const v1::AcquireLeadershipRequest& /*request*/, const HandlerContext& context) {
  return context.host.AcquireLeadership();
}

absl::Status HandleDump(const v1::DumpRequest& request, ShardHost& host,
                        const std::function<absl::Status(v1::DumpResponse&)>& send) {
  RETURN_IF_ERROR(host.CatchUp());
  return host.shard().Dump(request, send);
}

}  // namespace fieldstone::shard

#include "common/rpc/auth/auth_interceptor.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/error_reason.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "common/rpc/auth/location_redaction.h"

namespace fieldstone::auth {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using FieldPath = std::span<const FieldDescriptor* const>;

// An entry of rpc::Permission::collections, resolved to field descriptors.
struct CollectionField {
  // The fields from the request to a string. Empty if the entry is invalid.
  std::vector<const FieldDescriptor*> path;
  bool optional = false;
};

CollectionField ResolveCollectionField(const google::protobuf::Descriptor* type,
                                       absl::string_view text) {
  CollectionField found{.optional = absl::ConsumeSuffix(&text, "?")};
  for (const absl::string_view name : absl::StrSplit(text, '.')) {
    const FieldDescriptor* const field =
        type == nullptr ? nullptr : type->FindFieldByName(std::string(name));
    if (field == nullptr) return {};
    found.path.push_back(field);
    type = field->message_type();
  }
  return found.path.back()->type() == FieldDescriptor::TYPE_STRING ? found : CollectionField{};
}

absl::Status MakeDeniedError(const Key& key, const std::string& problem) {
  return absl::PermissionDeniedError(absl::StrCat("the key '", key.name(), "' ", problem));
}

absl::Status CheckCollectionName(const Key& key, const std::string& name, bool optional) {
  if (name.empty()) return optional ? absl::OkStatus() : CheckCollectionName(key, "default", false);
  if (key.AllowsCollection(name)) return absl::OkStatus();
  return MakeDeniedError(key, "is not for the collection " + QuoteExcerpt(name));
}

absl::Status CheckCollectionNames(const Key& key, const Message& message, FieldPath path,
                                  bool optional) {
  const auto& fields = *message.GetReflection();
  const FieldDescriptor* const field = path.front();
  const FieldPath rest = path.subspan(1);
  if (!field->is_repeated()) {
    return rest.empty()
               ? CheckCollectionName(key, fields.GetString(message, field), optional)
               : CheckCollectionNames(key, fields.GetMessage(message, field), rest, optional);
  }
  for (int i = 0; i < fields.FieldSize(message, field); ++i) {
    RETURN_IF_ERROR(
        rest.empty()
            ? CheckCollectionName(key, fields.GetRepeatedString(message, field, i), optional)
            : CheckCollectionNames(key, fields.GetRepeatedMessage(message, field, i), rest,
                                   optional));
  }
  return absl::OkStatus();
}

class AuthInterceptor final : public rpc::Interceptor {
 public:
  explicit AuthInterceptor(std::shared_ptr<const KeyRing> keys) : keys_(std::move(keys)) {}

  Stage stage() const override { return Stage::kAuthorize; }

  // May run again: a rebuilding shard reuses this interceptor for its next server.
  void Prepare(std::span<const rpc::Method* const> methods) override {
    collection_fields_.assign(methods.size(), {});
    for (const rpc::Method* method : methods) {
      for (const std::string& text : method->permission.collections) {
        collection_fields_[method->index].push_back(
            ResolveCollectionField(method->descriptor->input_type(), text));
      }
    }
  }

  absl::Status Admit(rpc::Call& call) override {
    RETURN_IF_ERROR(CheckStreamMessage(call));
    const Key& key = *call.key;
    if (key.grant().rate == 0 || call.request == nullptr ||
        key.TryAcquire(GetRequestCost(call), Clock::now())) {
      return absl::OkStatus();
    }
    return MakeErrorWithReason(
        ErrorReason::kRateLimited,
        absl::StrCat("the key '", key.name(), "' may make ", key.grant().rate,
                     " requests a second: retry with backoff"));
  }

  absl::Status CheckStreamMessage(rpc::Call& call) override {
    ASSIGN_OR_RETURN(call.key, keys_->Identify(call.GetMetadata("authorization")));
    const Key& key = *call.key;
    const rpc::Method& method = *call.method;
    if (key.grant().scope < method.permission.scope) {
      return MakeDeniedError(
          key, absl::StrCat("has the scope ", GetScopeName(key.grant().scope), ", and ",
                            method.name, " needs ", GetScopeName(method.permission.scope)));
    }
    return key.is_limited() ? CheckCollections(call) : absl::OkStatus();
  }

  void Redact(const rpc::Call& call, absl::Status& status) override {
    if (!call.key->is_limited()) return;
    status = RedactLocations(status);
    if (call.response != nullptr) RedactLocations(*call.response);
  }

 private:
  absl::Status CheckCollections(const rpc::Call& call) const {
    const rpc::Method& method = *call.method;
    const std::vector<CollectionField>& names = collection_fields_[method.index];
    if (names.empty() && !method.permission.filters_by_key) {
      return MakeDeniedError(
          *call.key, "is limited to some collections, and " + method.name + " concerns them all");
    }
    if (call.request == nullptr) return absl::OkStatus();
    for (const CollectionField& name : names) {
      if (name.path.empty())
        return absl::InternalError(
            method.name + " has a Permission whose path is not a string field of its request");
      RETURN_IF_ERROR(CheckCollectionNames(*call.key, *call.request, name.path, name.optional));
    }
    return absl::OkStatus();
  }

  // A batch request, such as MultiSearch, costs one unit for each item.
  int GetRequestCost(const rpc::Call& call) const {
    const std::vector<CollectionField>& names = collection_fields_[call.method->index];
    if (names.empty() || names[0].path.empty() || !names[0].path[0]->is_repeated()) return 1;
    // Longer batches are rejected as invalid, and must not block the key for hours.
    constexpr int kMaxCost = 100;
    return std::clamp(call.request->GetReflection()->FieldSize(*call.request, names[0].path[0]), 1,
                      kMaxCost);
  }

  const std::shared_ptr<const KeyRing> keys_;
  // By rpc::Method::index.
  std::vector<std::vector<CollectionField>> collection_fields_;
};

}  // namespace

std::shared_ptr<rpc::Interceptor> MakeAuthInterceptor(std::shared_ptr<const KeyRing> keys) {
  return std::make_shared<AuthInterceptor>(std::move(keys));
}

}  // namespace fieldstone::auth

#include "indexer/loader/anchor_text.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status_macros.h"
#include "indexer/formats/page_file.h"
#include "indexer/formats/string_util.h"
#include "indexer/formats/url.h"

namespace fieldstone::indexer {
namespace {

// A sort entry is the digest of a canonical URL, a kind, and a payload. So the links to a URL sort
// together, by their text, and are followed by the pages that have that URL.
constexpr size_t kDigestBytes = 16;
constexpr char kLinkEntry = 'L';  // The payload is the link's text.
constexpr char kPageEntry = 'P';  // The payload is the stored anchor's digest and the id.

// Builds the anchor of one URL from link texts in sorted order.
class AnchorAccumulator {
 public:
  void Add(std::string text) {
    repeat_count_ = !texts_.empty() && texts_.back() == text ? repeat_count_ + 1 : 1;
    if (repeat_count_ > kMaxAnchorRepeats || byte_count_ + text.size() > kMaxAnchorBytes) return;
    byte_count_ += text.size();
    texts_.push_back(std::move(text));
  }

  std::string ToJson() const { return ToJsonStringArray(texts_); }

 private:
  std::vector<std::string> texts_;
  int repeat_count_ = 0;
  size_t byte_count_ = 0;
};

}  // namespace

absl::Status AnchorBuilder::AddPage(const StoredDocument& page) {
  const std::string* stored_links = page.content.Find(kLinksKey);
  if (stored_links == nullptr || !Origin::ReadFrom(page.content)) return absl::OkStatus();
  const std::string* anchor = page.content.Find(kAnchorKey);
  const std::string anchor_json =
      ToJsonStringArray(ParseJsonScalars(anchor != nullptr ? *anchor : "[]"));
  RETURN_IF_ERROR(sorter_.Add(ComputeHexDigest(CanonicalizeUrl(page.content.GetText(kUrlKey))) +
                              kPageEntry + ComputeHexDigest(anchor_json) + page.id));
  const JsonObject links = JsonObject::Parse(*stored_links).value_or(JsonObject());
  for (const auto& [canonical_url, texts] : links.members()) {
    const std::string entry_prefix = ComputeHexDigest(canonical_url) + kLinkEntry;
    for (const std::string& text : ParseJsonScalars(texts)) {
      RETURN_IF_ERROR(sorter_.Add(entry_prefix + text));
    }
  }
  return absl::OkStatus();
}

absl::Status AnchorBuilder::VisitPatches(PatchVisitor visit) {
  std::string url_digest;
  AnchorAccumulator anchor;
  return sorter_.VisitSorted([&](const std::string& entry) {
    if (url_digest.empty() || !entry.starts_with(url_digest)) {
      url_digest = entry.substr(0, kDigestBytes);
      anchor = {};
    }
    std::string payload = entry.substr(kDigestBytes + 1);
    if (entry[kDigestBytes] == kLinkEntry) {
      anchor.Add(std::move(payload));
      return absl::OkStatus();
    }
    const std::string json = anchor.ToJson();
    if (payload.starts_with(ComputeHexDigest(json))) return absl::OkStatus();
    JsonObject patch;
    patch.Add(kAnchorKey, json);
    return visit(payload.substr(kDigestBytes), patch.ToJson());
  });
}

absl::Status UpdateAnchors(const Destination& destination, BatchWriter& writer,
                           size_t memory_bytes) {
  std::optional<AnchorBuilder> builder;
  RETURN_IF_ERROR(destination.ScanDocuments(
      {kOriginKey, kUrlKey, kAnchorKey, kLinksKey}, [&] { builder.emplace(memory_bytes); },
      [&](const StoredDocument& page) { return builder->AddPage(page); }));
  return builder->VisitPatches([&](const std::string& id, const std::string& patch) {
    return writer.Add(
        id, {.action = Action::kUpdate, .id = id, .json = patch, .ignore_failed_condition = true});
  });
}

}  // namespace fieldstone::indexer

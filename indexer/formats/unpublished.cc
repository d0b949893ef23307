#include "indexer/formats/unpublished.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "common/base/sortable_number.h"
#include "common/schema/attribute.h"
#include "indexer/formats/file_format.h"
#include "indexer/formats/origin.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

constexpr std::string_view kDraft = "draft";
constexpr std::string_view kNoindex = "noindex";
constexpr std::string_view kRedirect = "redirect";

struct FrontMatterMarker {
  std::string_view key;
  std::string_view value;
  std::string_view reason;
};

constexpr FrontMatterMarker kFrontMatterMarkers[] = {
    {"draft", "true", kDraft},               // Hugo, Zola, Docusaurus, Astro
    {"published", "false", kDraft},          // Jekyll, Hexo
    {"publish", "false", kDraft},            // Obsidian, Quartz
    {"status", "hidden", kNoindex},          // Pelican
    {"noindex", "true", kNoindex},           // Mintlify, and many themes
    {"unlisted", "true", kNoindex},          // Docusaurus
    {"headless", "true", kNoindex},          // Hugo
    {"build.render", "never", kNoindex},     // Hugo
    {"build.render", "link", kNoindex},      // Hugo
    {"_build.render", "never", kNoindex},    // Hugo
    {"_build.render", "link", kNoindex},     // Hugo
    {"_build.render", "false", kNoindex},    // Hugo
    {"permalink", "false", kNoindex},        // Eleventy
    {"search", "false", kNoindex},           // VitePress
    {"search.exclude", "true", kNoindex},    // Material for MkDocs
    {"search_exclude", "true", kNoindex},    // Just the Docs
    {"exclude_search", "true", kNoindex},    // Docsy
    {"searchhidden", "true", kNoindex},      // PaperMod
    {"robotsnoindex", "true", kNoindex},     // PaperMod
    {"pagefind", "false", kNoindex},         // Starlight
    {"in_search_index", "false", kNoindex},  // Zola
};

// The value at `key` in lower case, with YAML 1.1's booleans as "true" and "false".
std::string ReadMarkerValue(const JsonObject& front_matter, std::string_view key) {
  const std::optional<std::string> json = front_matter.FindNested(key);
  const std::vector<std::string> texts =
      json ? ParseJsonScalars(*json) : std::vector<std::string>();
  if (texts.size() != 1) return "";
  std::string value = ToLowerAscii(TrimWhitespace(texts[0]));
  if (value == "yes" || value == "on") return "true";
  if (value == "no" || value == "off") return "false";
  return value;
}

// Pelican and WordPress do not publish a post with this status. On a page without a date, such as a
// specification or a page of MkDocs, the status is a label that the site shows.
bool IsDraftPost(const JsonObject& front_matter) {
  return ReadMarkerValue(front_matter, "status") == "draft" && front_matter.Find("date") != nullptr;
}

// Hugo publishes a page from its publishDate until its expiryDate.
bool IsOutsidePublicationPeriod(const JsonObject& front_matter) {
  const auto read_time = [&](std::string_view key) -> std::optional<double> {
    const std::string text = front_matter.GetText(key);
    if (text.empty()) return std::nullopt;
    const auto time = Attribute{.type = AttributeType::kTime}.ToSortable(text);
    return time.ok() ? std::optional(DecodeDouble(*time)) : std::nullopt;
  };
  const double now = absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch());
  return read_time("publishDate").value_or(now) > now ||
         read_time("expiryDate").value_or(now) < now;
}

// VitePress and Starlight list the elements of the page's <head> under the key "head".
bool HasNoindexInHead(const JsonObject& front_matter) {
  const std::string* const head = front_matter.Find("head");
  return head != nullptr && absl::StrContains(*head, R"("name":"robots")") &&
         absl::StrContains(*head, "noindex");
}

// `directives` is a list such as "noindex, nofollow". "none" implies "noindex", unless it is a
// parameter as in "max-image-preview: none".
bool HasNoindexDirective(const std::string& directives) {
  for (const absl::string_view directive :
       absl::StrSplit(ToLowerAscii(directives), absl::ByAnyChar(",;"))) {
    for (const absl::string_view word : absl::StrSplit(directive, absl::ByAnyChar(" \t\n:"))) {
      if (word == "noindex" || (word == "none" && !absl::StrContains(directive, ':'))) return true;
    }
  }
  return false;
}

// A page with content may also refresh: to reload, to end a session, or if scripts are disabled.
bool IsRedirectStub(const HtmlText& html) {
  constexpr double kMaxDelaySeconds = 30;
  constexpr size_t kMaxStubBodyBytes = 400;
  constexpr char kSeparators[] = ";, \t\n";
  const std::string refresh = TrimWhitespace(html.refresh);
  const size_t separator = refresh.find_first_of(kSeparators);
  double delay_seconds = 0;
  if (refresh.find_first_not_of(kSeparators, separator) == std::string::npos ||
      !absl::SimpleAtod(refresh.substr(0, separator), &delay_seconds)) {
    return false;
  }
  if (delay_seconds == 0 && !html.refresh_in_noscript) return true;
  return delay_seconds <= kMaxDelaySeconds && html.body.size() <= kMaxStubBodyBytes;
}

}  // namespace

std::optional<std::string_view> FindUnpublishedReason(std::string_view path,
                                                      const JsonObject& front_matter,
                                                      const HtmlText& html) {
  if (absl::StrContains("/" + std::string(path), "/_drafts/")) return kDraft;  // Jekyll, Hexo
  for (const auto& [key, value, reason] : kFrontMatterMarkers) {
    if (ReadMarkerValue(front_matter, key) == value) return reason;
  }
  if (IsDraftPost(front_matter) || IsOutsidePublicationPeriod(front_matter)) return kDraft;
  if (HasNoindexInHead(front_matter)) return kNoindex;
  if (!front_matter.GetText("redirect_to").empty() || IsRedirectStub(html)) return kRedirect;
  std::vector<std::string> directives =
      ParseJsonScalars(front_matter.FindNested("robots").value_or("[]"));
  directives.push_back(html.robots);
  if (std::ranges::any_of(directives, HasNoindexDirective)) return kNoindex;
  return std::nullopt;
}

bool IsUnpublishedPage(const JsonObject& document) {
  const std::optional<Origin> origin = Origin::ReadFrom(document);
  if (!origin) return false;
  return document.Find(kUnpublishedKey) != nullptr ||
         (IsPage(GetFormatFromName(origin->file)) &&
          FindUnpublishedReason(origin->file, document, {}));
}

}  // namespace fieldstone::indexer

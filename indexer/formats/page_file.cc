#include "indexer/formats/page_file.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/excerpt.h"
#include "common/base/status_macros.h"
#include "indexer/formats/front_matter.h"
#include "indexer/formats/html_text.h"
#include "indexer/formats/markdown.h"
#include "indexer/formats/reserved_key.h"
#include "indexer/formats/string_util.h"
#include "indexer/formats/text_file.h"
#include "indexer/formats/transcoder.h"
#include "indexer/formats/unpublished.h"
#include "indexer/formats/url.h"

namespace fieldstone::indexer {
namespace {

absl::StatusOr<std::string> ReadPageBytes(TextFile& file) {
  std::string bytes;
  for (bool has_more = true; has_more;) {
    ASSIGN_OR_RETURN(has_more, file.Append(bytes, kNoDeadline));
    if (bytes.size() > kMaxPageBytes) {
      return file.MakeError(absl::StrCat("is larger than the limit of ", kMaxPageBytes >> 20,
                                         " MiB for a page: split it into several"));
    }
  }
  return bytes;
}

// Converts `bytes` to UTF-8. Valid UTF-8 overrides a declared encoding: other encodings are almost
// never valid UTF-8, and a re-saved page often keeps a stale declaration. The ISO 2022 family is
// the exception, and is recognized by its escape characters.
absl::StatusOr<std::string> DecodePage(std::string bytes, FileFormat format, std::string encoding) {
  const bool is_utf8 = IsUtf8(bytes);
  if (is_utf8 && bytes.find('\x1b') == std::string::npos) return bytes;
  const std::string declared = format == FileFormat::kHtml ? FindDeclaredEncoding(bytes) : "";
  if (is_utf8 && !absl::StrContains(declared, "2022")) return bytes;
  if (!declared.empty() && !absl::StartsWith(declared, "utf")) encoding = declared;
  if (encoding.empty()) {
    return absl::InvalidArgumentError(
        "is not UTF-8, and declares no other encoding: name it, as in --encoding windows-1252");
  }
  std::string text;
  if (Transcoder(encoding).Append(bytes, /*last=*/true, text)) {
    // A page that names its own encoding is read as a browser shows it.
    if (encoding == declared) absl::StrReplaceAll({{Transcoder::kUndecodable, "\uFFFD"}}, &text);
    if (IsUtf8(text)) return text;
  }
  return absl::InvalidArgumentError(absl::StrCat("cannot be decoded as \"", encoding, "\""));
}

// MDX has JavaScript's imports and exports at the start of lines.
std::string StripMdxModuleLines(std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  std::erase_if(lines, [](const std::string& line) {
    return (line.starts_with("import ") && line.find_first_of("'\"") != std::string::npos) ||
           line.starts_with("export const ");
  });
  return absl::StrJoin(lines, "\n");
}

// A <title> often adds the site's name to the page's, as in "Limits | Manual".
std::string ChooseTitle(const HtmlText& html, const InputFile& input) {
  const std::string& heading = html.main_heading;
  if (html.title.empty() || input.format == FileFormat::kMarkdown) {
    if (!heading.empty()) return heading;
    const std::string& path = input.origin.file;
    return std::string(StripFormatExtension(std::string_view(path).substr(path.rfind('/') + 1)));
  }
  for (const char* separator : {" | ", " - ", " – ", " — ", " · ", " :: ", " » "}) {
    if (!heading.empty() && html.title.starts_with(heading + separator)) return heading;
  }
  return html.title;
}

// Returns the tags of all `keys`, once each. A key that lists them in one string gets an array.
std::vector<std::string> CollectTags(JsonObject& page, std::initializer_list<const char*> keys) {
  std::vector<std::string> tags;
  std::set<std::string> seen;
  for (const char* key : keys) {
    const std::string* value = page.Find(key);
    if (value == nullptr) continue;
    std::vector<std::string> key_tags = ParseJsonScalars(*value);
    if (value->starts_with('"')) {
      key_tags = absl::StrSplit(page.GetText(key), ',', absl::SkipWhitespace());
      for (std::string& tag : key_tags) tag = TrimWhitespace(tag);
      page.Take(key);
      page.Add(key, ToJsonStringArray(key_tags));
    }
    for (std::string& tag : key_tags) {
      if (seen.insert(tag).second) tags.push_back(std::move(tag));
    }
  }
  return tags;
}

// Removes `key` if it holds plain text, and returns that.
std::string TakeText(JsonObject& page, const char* key) {
  const std::string* value = page.Find(key);
  if (value == nullptr || value->starts_with('{') || value->starts_with('[')) return "";
  std::string text = TrimWhitespace(page.GetText(key));
  page.Take(key);
  return text;
}

// Adds the standard fields to `page`, which holds the front matter. Each is prepended, so they are
// added in reverse order.
void AddFields(HtmlText& html, const InputFile& input, JsonObject& page) {
  std::string title = TakeText(page, "title");
  if (title.empty()) title = ChooseTitle(html, input);
  if (const auto duplicate = std::ranges::find(html.headings, title);
      duplicate != html.headings.end()) {
    html.headings.erase(duplicate);
  }

  if (!html.keywords.empty() && page.Find("tags") == nullptr) {
    page.Add("tags", ToJsonString(html.keywords));
  }
  std::vector<std::string> summary = CollectTags(page, {"tags", "keywords", "categories"});
  const bool has_tags = !summary.empty();
  std::string summary_text = TakeText(page, "summary");
  for (const std::string& other :
       {TrimWhitespace(page.GetText("description")), html.description, html.first_paragraph}) {
    if (summary_text.empty()) summary_text = other;
  }
  if (!summary_text.empty()) summary.insert(summary.begin(), summary_text);

  SetReservedKey(page, "body", ToJsonString(html.body));
  SetReservedKey(page, "headings", ToJsonStringArray(html.headings));
  SetReservedKey(page, "summary",
                 has_tags ? ToJsonStringArray(summary) : ToJsonString(summary_text));
  SetReservedKey(page, "title", ToJsonString(title));
}

void AddWebKeys(const HtmlText& html, const std::string& url, JsonObject& page) {
  constexpr size_t kMaxLinkTextBytes = 256;
  constexpr size_t kMaxUrlBytes = 2048;
  const std::string canonical_url = CanonicalizeUrl(url);
  const std::string base = ResolveUrl(url, TruncateUtf8(html.base_url, kMaxUrlBytes)).value_or(url);
  std::map<std::string, std::set<std::string>> texts;
  for (const Link& link : html.links) {
    const std::optional<std::string> target = ResolveUrl(base, link.target);
    if (!target || link.target.starts_with('#') || target->size() > kMaxUrlBytes) continue;
    const std::string canonical_target = CanonicalizeUrl(*target);
    // A link with a host cannot be matched if the page's own URL has none.
    if (canonical_target == canonical_url ||
        (canonical_target.starts_with("//") && !canonical_url.starts_with("//"))) {
      continue;
    }
    texts[canonical_target].emplace(TruncateUtf8(link.text, kMaxLinkTextBytes));
  }
  JsonObject links;
  for (const auto& [canonical_target, link_texts] : texts) {
    links.Add(canonical_target,
              ToJsonStringArray(std::vector(link_texts.begin(), link_texts.end())));
  }
  SetReservedKey(page, kAnchorKey, "null");
  page.Take(kAnchorKey);
  SetReservedKey(page, kUrlKey, ToJsonString(url));
  page.Take(kLinksKey);
  page.Add(kLinksKey, links.ToJson());
}

absl::StatusOr<JsonObject> ConvertPageToDocument(std::string bytes, const InputFile& input,
                                                 const ReadOptions& options) {
  if (bytes.find('\0') != std::string::npos) {
    constexpr size_t kBinaryNulRatio = 100;
    if (std::ranges::count(bytes, '\0') * kBinaryNulRatio > bytes.size() + kBinaryNulRatio) {
      return absl::InvalidArgumentError("is binary, not a page");
    }
    std::ranges::replace(bytes, '\0', ' ');
  }
  ASSIGN_OR_RETURN(std::string text, DecodePage(std::move(bytes), input.format, options.encoding));
  if (text.find('\r') != std::string::npos) {
    absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  }
  std::string_view content = text;
  ASSIGN_OR_RETURN(JsonObject page, TakeFrontMatter(content));
  if (input.format == FileFormat::kMarkdown) {
    const bool is_mdx = absl::StartsWithIgnoreCase(
        input.path.substr(StripFormatExtension(input.path).size()), ".mdx");
    ASSIGN_OR_RETURN(text, is_mdx && content.size() <= kMaxMarkdownBytes
                               ? ConvertMarkdownToHtml(StripMdxModuleLines(content))
                               : ConvertMarkdownToHtml(content));
    content = text;
  }
  ASSIGN_OR_RETURN(HtmlText html, ExtractHtmlText(content));

  page.Take(kUnpublishedKey);
  if (const auto reason = FindUnpublishedReason(input.origin.file, page, html)) {
    page.Add(kUnpublishedKey, ToJsonString(*reason));
  }
  const std::string id = GetPageId(input.origin);
  if (options.web) {
    AddWebKeys(html, JoinUrl(options.base_url, options.base_url.empty() ? id : input.origin.file),
               page);
  }
  AddFields(html, input, page);
  SetReservedKey(page, "id", ToJsonString(id));
  input.origin.WriteTo(page);
  return page;
}

}  // namespace

absl::StatusOr<JsonObject> ReadPage(const InputFile& input, const ReadOptions& options) {
  ASSIGN_OR_RETURN(TextFile file, TextFile::Open(input.path));
  ASSIGN_OR_RETURN(std::string bytes, ReadPageBytes(file));
  absl::StatusOr<JsonObject> page = ConvertPageToDocument(std::move(bytes), input, options);
  if (!page.ok()) return file.MakeError(std::string(page.status().message()));
  return page;
}

}  // namespace fieldstone::indexer

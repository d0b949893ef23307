#include "indexer/formats/url.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "indexer/formats/file_format.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

struct UrlParts {
  std::string scheme;
  std::string host;  // Includes the leading "//".
  std::string path;
};

UrlParts SplitUrl(std::string_view text) {
  UrlParts url;
  text = text.substr(0, text.find_first_of("?#"));
  if (const size_t colon = text.find(':'); colon < text.find('/')) {
    url.scheme = ToLowerAscii(text.substr(0, colon));
    text.remove_prefix(colon + 1);
  }
  if (text.starts_with("//")) {
    url.host = ToLowerAscii(text.substr(0, text.find('/', 2)));
    text.remove_prefix(url.host.size());
  }
  url.path = text;
  return url;
}

std::string PercentDecode(const std::string& text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = text[i];
    if (byte == '%' && absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2])) {
      std::from_chars(&text[i + 1], &text[i + 3], byte, 16);
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return IsUtf8(decoded) ? decoded : text;
}

}  // namespace

std::string JoinUrl(std::string_view base_url, std::string_view path) {
  std::string url(base_url);
  if (!url.empty() && !url.ends_with('/')) url += '/';
  // Other characters are not escaped, so that the words of the URL can be searched.
  return url + absl::StrReplaceAll(
                   std::string(path),
                   {{"%", "%25"}, {" ", "%20"}, {"#", "%23"}, {"?", "%3F"}, {":", "%3A"}});
}

std::optional<std::string> ResolveUrl(std::string_view page_url, std::string_view link) {
  const UrlParts page = SplitUrl(page_url);
  const UrlParts target = SplitUrl(TrimWhitespace(link));
  if (!target.scheme.empty() && target.scheme != "http" && target.scheme != "https") {
    return std::nullopt;
  }
  if (!target.host.empty()) return target.host + target.path;
  if (target.path.empty()) return page.host + page.path;
  if (target.path.starts_with('/')) return page.host + target.path;
  const std::string directory = page.path.substr(0, page.path.rfind('/') + 1);
  return page.host + (directory.starts_with('/') ? "" : "/") + directory + target.path;
}

std::string CanonicalizeUrl(std::string_view url) {
  const UrlParts parts = SplitUrl(url);
  std::vector<std::string> segments;
  for (const absl::string_view segment :
       absl::StrSplit(ToLowerAscii(PercentDecode(parts.path)), '/', absl::SkipEmpty())) {
    if (segment == ".." && !segments.empty() && segments.back() != "..") {
      segments.pop_back();
    } else if (segment != ".") {
      segments.emplace_back(segment);
    }
  }
  if (!segments.empty() && IsPage(GetFormatFromName(segments.back()))) {
    segments.back().resize(StripFormatExtension(segments.back()).size());
  }
  constexpr std::string_view kDirectoryIndexNames[] = {"index", "_index", "readme"};
  if (!segments.empty() && std::ranges::count(kDirectoryIndexNames, segments.back()) > 0) {
    segments.pop_back();
  }
  return parts.host + "/" + absl::StrJoin(segments, "/");
}

}  // namespace fieldstone::indexer

#pragma once

#include <optional>
#include <string>
#include <string_view>

// URL resolution, and the canonical form in which links are matched with pages.
namespace fieldstone::indexer {

// Returns the URL of the page at `path` under `base_url`.
std::string JoinUrl(std::string_view base_url, std::string_view path);

// Resolves `link` against `page_url`, which may be only a path. Returns nullopt for a scheme other
// than http and https.
std::optional<std::string> ResolveUrl(std::string_view page_url, std::string_view link);

// Returns `url` in lower case, without its scheme, query, fragment, page extension such as ".html"
// or ".md", and last segment "index" or "README". So "a/b.md", "a/b/" and "a/b/index.html#top" all
// become "/a/b", or "//host/a/b" with a host.
std::string CanonicalizeUrl(std::string_view url);

}  // namespace fieldstone::indexer

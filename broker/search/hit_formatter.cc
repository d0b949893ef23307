#include "broker/search/hit_formatter.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "broker/documents/document_conversion.h"
#include "common/base/json_object.h"
#include "common/base/status_macros.h"
#include "common/query/highlighter.h"
#include "common/query/query_parser.h"
#include "common/schema/document.h"
#include "common/text/completion_ranges.h"
#include "common/text/word_locator.h"

namespace fieldstone::broker {
namespace {

constexpr int kMaxKeys = 256;
constexpr int kMaxSnippetRequests = 16;
constexpr int kMaxSnippetLength = 10'000;

// Adds the requested snippets to each hit of one response, and bounds their total size.
class SnippetGenerator {
 public:
  SnippetGenerator(const v1::SearchRequest& request, const Schema& schema,
                   const CompiledQuery& query, std::span<const double> idf, WorkMeter& meter)
      : request_(request),
        schema_(schema),
        query_(query),
        idf_(idf),
        meter_(meter),
        parser_(schema) {
    for (const TermUnion& term_union : query.unions) {
      for (const int member : term_union.members)
        variants_.emplace(query.terms[member], term_union.term);
    }
  }

  absl::Status AddSnippets(v1::Hit& hit) {
    ASSIGN_OR_RETURN(const ParsedDocument* const document, parser_.Parse(hit.document().json()));
    for (const v1::SnippetRequest& snippet_request : request_.snippets()) {
      ASSIGN_OR_RETURN(const int field, ResolveTextField(schema_, snippet_request.field()));
      SnippetOptions options{.count = std::max(snippet_request.count(), 1)};
      if (snippet_request.whole() || snippet_request.length() != 0)
        options.max_length = snippet_request.whole() ? 0 : snippet_request.length();
      const std::vector<std::string_view>& values = document->fields[field];
      for (const Snippet& snippet : GetHighlighter(values).MakeSnippets(field, values, options)) {
        if (!meter_.Charge(snippet.text.size())) break;
        constexpr size_t kBytesPerHighlight = 64;
        response_bytes_ += snippet.text.size() * (snippet_request.html() ? 2 : 1) +
                           snippet.highlights.size() * kBytesPerHighlight;
        if (response_bytes_ > kMaxRequestBytes) {
          return absl::ResourceExhaustedError(
              absl::StrCat("the snippets come to more than ", kMaxRequestBytes >> 20,
                           " MiB: ask for shorter ones, or fewer hits"));
        }
        v1::Snippet& proto = *hit.add_snippets();
        proto.set_field(schema_.fields()[field]);
        ConvertSnippet(snippet, proto);
        if (snippet_request.html()) proto.set_html(snippet.ToHtml());
      }
      RETURN_IF_ERROR(meter_.status());
    }
    return absl::OkStatus();
  }

 private:
  static void ConvertSnippet(const Snippet& snippet, v1::Snippet& proto) {
    const auto set_range = [](uint32_t begin, uint32_t end, v1::TextRange& range) {
      range.set_begin(static_cast<int>(begin));
      range.set_end(static_cast<int>(end));
    };
    proto.set_value_index(static_cast<int>(snippet.value));
    set_range(snippet.begin, snippet.end, *proto.mutable_range());
    proto.mutable_text()->assign(snippet.text);
    for (const auto [begin, end] : snippet.highlights)
      set_range(snippet.begin + begin, snippet.begin + end, *proto.add_highlights());
  }

  // A prefix expands to different terms in each text, so a query with one needs a new highlighter
  // per field.
  const Highlighter& GetHighlighter(std::span<const std::string_view> values) {
    auto variants = variants_;
    for (const TermUnion& term_union : query_.unions) {
      if (term_union.prefix.empty()) continue;
      highlighter_.reset();
      const CompletionRanges completions(term_union.prefix, schema_.language());
      for (const std::string_view value : values) {
        LocateWords(
            value, schema_.language(), meter_,
            [&](std::string_view word) { return completions.Contains(word); },
            [&](const LocatedWord& word) { variants.emplace(word.text, term_union.term); });
      }
    }
    if (highlighter_) return *highlighter_;
    std::vector<TermVariant> views;
    views.reserve(variants.size());
    for (const auto& [text, term] : variants) views.push_back({text, term});
    return highlighter_.emplace(schema_, query_, idf_, meter_, views);
  }

  const v1::SearchRequest& request_;
  const Schema& schema_;
  const CompiledQuery& query_;
  const std::span<const double> idf_;
  WorkMeter& meter_;
  DocumentParser parser_;
  std::set<std::pair<std::string, int>> variants_;
  std::optional<Highlighter> highlighter_;
  size_t response_bytes_ = 0;
};

}  // namespace

google::protobuf::RepeatedPtrField<std::string> GetKeysToFetch(const v1::SearchRequest& request) {
  google::protobuf::RepeatedPtrField<std::string> keys = request.keys();
  if (keys.empty() && request.view() != v1::DOCUMENT_VIEW_UNSPECIFIED) return keys;
  for (const v1::SnippetRequest& snippet_request : request.snippets())
    *keys.Add() = snippet_request.field();
  return keys;
}

absl::Status ValidateHitFormat(const v1::SearchRequest& request, const Schema& schema) {
  RETURN_IF_ERROR(CheckDocumentView(request.view()));
  if (request.keys_size() > kMaxKeys || request.snippets_size() > kMaxSnippetRequests) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a search asks for at most ", kMaxKeys, " keys, and snippets of ", kMaxSnippetRequests,
        " fields, got ", request.keys_size(), " keys and ", request.snippets_size(), " fields"));
  }
  for (const v1::SnippetRequest& snippet_request : request.snippets()) {
    RETURN_IF_ERROR(ResolveTextField(schema, snippet_request.field()).status());
    if (snippet_request.length() < 0 || snippet_request.length() > kMaxSnippetLength ||
        snippet_request.count() < 0 || snippet_request.count() > kMaxSnippets) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a field has up to ", kMaxSnippets, " snippets, of a length up to ", kMaxSnippetLength,
          ", got count ", snippet_request.count(), " and length ", snippet_request.length()));
    }
  }
  return absl::OkStatus();
}

absl::Status FormatHitDocuments(const v1::SearchRequest& request, const Schema& schema,
                                const CompiledQuery& query, std::span<const double> idf,
                                Deadline deadline, v1::SearchResponse& response) {
  WorkMeter meter(deadline);
  std::optional<SnippetGenerator> snippet_generator;
  if (!request.snippets().empty()) snippet_generator.emplace(request, schema, query, idf, meter);
  for (v1::Hit& hit : *response.mutable_hits()) {
    if (!meter.Charge(hit.document().json().size())) return meter.status();
    if (snippet_generator) RETURN_IF_ERROR(snippet_generator->AddSnippets(hit));
    v1::Document& document = *hit.mutable_document();
    if (!request.keys().empty()) {
      ASSIGN_OR_RETURN(*document.mutable_json(), SelectKeys(document.json(), request.keys()));
    } else if (request.view() == v1::DOCUMENT_VIEW_UNSPECIFIED) {
      hit.clear_document();
      continue;
    }
    if (request.view() != v1::DOCUMENT_VIEW_JSON) RETURN_IF_ERROR(JsonToFields(schema, document));
  }
  return absl::OkStatus();
}

}  // namespace fieldstone::broker

#include "tools/static_export/exporter.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/json_object.h"
#include "common/base/status_macros.h"
#include "common/base/string_list.h"
#include "common/schema/document.h"
#include "common/text/stop_words.h"
#include "common/text/tokenizer.h"
#include "tools/static_export/character_table.h"
#include "tools/static_export/compression.h"
#include "tools/static_export/corpus.h"
#include "tools/static_export/dictionary.h"
#include "tools/static_export/document_selection.h"
#include "tools/static_export/export_directory.h"
#include "tools/static_export/list_file.h"
#include "tools/static_export/web_files.h"

namespace fieldstone::static_search {
namespace {

// Returns the target size of a file before compression. It grows as the square root of
// `total_bytes`, so that neither the file size nor the file count, which hosts limit, grows
// linearly with the collection.
size_t ComputeTargetFileBytes(size_t min_bytes, uint64_t total_bytes) {
  return std::max(min_bytes, static_cast<size_t>(4 * std::sqrt(total_bytes)));
}

std::vector<std::string> GetFoldedStopWords(const Language& language) {
  const std::vector<std::string>* const custom = language.custom_stop_words();
  return custom != nullptr ? SplitFoldedWords(absl::StrJoin(*custom, " "))
                           : SplitFoldedWords(GetSnowballStopWords(language.name()));
}

class Exporter {
 public:
  Exporter(const SearchSettings& settings, const ExportOptions& options, ExportDirectory& directory)
      : settings_(settings),
        options_(options),
        directory_(directory),
        keys_(options.keys.begin(), options.keys.end()),
        absent_keys_(options.keys),
        corpus_(settings.schema) {}

  absl::StatusOr<ExportSummary> Run(Client& client) {
    ASSIGN_OR_RETURN(const uint64_t unpublished_page_count,
                     VisitSelectedDocuments(client, settings_.schema, options_,
                                            std::bind_front(&Exporter::AddDocument, this)));
    documents_by_id_ =
        SortIndexesByBytes(ids_.size(), [this](uint32_t document) { return ids_[document]; });
    manifest_.Add("documents", absl::StrCat(ids_.size()));
    manifest_.Add("fields", ToJsonStringArray(settings_.schema.fields()));
    manifest_.Add("stopWords", ToJsonStringArray(GetFoldedStopWords(settings_.schema.language())));
    manifest_.Add("titleBonus", fmt::format("{}", settings_.profile.title_bonus));
    manifest_.Add("exactTitleFirst", settings_.profile.exact_title_first ? "true" : "false");
    manifest_.Add("prefixes", options_.include_prefixes ? "true" : "false");
    RETURN_IF_ERROR(WriteRecords());
    RETURN_IF_ERROR(WriteLists());
    RETURN_IF_ERROR(WriteModule());
    RETURN_IF_ERROR(directory_.Commit(std::move(manifest_)));
    return ExportSummary{ids_.size(), directory_.file_count(), directory_.byte_count(),
                         std::move(absent_keys_), unpublished_page_count};
  }

 private:
  absl::Status AddDocument(const v1::Document& document, const ParsedDocument& parsed) {
    ASSIGN_OR_RETURN(const std::string published_json, SelectKeys(document.json(), keys_));
    corpus_.Add(parsed);
    ids_.Add(document.id());
    record_bytes_ += document.id().size() + published_json.size();
    published_json_.Add(published_json);
    if (absent_keys_.empty()) return absl::OkStatus();
    if (const auto object = JsonObject::Parse(published_json)) {
      std::erase_if(absent_keys_, [&](const auto& key) { return object->Find(key) != nullptr; });
    }
    return absl::OkStatus();
  }

  // A page of hits needs about a file for each, so these are small.
  absl::Status WriteRecords() {
    const size_t records_per_file = 1 + ComputeTargetFileBytes(4 << 10, record_bytes_) *
                                            ids_.size() / std::max<size_t>(record_bytes_, 1);
    manifest_.Add("recordsPerFile", absl::StrCat(records_per_file));
    for (size_t first = 0; first < documents_by_id_.size(); first += records_per_file) {
      std::string records;
      for (size_t index = first;
           index < std::min(first + records_per_file, documents_by_id_.size()); ++index) {
        absl::StrAppend(&records, index == first ? "[[" : ",[",
                        ToJsonString(ids_[documents_by_id_[index]]), ",",
                        std::string(published_json_[documents_by_id_[index]]), "]");
      }
      RETURN_IF_ERROR(directory_.AddVersionedFile(
          absl::StrCat("records-", first / records_per_file, ".bin"), Deflate({records + "]"})));
    }
    return absl::OkStatus();
  }

  absl::Status WriteLists() {
    constexpr size_t kBytesPerPosting = 10;
    uint64_t posting_count = 0;
    for (uint32_t term = 0; term < corpus_.vocabulary().size(); ++term) {
      posting_count += corpus_.postings(term).size();
    }
    const size_t file_bytes =
        ComputeTargetFileBytes(32 << 10, 3 * kBytesPerPosting * posting_count);

    ListFileWriter file(ids_.size());
    std::vector<std::string> last_keys;
    const auto finish_file = [&] {
      if (file.size() == 0) return absl::OkStatus();
      last_keys.push_back(file.last_key());
      return directory_.AddVersionedFile(absl::StrCat("lists-", last_keys.size() - 1, ".bin"),
                                         file.Finish());
    };
    const auto add = [&](const DictionaryEntry& entry) {
      // Rare words should not have to be fetched with a common one.
      const size_t longest = std::max(entry.list.impacts.size(), entry.completions.impacts.size());
      if (file.size() >= file_bytes || longest * kBytesPerPosting >= file_bytes) {
        RETURN_IF_ERROR(finish_file());
      }
      file.Add(entry);
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(ForEachEntry(corpus_, documents_by_id_, settings_.profile, settings_.synonyms,
                                 options_.include_prefixes, add));
    RETURN_IF_ERROR(finish_file());
    manifest_.Add("lastKeys", ToJsonStringArray(last_keys));
    return absl::OkStatus();
  }

  absl::Status WriteModule() {
    RETURN_IF_ERROR(
        directory_.AddVersionedFile("characters.bin", Deflate({BuildCharacterTable()})));
    for (const auto& [path, text] : WebFiles()) {
      const std::filesystem::path file(path);
      // In the source, the name search.js would hide search.d.ts from the type checker.
      const std::string name = file == "loader.js" ? "search.js" : file.filename();
      RETURN_IF_ERROR(file.has_parent_path() ? directory_.AddVersionedFile(name, text)
                                             : directory_.AddRootFile(name, text));
    }
    return absl::OkStatus();
  }

  const SearchSettings& settings_;
  const ExportOptions& options_;
  ExportDirectory& directory_;
  const google::protobuf::RepeatedPtrField<std::string> keys_;
  std::vector<std::string> absent_keys_;
  Corpus corpus_;
  // By corpus document number: each document's id, and the JSON of its published keys.
  StringList ids_;
  StringList published_json_;
  size_t record_bytes_ = 0;
  std::vector<uint32_t> documents_by_id_;
  JsonObject manifest_;
};

}  // namespace

absl::StatusOr<ExportSummary> Export(Client& client, const SearchSettings& settings,
                                     const ExportOptions& options) {
  if (const Language& language = settings.schema.language();
      language.index() != Language::English().index()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the collection's language is '", language.name(),
        "', and only 'english' can be exported: the browser has to analyse queries as the server "
        "does, and the module has no other analyser"));
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<ExportDirectory> directory,
                   ExportDirectory::Open(options.output_directory));
  return Exporter(settings, options, *directory).Run(client);
}

}  // namespace fieldstone::static_search

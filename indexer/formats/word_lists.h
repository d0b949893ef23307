#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "fieldstone/v1/collection.pb.h"

// Readers of word lists. Within a line, words are separated by commas, semicolons or tabs. Quotes
// around a word are removed, and a line that begins with "#" is a comment.
namespace fieldstone::indexer {

absl::StatusOr<v1::StopWords> ReadStopWords(const std::string& path);

// Each line is one group of synonyms.
absl::StatusOr<v1::Synonyms> ReadSynonyms(const std::string& path);

}  // namespace fieldstone::indexer

#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "common/query/synonyms.h"
#include "common/scoring/profile.h"
#include "tools/static_export/corpus.h"
#include "tools/static_export/entry.h"

// Builds the term dictionary of an export, with its scored posting lists.
namespace fieldstone::static_search {

using EntrySink = absl::FunctionRef<absl::Status(const DictionaryEntry&)>;

// Calls `sink` with the entries of an export in the byte order of their keys, until it fails.
// `documents_by_id` has the corpus's documents in the order of their ids. The keys are:
//
//  - "\1" and a title's terms between spaces, if the profile puts exact titles first;
//  - "\2" and a number, for each set of synonyms;
//  - terms;
//  - with `include_prefixes`, the prefixes of words. The completions of a prefix are those of
//    the first key that begins with it, so most prefixes need no key of their own. If no key
//    does, they are its term's list, or the completions of its term's synonyms.
//
// Synonyms and completions saturate together, which no sum of their terms' impacts would do. That
// is why they have lists.
absl::Status ForEachEntry(const Corpus& corpus, std::span<const uint32_t> documents_by_id,
                          const Profile& profile, const Synonyms& synonyms, bool include_prefixes,
                          EntrySink sink);

}  // namespace fieldstone::static_search

#include "common/query/plan_codec.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/hash.h"
#include "common/base/limits.h"
#include "common/base/status_macros.h"
#include "common/query/search_options.h"
#include "fieldstone/shard/v1/plan.pb.h"
#include "google/protobuf/arena.h"

namespace fieldstone {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;
using shard::v1::PlanProfile;
using shard::v1::PlanQuery;

// A Plan message on an arena whose first block is on the stack, so that a typical plan needs no
// heap allocation.
class ArenaPlan {
 public:
  shard::v1::Plan& message() { return *message_; }

 private:
  alignas(8) char block_[4096];
  google::protobuf::Arena arena_{block_, sizeof(block_)};
  shard::v1::Plan* message_ = google::protobuf::Arena::CreateMessage<shard::v1::Plan>(&arena_);
};

void EncodeProfile(const Profile& profile, PlanProfile& proto) {
  proto.set_scorer(static_cast<uint32_t>(profile.scorer));
  proto.set_k1(profile.k1);
  proto.set_b(profile.b);
  proto.set_title_bonus(profile.title_bonus);
  proto.set_exact_title_first(profile.exact_title_first);
  proto.set_classic_scale(profile.classic_scale);
  proto.mutable_field_weights()->Add(profile.field_weight.begin(),
                                     profile.field_weight.begin() + profile.field_count);
  proto.mutable_field_bs()->Add(profile.field_b.begin(),
                                profile.field_b.begin() + profile.field_count);
}

void EncodeTerms(const PerTerm<int>& terms, RepeatedField<uint32_t>& proto) {
  proto.Add(terms.begin(), terms.end());
}

void EncodeClauses(std::span<const CompiledQuery::Clause> clauses, PlanQuery::Clauses& proto) {
  proto.mutable_terms()->Reserve(static_cast<int>(clauses.size()));
  proto.mutable_fields()->Reserve(static_cast<int>(clauses.size()));
  for (const auto& [term, field] : clauses) {
    proto.add_terms(term);
    proto.add_fields(field);
  }
}

void EncodePhrases(std::span<const CompiledQuery::Phrase> phrases,
                   RepeatedPtrField<PlanQuery::Phrase>& protos) {
  for (const auto& [terms, field] : phrases) {
    PlanQuery::Phrase& proto = *protos.Add();
    EncodeTerms(terms, *proto.mutable_terms());
    proto.set_field(field);
  }
}

void EncodeQuery(const CompiledQuery& query, PlanQuery& proto) {
  for (const std::string& term : query.terms) proto.add_terms(term);
  EncodeClauses(query.scored, *proto.mutable_scored());
  EncodePhrases(query.required, *proto.mutable_required());
  EncodePhrases(query.excluded, *proto.mutable_excluded());
  for (const TermUnion& term_union : query.unions) {
    PlanQuery::Union& union_proto = *proto.add_unions();
    union_proto.set_term(term_union.term);
    EncodeTerms(term_union.members, *union_proto.mutable_members());
    union_proto.set_prefix(term_union.prefix);
  }
  if (!query.optional_clauses.empty())
    EncodeClauses(query.optional_clauses, *proto.mutable_optional_clauses());
  EncodeTerms(query.title_terms, *proto.mutable_title_terms());
  proto.set_title_terms_are_stop_words(query.title_terms_are_stop_words);
  EncodeTerms(query.exact_title, *proto.mutable_exact_title());
}

absl::Status MakePlanParseError(const char* message_name, size_t byte_count) {
  return absl::InvalidArgumentError(absl::StrCat("the search plan is malformed: ", byte_count,
                                                 " bytes do not parse as ", message_name));
}

// Converts an untrusted Plan message, and checks the range of each number and size. After the first
// violation, the output is unspecified and status() reports that violation.
class PlanDecoder {
 public:
  explicit PlanDecoder(int field_count) : field_count_(field_count) {}

  void Decode(const shard::v1::Plan& proto, SearchPlan& plan) {
    // Pagination requests one hit more than the page size.
    if (CheckRange("k", proto.k(), 1, kMaxHits + 1)) plan.k = static_cast<int>(proto.k());
    DecodeProfile(proto.profile(), plan.profile);
    DecodeQuery(proto.query(), plan.query);
  }

  const absl::Status& status() const { return status_; }

 private:
  bool CheckRange(const char* name, int64_t value, int64_t min, int64_t max) {
    if (value >= min && value <= max) [[likely]]
      return true;
    RecordViolation(name, value, min, max);
    return false;
  }

  [[gnu::cold]] void RecordViolation(const char* name, int64_t value, int64_t min, int64_t max) {
    if (!status_.ok()) return;
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "the search plan is malformed: ", name, " is ", value, ", expected ", min, " to ", max));
  }

  bool CheckListSize(const char* name, int size) {
    return CheckRange(name, size, 0, kMaxQueryTerms);
  }

  bool CheckTextSize(const std::string& text) {
    return CheckRange("the byte size of a term or prefix", std::ssize(text), 0, kMaxQueryBytes);
  }

  int DecodeTerm(uint32_t term) {
    return CheckRange("a term index", term, 0, term_count_ - 1) ? static_cast<int>(term) : 0;
  }

  int DecodeField(int field) {
    return CheckRange("a field index", field, kAnyField, field_count_ - 1) ? field : kAnyField;
  }

  void DecodeProfile(const PlanProfile& proto, Profile& profile) {
    if (!CheckRange("scorer", proto.scorer(), 0, static_cast<int>(Scorer::kBm25)) ||
        !CheckRange("the size of field_weights", proto.field_weights_size(), field_count_,
                    field_count_) ||
        !CheckRange("the size of field_bs", proto.field_bs_size(), field_count_, field_count_)) {
      return;
    }
    profile.scorer = static_cast<Scorer>(proto.scorer());
    profile.k1 = proto.k1();
    profile.b = proto.b();
    profile.title_bonus = proto.title_bonus();
    profile.exact_title_first = proto.exact_title_first();
    profile.classic_scale = proto.classic_scale();
    profile.field_count = field_count_;
    std::copy_n(proto.field_weights().data(), field_count_, profile.field_weight.begin());
    std::copy_n(proto.field_bs().data(), field_count_, profile.field_b.begin());
  }

  void DecodeTerms(const RepeatedField<uint32_t>& proto, PerTerm<int>& terms) {
    if (!CheckListSize("the size of a term list", proto.size())) return;
    for (const uint32_t term : proto) terms.push_back(DecodeTerm(term));
  }

  template <typename Clauses>
  void DecodeClauses(const PlanQuery::Clauses& proto, Clauses& clauses) {
    const int count = proto.terms_size();
    if (!CheckListSize("the clause count", count) ||
        !CheckRange("the number of clause fields", proto.fields_size(), count, count)) {
      return;
    }
    for (int i = 0; i < count; ++i)
      clauses.push_back({DecodeTerm(proto.terms(i)), DecodeField(proto.fields(i))});
  }

  void DecodePhrases(const RepeatedPtrField<PlanQuery::Phrase>& protos,
                     std::vector<CompiledQuery::Phrase>& phrases) {
    if (!CheckListSize("the phrase count", protos.size())) return;
    phrases.reserve(protos.size());
    for (const PlanQuery::Phrase& proto : protos) {
      CompiledQuery::Phrase& phrase = phrases.emplace_back();
      CheckRange("the length of a phrase", proto.terms_size(), 1, kMaxQueryTerms);
      DecodeTerms(proto.terms(), phrase.terms);
      phrase.field = DecodeField(proto.field());
    }
  }

  void DecodeQuery(const PlanQuery& proto, CompiledQuery& query) {
    term_count_ = proto.terms_size();
    if (!CheckListSize("the term count", term_count_) ||
        !CheckListSize("the union count", proto.unions_size())) {
      return;
    }
    for (const std::string& term : proto.terms()) {
      if (CheckTextSize(term)) query.terms.push_back(term);
    }
    DecodeClauses(proto.scored(), query.scored);
    DecodePhrases(proto.required(), query.required);
    DecodePhrases(proto.excluded(), query.excluded);
    for (const PlanQuery::Union& union_proto : proto.unions()) {
      TermUnion& term_union = query.unions.emplace_back();
      term_union.term = DecodeTerm(union_proto.term());
      CheckRange("the member count of a union", union_proto.members_size(), 1, kMaxQueryTerms);
      DecodeTerms(union_proto.members(), term_union.members);
      if (CheckTextSize(union_proto.prefix())) term_union.prefix = union_proto.prefix();
    }
    DecodeClauses(proto.optional_clauses(), query.optional_clauses);
    DecodeTerms(proto.title_terms(), query.title_terms);
    query.title_terms_are_stop_words = proto.title_terms_are_stop_words();
    DecodeTerms(proto.exact_title(), query.exact_title);
  }

  const int field_count_;
  int term_count_ = 0;
  absl::Status status_;
};

}  // namespace

void EncodePlan(const SearchPlan& plan, std::string& bytes) {
  ArenaPlan arena_plan;
  shard::v1::Plan& proto = arena_plan.message();
  proto.set_k(plan.k);
  EncodeProfile(plan.profile, *proto.mutable_profile());
  EncodeQuery(plan.query, *proto.mutable_query());
  if (plan.options != nullptr) plan.options->SerializeToString(proto.mutable_options());
  proto.SerializeToString(&bytes);
}

absl::Status DecodePlan(std::string_view bytes, const Schema& schema, SearchPlan& plan) {
  ArenaPlan arena_plan;
  shard::v1::Plan& proto = arena_plan.message();
  if (!proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return MakePlanParseError("Plan", bytes.size());
  PlanDecoder decoder(schema.field_count());
  decoder.Decode(proto, plan);
  RETURN_IF_ERROR(decoder.status());
  if (!proto.has_options()) return absl::OkStatus();
  plan.options = std::make_shared<shard::v1::SearchOptions>();
  if (!plan.options->ParseFromString(proto.options()))
    return MakePlanParseError("SearchOptions", proto.options().size());
  return ValidateSearchOptions(*plan.options, schema, plan.query.terms.size());
}

uint64_t HashQueryAndProfile(const SearchPlan& plan) {
  ArenaPlan arena_plan;
  shard::v1::Plan& proto = arena_plan.message();
  EncodeProfile(plan.profile, *proto.mutable_profile());
  EncodeQuery(plan.query, *proto.mutable_query());
  return StableHash(proto.SerializeAsString());
}

}  // namespace fieldstone

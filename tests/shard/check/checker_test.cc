#include "shard/check/checker.h"

#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "rocksdb/db.h"
#include "shard/segment/deleted_docs.h"
#include "shard/segment/merged_term_iterator.h"
#include "shard/segment/segment_writer.h"
#include "shard/storage/keys.h"
#include "tests/shard/fixtures/data_generator.h"
#include "tests/shard/fixtures/segment_bytes.h"
#include "tests/shard/fixtures/test_shard.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_directory.h"

namespace fieldstone::shard {
namespace {

using Response = fieldstone::v1::CheckCollectionResponse;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

Response RunCheck(const Snapshot& snapshot) { return ValueOrDie(CheckSnapshot(snapshot, {})); }

// Gives documents the ids "d0", "d1" and so on, and so the versions 1, 2 and so on.
void WriteSampleDocuments(TestShard& shard, int documents) {
  auto changes = DataGenerator(1).MakeChanges(documents, 1, 20, /*deletes=*/false);
  for (int i = 0; i < documents; ++i) changes[i].first = absl::StrCat("d", i);
  changes[3].second = R"({"title": "the lichen", "body": "grey slate roof", "tags": "grey"})";
  shard.Write(changes);
  shard.Refresh();
}

TEST(CheckerTest, FindsNoProblemAfterRandomOperations) {
  for (uint32_t seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(seed);
    const TempDirectory directory;
    ShardOptions options = TestShard::GetManualOptions();
    options.merge = seed % 2 == 0;
    options.min_stored_segment_bytes = 20'000;
    TestShard shard(directory.path(), options);
    EXPECT_THAT(RunCheck(*shard.Acquire()).problems(), IsEmpty());
    DataGenerator generator(seed);
    for (int step = 0; step < 10; ++step) {
      const int count = step == 3 ? 7000 : 1 + static_cast<int>(generator.NextBelow(300));
      shard.Write(
          generator.MakeChanges(count, step < 3 ? 200 : 20'000, 1 + generator.NextBelow(20), true));
      shard.Write({{"石", R"({"title": "石垣 the 石", "headings": ["", "東京都の石垣", "été"]})"},
                   {"no words", R"({"body": ""})"}});
      if (generator.NextBelow(4) != 0) shard.Refresh();
      if (generator.NextBelow(5) == 0) shard.Compact();
      if (generator.NextBelow(6) == 0) shard.Reopen();
      const std::shared_ptr<const Snapshot> snapshot = shard.Acquire();
      const Response response = RunCheck(*snapshot);
      ASSERT_THAT(response.problems(), IsEmpty());
      EXPECT_EQ(response.documents(), snapshot->totals().documents);
      EXPECT_FALSE(response.rebuild_would_mend());
    }
  }
}

TEST(CheckerTest, StopsWhenCancelled) {
  const TempDirectory directory;
  TestShard shard(directory.path());
  WriteSampleDocuments(shard, 10);
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT(CheckSnapshot(*shard.Acquire(), stop.get_token()),
              FailsWith(absl::StatusCode::kCancelled, "stopped"));
}

// Checks a shard's documents against other segments than its own.
class WrongSegmentTest : public testing::Test {
 protected:
  static constexpr int kDocuments = 2000;

  WrongSegmentTest() {
    WriteSampleDocuments(shard_, kDocuments);
    snapshot_ = shard_.Acquire();
  }

  const LiveSegment& valid_segment() const { return snapshot_->segments().front(); }
  PageCache& cache() const { return valid_segment().segment->pages().cache(); }

  std::vector<std::string> FindProblems(std::vector<LiveSegment> segments) const {
    const Response response =
        RunCheck(Snapshot(std::make_shared<Schema>(snapshot_->schema()), snapshot_->resources(), 1,
                          std::move(segments), snapshot_->documents()));
    EXPECT_TRUE(response.rebuild_would_mend());
    return {response.problems().begin(), response.problems().end()};
  }

  std::vector<std::string> FindProblems(const SegmentBytes& bytes) const {
    return FindProblems(
        {{std::make_shared<const Segment>(bytes.info, valid_segment().segment->impact_profile(),
                                          cache(), std::vector<Page>(), bytes.File())}});
  }

  // Writes the segment again, with edits to the document "d3" and to one term.
  struct Edits {
    std::function<void(std::string& id, Row& lengths)> document;
    std::string term;
    std::function<void(std::string& term, Postings&)> postings;
    std::string tag = "grey";
  };
  SegmentBytes RewriteSegment(const Edits& edits) const {
    const Segment& segment = *valid_segment().segment;
    SegmentWriter writer(snapshot_->schema(),
                         {.cache = cache(), .profile = segment.impact_profile()});
    PageLease lease(cache());
    for (uint32_t document = 0; document < kDocuments; ++document) {
      std::string id(segment.GetId(document, lease));
      Row lengths{};
      segment.ReadLengths(document, lease, lengths);
      if (id == "d3" && edits.document) edits.document(id, lengths);
      writer.AddDocument(segment.GetSequence(document, lease), id, lengths.data());
    }
    std::vector<uint32_t> identity_map(kDocuments);
    std::iota(identity_map.begin(), identity_map.end(), 0);
    MergedTermIterator scan(snapshot_->segments(), /*with_positions=*/true);
    SurfaceFormReader forms;
    EXPECT_OK(forms.Open(segment));
    while (ValueOrDie(scan.Next())) {
      const MergedTermIterator::Cursor& cursor = *scan.matching_cursors().front();
      std::string term(scan.term());
      Postings postings;
      EXPECT_TRUE(cursor.record.AppendTo(postings, cursor.positions.bytes(), segment.columns(),
                                         identity_map));
      forms.AddTo(postings.forms, term, std::span(identity_map).first(postings.documents.size()));
      if (term == edits.term) edits.postings(term, postings);
      if (postings.documents.empty()) continue;
      EXPECT_OK(writer.AddTerm(term, postings));
    }
    ColumnBuilder tags;
    tags.AddDocumentValue(3, tags.AddValue(edits.tag));
    EXPECT_OK(writer.AddColumn(std::move(tags)));
    EXPECT_OK(writer.AddColumn({}));
    return SegmentBytes::CopyFrom(*ValueOrDie(writer.Finish()));
  }

  const TempDirectory directory_;
  TestShard shard_{directory_.path(), TestShard::GetManualOptions(), Resources::kDefaultMemoryBytes,
                   SegmentBytes::MakeSampleSchema()};
  std::shared_ptr<const Snapshot> snapshot_;
};

TEST_F(WrongSegmentTest, NamesTheDocumentWhosePostingsDiffer) {
  const std::vector<Edits> cases = {
      {.term = "slate", .postings = [](auto&, Postings& p) { ++p.positions[0]; }},
      {.term = "slate", .postings = [](auto&, Postings& p) { p.Clear(); }},
      {.term = "slate", .postings = [](auto& term, Postings&) { term = "slatf"; }},
      {.term = "slate",
       .postings = [](auto&, Postings& p) { std::swap(p.counts[1], p.counts[3]); }},
      {.term = "slate", .postings = [](auto&, Postings& p) { ++p.counts[3], p.positions += '\1'; }},
      {.term = "slate", .postings = [](auto&, Postings& p) { p.forms.Clear(); }},
      {.term = "slate", .postings = [](auto&, Postings& p) { p.forms.Add("slates"); }},
      {.tag = "gray"},
      {.term = "lichen", .postings = [](auto&, Postings& p) { p.counts[4] = 0; }}};
  for (const Edits& edits : cases) {
    EXPECT_THAT(FindProblems(RewriteSegment(edits)),
                ElementsAre(HasSubstr("'d3' (version 4) has postings that differ")));
  }
  const auto add_empty_posting = [](auto&, Postings& p) {
    p.documents.push_back(9);
    p.counts.resize(10);
    p.position_starts.push_back(1);
  };
  EXPECT_THAT(FindProblems(RewriteSegment({.term = "slate", .postings = add_empty_posting})),
              ElementsAre(HasSubstr("'d9' (version 10) has postings that differ")));
}

TEST_F(WrongSegmentTest, FindsWrongLengthsIdsAndOrderOfTerms) {
  for (const int column : {0, 3, 4, 5}) {
    EXPECT_THAT(
        FindProblems(RewriteSegment({.document = [column](auto&, Row& row) { ++row[column]; }})),
        ElementsAre(AllOf(HasSubstr("'d3'"), HasSubstr("its text has 2 0 0 3 1 2"))));
  }
  EXPECT_THAT(FindProblems(RewriteSegment({.document = [](auto& id, Row&) { id = "\xff"; }})),
              ElementsAre(HasSubstr(R"('\xff' (version 4) is stored under the id 'd3')")));
  EXPECT_THAT(
      FindProblems(RewriteSegment({.term = "slate", .postings = [](auto& t, auto&) { t = "a"; }})),
      Contains(HasSubstr("the term 'a' follows 'roof'")));
}

TEST_F(WrongSegmentTest, FindsDerivedDataThatDiffersFromThePostings) {
  using Bytes = SegmentBytes;
  const auto lower = [](const char* at) { Overwrite(at, static_cast<char>(*at - 1)); };
  const auto tree = [](const Bytes& b) { return b.Record("stone").list.index(); };
  const char* const impacts = "impacts of the term 'stone'";
  const std::vector<std::pair<const char*, std::function<void(Bytes&)>>> cases = {
      {impacts, [&](Bytes& b) { lower(tree(b).leaf(1).impacts()); }},
      {impacts, [&](Bytes& b) { lower(tree(b).tables); }},
      {impacts, [&](Bytes& b) { lower(tree(b).block_impacts); }},
      {impacts, [&](Bytes& b) { lower(tree(b).block_impacts - 5); }},  // One of the top impacts.
      {"title list of the term 'lichen'", [&](Bytes& b) { lower(b.Record("lichen").rows - 1); }},
      {"positions of the term 'stone'",
       [&](Bytes& b) {
         const TermRecord record = b.Record("stone");
         lower(&b.pages[b.layout().positions(record.term_page)][record.positions_offset]);
       }},
      {"slot of the term 'slate'", [](Bytes& b) { b.Slot("slate").fingerprint ^= 2; }},
      {"slot of the term 'slate'", [](Bytes& b) { ++b.Slot("slate").page_offset; }},
      {"row of the document 'd0'",  // Its last byte holds only the id rank.
       [](Bytes& b) {
         b.pages[b.layout().first_lengths][PackedRows(b.info.length_widths()).row_bytes() - 1] ^= 1;
       }},
      {"its totals are", [](Bytes& b) { b.info.mutable_totals()->set_field_length(3, 9999); }},
      {"has invalid metadata", [](Bytes& b) { b.info.mutable_totals()->set_field_length(3, 0); }}};
  for (const auto& [message, corrupt] : cases) {
    Bytes bytes = Bytes::CopyFrom(*valid_segment().segment);
    corrupt(bytes);
    EXPECT_THAT(FindProblems(bytes), ElementsAre(HasSubstr(message)));
  }
  Bytes bytes = Bytes::CopyFrom(*valid_segment().segment);
  bytes.info.mutable_impact_totals()->set_field_length(3, 9999);
  EXPECT_THAT(FindProblems(bytes), Contains(HasSubstr("impacts of the term")));
}

TEST_F(WrongSegmentTest, ContinuesAfterEachCorruptPage) {
  const SegmentBytes wrong = RewriteSegment({.document = [](auto&, Row& row) { ++row[3]; }});
  const SegmentLayout layout = wrong.layout();
  ASSERT_GT(wrong.info.term_pages(), 2);
  for (uint32_t number = 1; number < layout.pages; ++number) {
    if (layout.IsPositionsPage(number) || number == layout.first_lengths) continue;
    SegmentBytes bytes = wrong;
    bytes.pages[number].pop_back();
    EXPECT_THAT(FindProblems(bytes),
                ElementsAre(HasSubstr(absl::StrCat("page ", number, " (")), HasSubstr("'d3'")));
  }

  SegmentBytes bytes = SegmentBytes::CopyFrom(*valid_segment().segment);
  const TermRecord late = bytes.Record("wall");
  Overwrite(late.list.index().block_impacts, '\1');
  bytes.pages[layout.terms(0)].clear();
  EXPECT_THAT(FindProblems(bytes), ElementsAre(HasSubstr("has no term"), HasSubstr("term 'wall'")));
}

TEST_F(WrongSegmentTest, FindsDocumentsThatAreMissingRevivedOrIndexedTwice) {
  LiveSegment incomplete = valid_segment();
  ASSERT_OK(incomplete.Delete(std::vector<uint64_t>{4}));
  EXPECT_THAT(FindProblems({incomplete}),
              ElementsAre("no segment has the document 'd3' (version 4)"));
  EXPECT_THAT(FindProblems(std::vector<LiveSegment>()), SizeIs(100));
  EXPECT_THAT(FindProblems({valid_segment(), valid_segment()}),
              Contains(HasSubstr("'d0' (version 1) is within the version range")));

  // Deletions that were counted in a segment of other lengths.
  const SegmentBytes longer = RewriteSegment({.document = [](auto&, Row& row) { ++row[3]; }});
  LiveSegment miscounted{
      std::make_shared<const Segment>(longer.info, valid_segment().segment->impact_profile(),
                                      cache(), std::vector<Page>(), longer.File())};
  ASSERT_OK(miscounted.Delete(std::vector<uint64_t>{4}));

  shard_.Write({{"d3", ""}});
  shard_.Refresh();
  snapshot_ = shard_.Acquire();
  EXPECT_THAT(FindProblems({{valid_segment().segment}}),
              ElementsAre(HasSubstr("'d3' (version 4) is indexed but not stored")));
  EXPECT_THAT(FindProblems({{valid_segment().segment, miscounted.deletions}}),
              ElementsAre(HasSubstr("the totals of its deletions")));
}

// Corrupts the database of a closed shard.
class CorruptDatabaseTest : public testing::Test {
 protected:
  static constexpr int kDocuments = 3000;

  CorruptDatabaseTest() {
    TestShard shard(directory_.path());
    WriteSampleDocuments(shard, kDocuments);
    shard.Compact();
  }

  struct Families {
    rocksdb::ColumnFamilyHandle* ids;
    rocksdb::ColumnFamilyHandle* documents;
  };

  void Edit(const std::function<rocksdb::Status(rocksdb::DB&, Families)>& edit) {
    const std::string path = directory_.path() / "rocksdb";
    std::vector<std::string> names;
    ASSERT_TRUE(rocksdb::DB::ListColumnFamilies({}, path, &names).ok());
    rocksdb::ColumnFamilyOptions options;
    options.disable_auto_compactions = true;
    std::vector<rocksdb::ColumnFamilyDescriptor> families;
    families.reserve(names.size());
    for (const std::string& name : names) families.emplace_back(name, options);

    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    rocksdb::DB* opened = nullptr;
    ASSERT_TRUE(rocksdb::DB::Open({}, path, families, &handles, &opened).ok());
    const std::unique_ptr<rocksdb::DB> db(opened);
    const auto named = [&](const char* name) {
      return handles.at(std::ranges::find(names, name) - names.begin());
    };
    EXPECT_TRUE(edit(*db, {named("ids"), named("documents")}).ok());
    for (rocksdb::ColumnFamilyHandle* handle : handles) db->DestroyColumnFamilyHandle(handle);
  }

  std::filesystem::path FindTableFile(const std::string& family) {
    std::vector<rocksdb::LiveFileMetaData> files;
    Edit([&](rocksdb::DB& db, Families) {
      db.GetLiveFilesMetaData(&files);
      return rocksdb::Status::OK();
    });
    std::erase_if(files, [&](const auto& file) { return file.column_family_name != family; });
    return files.at(0).db_path + files.at(0).name;
  }

  static void FlipByte(const std::filesystem::path& table, double fraction) {
    const auto size = static_cast<double>(std::filesystem::file_size(table));
    const auto offset = static_cast<std::streamoff>(size * fraction);
    std::fstream file(table, std::ios::in | std::ios::out | std::ios::binary);
    const auto flipped = static_cast<char>(~file.seekg(offset).get());
    file.seekp(offset).put(flipped);
  }

  Response ReopenAndCheck() const { return RunCheck(*TestShard(directory_.path()).Acquire()); }

  const TempDirectory directory_;
};

TEST_F(CorruptDatabaseTest, ReadsSegmentsFromTheDiskThoughTheyAreCached) {
  const std::filesystem::path table = FindTableFile("segments");
  const TestShard shard(directory_.path());
  const std::shared_ptr<const Snapshot> snapshot = shard.Acquire();
  const PageTable& pages = snapshot->segments().front().segment->pages();
  PageLease lease(pages.cache());
  for (uint32_t number = 0; number < pages.size(); ++number) pages.Get(number, lease);
  FlipByte(table, 0.3);
  FlipByte(table, 0.8);
  const Response response = RunCheck(*snapshot);
  const auto unreadable = AllOf(HasSubstr("cannot read page"), HasSubstr("checksum"));
  EXPECT_THAT(response.problems(), ElementsAre(unreadable, unreadable));
  EXPECT_EQ(response.documents(), kDocuments);
  EXPECT_TRUE(response.rebuild_would_mend());
}

TEST_F(CorruptDatabaseTest, ContinuesAfterUnreadableDocuments) {
  const std::filesystem::path table = FindTableFile("documents");
  FlipByte(table, 0.2);
  FlipByte(table, 0.6);
  const Response response = ReopenAndCheck();
  const auto unreadable_range =
      AllOf(HasSubstr("cannot be read ("), HasSubstr("from 'd"), HasSubstr(".sst"));
  EXPECT_THAT(response.problems(), ElementsAre(unreadable_range, unreadable_range));
  EXPECT_LT(response.documents(), kDocuments);
  EXPECT_GT(response.documents(), kDocuments * 0.9);
  EXPECT_FALSE(response.rebuild_would_mend());
}

TEST_F(CorruptDatabaseTest, ReportsAnUnreadableIdIndex) {
  FlipByte(FindTableFile("ids"), 0.4);
  const Response response = ReopenAndCheck();
  EXPECT_THAT(response.problems(), ElementsAre(HasSubstr("id index cannot be read after 'd")));
  EXPECT_FALSE(response.rebuild_would_mend());
}

TEST_F(CorruptDatabaseTest, ComparesIdsWithDocumentsInBothDirections) {
  Edit([](rocksdb::DB& db, Families families) {
    rocksdb::WriteBatch batch;
    batch.Delete(families.ids, keys::Prefix(1) + "d10");
    batch.Put(families.ids, keys::Prefix(1) + "ghost", keys::Prefix(21));
    batch.Delete(families.documents, keys::Numbered(1, 31));
    return db.Write({}, &batch);
  });
  const Response response = ReopenAndCheck();
  EXPECT_THAT(response.problems(),
              ElementsAre(HasSubstr("maps 'd30' to version 31, which cannot be read"),
                          HasSubstr("maps 'ghost' to version 21, which has the id 'd20'"),
                          HasSubstr("has no entry for the document 'd10' (version 11)"),
                          HasSubstr("'d30' (version 31) is indexed but not stored")));
  EXPECT_FALSE(response.rebuild_would_mend());
}

TEST_F(CorruptDatabaseTest, ListsAHundredProblemsAtMost) {
  Edit([](rocksdb::DB& db, Families families) {
    return db.DeleteRange({}, families.documents, keys::Prefix(1), keys::Prefix(2));
  });
  const Response response = ReopenAndCheck();
  EXPECT_THAT(response.problems(), AllOf(SizeIs(100), testing::Each(HasSubstr("id index"))));
  EXPECT_FALSE(response.rebuild_would_mend());
}

TEST_F(CorruptDatabaseTest, ReportsStoredValuesThatAreNotDocuments) {
  Edit([](rocksdb::DB& db, Families families) {
    rocksdb::WriteBatch batch;
    batch.Put(families.documents, keys::Numbered(1, 4), std::string("\2\0d3{]", 6));
    batch.Put(families.documents, keys::Numbered(1, 8), "?");
    return db.Write({}, &batch);
  });
  const Response response = ReopenAndCheck();
  EXPECT_THAT(response.problems(), ElementsAre(HasSubstr("'d3' (version 4) is damaged"),
                                               HasSubstr("(1 indexed, from 'd7' to 'd7')")));
  EXPECT_EQ(response.documents(), kDocuments - 1);
}

}  // namespace
}  // namespace fieldstone::shard

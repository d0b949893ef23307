#include "indexer/formats/document_file.h"

#include <zlib.h>

#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "indexer/loader/directory_scan.h"
#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

std::string CompressGzip(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = bytes.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return bytes;
}

class DocumentFileTest : public FileTest {
 protected:
  // Returns each record's JSON or "line: rejection", and then any error.
  std::vector<std::string> Read(const std::string& name, const std::string& bytes) {
    const Scan scan = ScanPath(Write(name, bytes), FileFormat::kUnknown, {});
    const Schema schema = Schema::Standard();
    KeyMapping mapping = ValueOrDie(KeyMapping::Create(rules_, schema.fields(), {}));
    DocumentFile file(scan.files.at(0), options_, schema, mapping);
    std::vector<std::string> read;
    ids_.clear();
    while (true) {
      const absl::StatusOr<std::optional<Record>> next = file.Next();
      if (!next.ok()) read.emplace_back(next.status().message());
      if (!next.ok() || !next->has_value()) return read;
      const Record& record = **next;
      ids_.push_back(record.id);
      read.push_back(record.rejection.empty() ? record.json
                                              : absl::StrCat(record.line, ": ", record.rejection));
    }
  }

  ReadOptions options_;
  std::vector<KeyRule> rules_;
  std::vector<std::string> ids_;
};

constexpr char kFox[] = R"({"id":"1","title":"Fox, \"red\""})";
constexpr char kHeron[] = R"({"id":"2","title":"Héron"})";
const std::string kLines = kFox + "\n"s + kHeron + "\n";

TEST_F(DocumentFileTest, ReadsTheSameDocumentsInEveryFormatAndEncoding) {
  const std::string fox = R"("Fox, ""red""")";
  const std::pair<std::string, std::string> files[] = {
      {"a.jsonl", kLines},
      {"a.jsonl.gz", CompressGzip(kLines)},
      {"joined", CompressGzip(kLines.substr(0, 9)) + CompressGzip(kLines.substr(9))},
      {"a.zst", CompressZstd(kLines.substr(0, 9)) + CompressZstd(kLines.substr(9))},
      {"a.json", "["s + kFox + "," + kHeron + "]"},
      {"b.json", "\ufeff[\r\n  "s + kFox + ",\r\n  " + kHeron + "\r\n]\r\n"},
      {"pretty", "{\n  \"id\": \"1\",\n  \"title\": \"Fox, \\\"red\\\"\"\n}\n"s + kHeron},
      {"a.csv", "id,title\n1," + fox + "\n2,Héron\n"},
      {"a.CSV.gz", CompressGzip("\ufeffID; Title;\r\n1; " + fox + ";\r\n;;\r\n\r\n2;Héron;")},
      {"b.csv", "Summary\nTitle,Animals\n\n,\nid,title\n1," + fox + "\n2,Héron\n"},
      {"a.tsv", "id\ttitle\n1\tFox, \"red\"\n2\tHéron\n"},
      {"table", "sep=|\nid|title\n1|" + fox + "\n2|Héron\n"},
      {"bulk", R"({"index": {"_index": "zoo", "_id": 1}})"
               "\n"
               R"({"title": "Fox, \"red\""})"
               "\n"
               R"({"index": {}})"
               "\n"s +
                   kHeron},
      {"bulk.json", R"([{"index": {}}, )"s + kFox + R"(, {"create": {}}, )" + kHeron + "]"},
      {"hits", R"({"_id": "1", "_source": {"title": "Fox, \"red\""}})"
               "\n"s +
                   kHeron},
  };
  for (const auto& [name, bytes] : files) {
    EXPECT_THAT(Read(name, bytes), ElementsAre(kFox, kHeron)) << name;
  }
}

TEST_F(DocumentFileTest, ReadsValuesThatSpanChunks) {
  std::vector<std::string> documents;
  std::string array = "[";
  std::minstd_rand random(1);
  for (int i = 0; i < 4000; ++i) {
    std::string title;
    for (size_t n = random() % 90; n > 0; --n) title += "\\\"}] a"[random() % 6];
    documents.push_back(absl::StrCat(R"({"id":)", i, R"(,"title":)", ToJsonString(title), "}"));
    array += (i > 0 ? ", " : "") + documents.back();
  }
  EXPECT_TRUE(Read("a.json.gz", CompressGzip(array + "]")) == documents);
}

TEST_F(DocumentFileTest, ReadsBeirCorpusFormat) {
  EXPECT_THAT(Read("corpus.jsonl", R"({"_id": "d1", "title": "T", "text": "B", "metadata": {}})"),
              ElementsAre(R"({"id":"d1","title":"T","metadata":{},"body":"B"})"));
}

TEST_F(DocumentFileTest, IdRuleReadsTheInputColumnBeforeOtherRulesApply) {
  rules_ = {{"id", "name"}, {"title", "name"}};
  EXPECT_THAT(Read("a", R"({"name": "Fox"})"), ElementsAre(R"({"id":"Fox","title":"Fox"})"));
  rules_ = {{"id", "title"}, {"title", "name"}};
  EXPECT_THAT(Read("b", R"({"name": "Fox"})"),
              ElementsAre(HasSubstr(R"(records have no "title")")));
}

TEST_F(DocumentFileTest, MapsKeysAndLosesNone) {
  rules_ = {{"id", "sku"}, {"title", "Name"}, {"body", "text.en"}, {"body", "year"}};
  EXPECT_THAT(
      Read("a",
           R"({"id": 5, "sku": 7, "name": "N", "title": "Dr", "text": {"en": "E"}, "year": 9})"),
      ElementsAre(R"({"id":"7","body":["E","9"],"title":"N","sku":7,"text":{"en": "E"},)"
                  R"("original_title":"Dr","original_id":5})"));
  EXPECT_THAT(Read("b", kLines), ElementsAre(HasSubstr(R"(records have no "sku")")));
  EXPECT_THAT(KeyMapping::Create({{"name", "title"}}, {"title"}, {}),
              FailsWith(absl::StatusCode::kInvalidArgument, "FIELD=COLUMN"));
}

TEST_F(DocumentFileTest, KeepsLineBreaksInCellsAndRejectsOnlyMalformedRows) {
  EXPECT_THAT(Read("a.csv", "id,body\n1,\"a\r\n\r\nb\"\n2,\"open\n3,5\" disk\n4,x,y\nnote\n5,e\n"),
              ElementsAre(R"({"id":"1","body":"a\n\nb"})", HasSubstr("5: a quoted cell"),
                          R"({"id":"3","body":"5\" disk"})", HasSubstr("7: the header has 2"),
                          HasSubstr("8: the header has 2"), R"({"id":"5","body":"e"})"));
}

TEST_F(DocumentFileTest, ReadsTheRowsBetweenTwoStrayQuotes) {
  const std::string table = "id,body\n1,\"Opening, words\n2,lantern oil\n3,a screen of 15\"\n";
  const auto expected =
      ElementsAre(HasSubstr("2: a quote opens a cell that ends on line 4"),
                  R"({"id":"2","body":"lantern oil"})", R"({"id":"3","body":"a screen of 15\""})");
  EXPECT_THAT(Read("a.csv", table), expected);
  const std::string tabs = "id\tbody\n1\t\"Opening\n2\tlantern oil\n3\ta screen of 15\"\n";
  EXPECT_THAT(Read("a.tsv", tabs), expected);
  // The two quotes are in different columns.
  Read("a.tsv", "id\ttitle\tbody\n1\t\"Open\ta\n2\tB\tb\n3\tC\t15\"\n");
  EXPECT_THAT(ids_, ElementsAre("", "2", "3"));

  options_.quoting = TableQuoting::kNone;
  EXPECT_THAT(Read("a.tsv", tabs), ElementsAre(R"({"id":"1","body":"\"Opening"})",
                                               HasSubstr("lantern"), HasSubstr("15")));
  options_.quoting = TableQuoting::kRfc4180;
  EXPECT_THAT(Read("a.csv", table), ElementsAre(HasSubstr(R"(words\n2,lantern oil\n3,a)")));
}

TEST_F(DocumentFileTest, KeepsQuotedProseWithSeparatorsAndLineBreaks) {
  for (const char* table :
       {"id,body\n1,\"Hello\nWell, goodbye\"\n", "body,id\n\"Dear Sir,\nthanks, again\",1\n",
        "id,body,n\n1,\"1,000 or\nmore\",5\n", "id\tbody\n1\t\"if x:\n\treturn\"\n",
        "id\tbody\tn\n1\t\"a\tb\nc\"\t5\n", "id,body\n1,\"move(1,2)\nresize(3,4)\"\n"}) {
    Read("a.csv", table);
    EXPECT_THAT(ids_, ElementsAre("1")) << table;
  }
}

TEST_F(DocumentFileTest, RejectsARepeatedIdWithOtherContentInEveryFormat) {
  const std::string blank = R"({"id":"1","title":""})";
  const std::pair<std::string, std::string> files[] = {
      {"a.jsonl", kLines + kFox + "\n" + blank},
      {"a.json", "["s + kFox + "," + kHeron + "," + kFox + "," + blank + "]"},
      {"a.tsv", "id\ttitle\n1\tFox, \"red\"\n2\tHéron\n1\tFox, \"red\"\n1\t\n"},
  };
  for (const auto& [name, bytes] : files) {
    EXPECT_THAT(Read(name, bytes),
                ElementsAre(kFox, kHeron, kFox, HasSubstr("the id '1' is repeated")))
        << name;
  }
  options_.update = true;
  EXPECT_THAT(Read("a.csv", "id,title\n1,Fox\n1,\n").back(), HasSubstr("is repeated"));
  EXPECT_THAT(Read("a.jsonl", kLines + blank).back(), blank);
  options_ = {.repeated_ids = RepeatedIds::kLast};
  EXPECT_THAT(Read("a.jsonl", kLines + blank), ElementsAre(kFox, kHeron, blank));
}

TEST_F(DocumentFileTest, MergesConsecutiveRecordsOfOneId) {
  options_.repeated_ids = RepeatedIds::kMerge;
  EXPECT_THAT(
      Read("shop.csv",
           "id,title,size,price,image\napron,Apron,S,20,a.jpg\napron,,M,20,\n"
           "apron,,L,22,\napron,,,,b.jpg\nmitt,Mitt,,9,\napron,,XL,25,\n"),
      ElementsAre(R"({"id":"apron","title":"Apron","size":["S","M","L"],"price":["20","20","22"],)"
                  R"("image":["a.jpg",null,null,"b.jpg"]})",
                  R"({"id":"mitt","title":"Mitt","size":"","price":"9","image":""})",
                  HasSubstr("7: the id 'apron' is repeated")));
  EXPECT_THAT(Read("a.jsonl", R"({"id":7,"title":"T","tags":["a","b"]})"
                              "\n"
                              R"({"id":"7","tags":["c"],"n":1})"),
              ElementsAre(R"({"id":7,"title":"T","tags":["a","b","c"],"n":1})"));
}

TEST(RepeatedIdDetectorTest, DistinguishesManyIds) {
  constexpr int kIdCount = 200'000;
  RepeatedIdDetector seen;
  for (int i = 0; i < kIdCount; ++i) ASSERT_TRUE(seen.Add(absl::StrCat(i), absl::StrCat("c", i)));
  for (int i = 0; i < kIdCount; i += 7) {
    ASSERT_FALSE(seen.Add(absl::StrCat(i), "other"));
    ASSERT_TRUE(seen.Add(absl::StrCat(i), absl::StrCat("c", i)));
  }
}

TEST_F(DocumentFileTest, UsesExplicitColumnsAndEncoding) {
  const std::string table = "1\t\"Caf\xe9\" \x80\n";
  EXPECT_THAT(Read("a.tsv", table), ElementsAre(HasSubstr("--columns")));
  options_.columns = {"id", "body"};
  EXPECT_THAT(Read("a.tsv", table), ElementsAre(HasSubstr("--encoding")));
  options_.encoding = "latin1";
  EXPECT_THAT(Read("a.tsv", table), ElementsAre(R"({"id":"1","body":"\"Café\" €"})"));
}

TEST_F(DocumentFileTest, ReadsEncodingsAsBrowsersDoAndSubstitutesNothing) {
  options_.columns = {"id", "body"};
  const auto read = [&](const char* encoding, const std::string& body) {
    options_.encoding = encoding;
    return Read("a.csv", "1," + body + "\n");
  };
  EXPECT_THAT(read("GB2312", "\xd6\xec\xe9\x46"), ElementsAre(R"({"id":"1","body":"朱镕"})"));
  EXPECT_THAT(read("euc-kr", "\x8c\x63"), ElementsAre(R"({"id":"1","body":"똠"})"));
  EXPECT_THAT(read("latin5", "\x8akoda"), ElementsAre(R"({"id":"1","body":"Škoda"})"));
  EXPECT_THAT(read("shift_jis", "\x93\xfa\n2,caf\xe9 noir\n3,tea"),
              ElementsAre(R"({"id":"1","body":"日"})",
                          testing::AllOf(testing::StartsWith("2: "), HasSubstr("--encoding")),
                          R"({"id":"3","body":"tea"})"));
  options_.encoding = "";
  EXPECT_THAT(Read("a.csv", "+/v9a,C++\n"), ElementsAre(R"({"id":"+/v9a","body":"C++"})"));
}

TEST_F(DocumentFileTest, GeneratedIdsAreStableAcrossEditsAndDifferBetweenFiles) {
  Read("one/a.csv", "title\nSame\nSame\n");
  const std::vector<std::string> first = ids_;
  ASSERT_THAT(first, SizeIs(2));
  EXPECT_NE(first[0], first[1]);
  Read("one/../one/a.csv", "title\nSame\nEdited\n");
  EXPECT_EQ(ids_, first);
  Read("two/a.csv", "title\nSame\nSame\n");
  EXPECT_THAT(ids_, testing::Each(testing::Not(testing::AnyOfArray(first))));
}

TEST_F(DocumentFileTest, GeneratesNoIdIfOtherRecordsHaveIds) {
  EXPECT_THAT(Read("a", "{\"title\": \"T\"}\n"s + kHeron),
              ElementsAre(HasSubstr("1: the document has no \"id\""), kHeron));
}

TEST_F(DocumentFileTest, ReportsTruncatedAndMalformedInput) {
  for (const std::string& whole : {CompressGzip(kLines), CompressZstd(kLines)}) {
    EXPECT_THAT(Read("a", whole.substr(0, whole.size() - 3)).back(), HasSubstr("truncated"));
  }
  EXPECT_THAT(Read("a", "["s + kFox + ",\n"), ElementsAre(kFox, HasSubstr("closing bracket")));
  EXPECT_THAT(Read("a", "["s + kFox + ",\n{\"n\": 1 2}, 3, " + kHeron + "]"),
              ElementsAre(kFox, HasSubstr("2: not valid JSON"), HasSubstr("object"), kHeron));
  EXPECT_THAT(Read("a.csv", "id,title,n\nTotal,,1.5\n"), ElementsAre(HasSubstr("totals")));
  EXPECT_THAT(Read("a.csv", "id,title,Title\n1,a,b\n"), ElementsAre(HasSubstr("two columns")));
}

TEST_F(DocumentFileTest, RejectsDecompressionBombsAndDeepNesting) {
  const std::string blanks(size_t{8} << 20, ' ');
  for (const std::string& part : {CompressGzip(blanks), CompressZstd(blanks)}) {
    std::string bomb;
    for (int i = 0; i < 1000; ++i) bomb += part;
    EXPECT_THAT(Read("bomb", bomb), ElementsAre(HasSubstr("compression bomb")));
  }
  const std::string deep = std::string(100'000, '[') + std::string(100'000, ']');
  rules_ = {{"title", "name"}};
  EXPECT_THAT(Read("a.json", R"([{"id": 1, "name": "N", "a": )" + deep + "}]"),
              ElementsAre(HasSubstr("30 deep")));
}

}  // namespace
}  // namespace fieldstone::indexer

#include "indexer/formats/line_reader.h"

#include <sys/resource.h>

#include <filesystem>
#include <vector>

#include "tests/indexer/test_files.h"
#include "tests/support/status_matchers.h"

namespace fieldstone::indexer {
namespace {

using namespace std::literals;
using absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;

// Returns "number:text" for each line.
std::vector<std::string> ReadNumberedLines(const std::string& path, size_t limit = 1 << 20) {
  LineReader reader = ValueOrDie(LineReader::Open(path, limit));
  std::vector<std::string> lines;
  while (const std::optional<Line> line = ValueOrDie(reader.Next())) {
    lines.push_back(std::to_string(line->number) + ":" +
                    std::string(line->too_long ? "(too long)" : line->text));
  }
  return lines;
}

std::string EncodeUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

using LineReaderTest = FileTest;

TEST_F(LineReaderTest, ReadsTheSameLinesInEveryEncodingAndLineEnding) {
  for (const std::string& bytes :
       {"one\n\ncafé\n"s, "one\n \t\ncafé"s, "one\r\n\r\ncafé\r\n\r\n"s, "one\r\rcafé\r"s,
        "\ufeffone\n\n\ufeffcafé\n"s, EncodeUtf16(u"\ufeffone\r\n\r\ncafé", false),
        EncodeUtf16(u"\ufeffone\n\ncafé\n", true)}) {
    EXPECT_THAT(ReadNumberedLines(Write("file", bytes)), ElementsAre("1:one", "3:café"))
        << testing::PrintToString(bytes);
  }
}

TEST_F(LineReaderTest, ReadsFilesShorterThanASignature) {
  EXPECT_THAT(ReadNumberedLines(Write("file", "")), IsEmpty());
  EXPECT_THAT(ReadNumberedLines(Write("file", "\ufeff")), IsEmpty());
  EXPECT_THAT(ReadNumberedLines(Write("file", "a")), ElementsAre("1:a"));
}

TEST_F(LineReaderTest, DecodesSurrogatePairsThatSpanTwoReads) {
  std::u16string wide = u"\ufeff";  // Puts every pair of surrogates off a four-byte boundary.
  std::string narrow = "1:";
  for (int i = 0; i < 100'000; ++i) {
    wide += u"😀";
    narrow += "😀";
  }
  EXPECT_TRUE(ReadNumberedLines(Write("file", EncodeUtf16(wide, false))) == std::vector{narrow});
}

TEST_F(LineReaderTest, FlagsExactlyTheLinesPastTheLimit) {
  const std::string huge(500'000, 'x');
  EXPECT_THAT(ReadNumberedLines(Write("file", "12345\r\n123456\n" + huge + "\nok\n" + huge), 5),
              ElementsAre("1:12345", "2:(too long)", "3:(too long)", "4:ok", "5:(too long)"));
}

TEST_F(LineReaderTest, DoesNotBufferALinePastTheLimit) {
  const std::string path = Write("file", "start");
  std::filesystem::resize_file(path, size_t{256} << 20);
  const auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const auto before = peak_kib();
  EXPECT_THAT(ReadNumberedLines(path), ElementsAre("1:(too long)"));
  EXPECT_LT(peak_kib() - before, 64 << 10);
}

TEST_F(LineReaderTest, TimesOutOnAnIdlePipeAndResumes) {
  Pipe pipe;
  LineReader reader = ValueOrDie(LineReader::Open(pipe.path(), 100));
  pipe.Write("first\nsec");
  EXPECT_EQ(ValueOrDie(reader.Next()).value_or(Line()).text, "first");
  EXPECT_THAT(reader.Next(Clock::now() + 10ms), FailsWith(StatusCode::kDeadlineExceeded, ""));
  pipe.Write("ond\n");
  EXPECT_EQ(ValueOrDie(reader.Next()).value_or(Line()).text, "second");
}

TEST_F(LineReaderTest, ReportsUnreadableFiles) {
  EXPECT_THAT(LineReader::Open(GetPath("gone"), 9),
              FailsWith(StatusCode::kFailedPrecondition, "gone: cannot be read: No such file"));
  EXPECT_THAT(LineReader::Open(GetPath(""), 9),
              FailsWith(StatusCode::kInvalidArgument, "is a directory"));
  EXPECT_THAT(ValueOrDie(LineReader::Open(Write("a.gz", "\x1f\x8b\x08\0\n"sv), 9)).Next(),
              FailsWith(StatusCode::kInvalidArgument, "a.gz: its compressed data is damaged"));
  EXPECT_THAT(ValueOrDie(LineReader::Open(Write("wide", EncodeUtf16(u"abc", false)), 9)).Next(),
              FailsWith(StatusCode::kInvalidArgument, "UTF-16"));
}

}  // namespace
}  // namespace fieldstone::indexer

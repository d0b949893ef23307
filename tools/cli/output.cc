#include "tools/cli/output.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/json_text.h"

namespace fieldstone::cli {
namespace {

int output_errno = 0;

// Returns the character at `offset`, negative if it is malformed, and moves past it.
UChar32 NextCharacter(std::string_view text, size_t& offset) {
  UChar32 character = 0;
  U8_NEXT(text.data(), offset, text.size(), character);  // NOLINT: ICU's macro.
  return character;
}

size_t TerminalWidth(std::string_view text) {
  size_t width = 0;
  for (size_t offset = 0; offset < text.size();) {
    const UChar32 character = NextCharacter(text, offset);
    const int kind = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    if (u_charType(character) == U_NON_SPACING_MARK) continue;
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

}  // namespace

void Print(std::string_view text) {
  if (IsOutputOpen() && std::fwrite(text.data(), 1, text.size(), stdout) < text.size()) {
    output_errno = errno;
  }
}

void PrintLine(std::string_view text) {
  Print(text);
  Print("\n");
}

absl::Status PrintJson(const google::protobuf::Message& message) {
  std::string json;
  AppendJson(message, json, JsonDefaults::kWrite, JsonDocuments::kAsFields);
  PrintLine(json);
  return absl::OkStatus();
}

void PrintTable(std::string_view alignment, std::vector<std::vector<std::string>> rows) {
  std::vector<size_t> widths(alignment.size());
  for (std::vector<std::string>& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = ToPrintable(row[column]);
      widths[column] = std::max(widths[column], TerminalWidth(row[column]));
    }
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string& cell = row[column];
      const std::string padding(widths[column] - TerminalWidth(cell), ' ');
      absl::StrAppend(&line, alignment[column] == 'r' ? padding + cell : cell + padding, "  ");
    }
    absl::StripTrailingAsciiWhitespace(&line);
    PrintLine(line);
  }
}

bool IsOutputOpen() { return output_errno == 0; }

absl::Status FlushOutput() {
  if (IsOutputOpen() && std::fflush(stdout) != 0) output_errno = errno;
  if (IsOutputOpen() || output_errno == EPIPE) return absl::OkStatus();
  return absl::DataLossError("cannot write to standard output: " +
                             std::generic_category().message(output_errno));
}

void PrintToStderr(std::string_view line) {
  // There is nowhere to report a failure to.
  static_cast<void>(std::fputs((ToPrintable(line) + "\n").c_str(), stderr));
}

void PrintWarning(std::string_view message) {
  PrintToStderr("fieldstone: " + std::string(message));
}

std::string ToPrintable(std::string_view text, size_t max_characters) {
  std::string printable;
  for (size_t offset = 0, characters = 0; offset < text.size(); ++characters) {
    if (characters == max_characters) return printable + "…";
    const size_t start = offset;
    const UChar32 character = NextCharacter(text, offset);
    if (character >= 0 && u_isUWhiteSpace(character) != 0) {
      printable += ' ';
    } else if (character < 0 || u_charType(character) == U_CONTROL_CHAR ||
               u_hasBinaryProperty(character, UCHAR_BIDI_CONTROL) != 0) {
      printable += "\ufffd";
    } else {
      printable += text.substr(start, offset - start);
    }
  }
  return printable;
}

std::string FormatCount(double count) {
  std::string digits = absl::StrFormat("%.0f", count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string FormatCount(double count, std::string_view noun) {
  return absl::StrCat(FormatCount(count), " ", std::string(noun), count == 1 ? "" : "s");
}

std::string FormatBytes(double bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return absl::StrFormat("%.*f %s", unit > 0 && bytes < 10 ? 1 : 0, bytes, kUnits[unit]);
}

}  // namespace fieldstone::cli

#include "indexer/formats/markdown.h"

#include <md4c.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "indexer/formats/html_text.h"

namespace fieldstone::indexer {
namespace {

std::string GetBlockTag(MD_BLOCKTYPE type, const void* detail) {
  switch (type) {
    case MD_BLOCK_H:
      return absl::StrCat("h", static_cast<const MD_BLOCK_H_DETAIL*>(detail)->level);
    case MD_BLOCK_P:
      return "p";
    case MD_BLOCK_CODE:
      return "pre";
    case MD_BLOCK_QUOTE:
    case MD_BLOCK_LI:
    case MD_BLOCK_TR:
      return "blockquote";  // Represents any secondary block.
    default:
      return "";
  }
}

// Renders HTML up to `max_bytes`. md4c's own renderer cannot be stopped, and a small file that
// refers repeatedly to one long link makes its output huge.
class HtmlWriter {
 public:
  explicit HtmlWriter(size_t max_bytes) : max_bytes_(max_bytes) {}

  // Each Write method returns nonzero to stop the parser.
  int WriteBlock(MD_BLOCKTYPE type, const void* detail, bool is_start) {
    depth_ += is_start ? 1 : -1;
    if (type == MD_BLOCK_H && !is_start) RemoveHeadingId();
    const std::string tag = GetBlockTag(type, detail);
    return Write(tag.empty() ? " " : absl::StrCat(is_start ? "<" : "</", tag, ">"));
  }

  int WriteSpan(MD_SPANTYPE type, const void* detail, bool is_start) {
    if (type == MD_SPAN_CODE) return Write(is_start ? "<code>" : "</code>");
    if (type == MD_SPAN_IMG) {
      image_depth_ += is_start ? 1 : -1;
      if (image_depth_ == (is_start ? 1 : 0)) return Write(is_start ? "<img alt=\"" : "\">");
    }
    if (type != MD_SPAN_A || image_depth_ > 0) return 0;
    if (!is_start) return Write("</a>");
    const MD_ATTRIBUTE& target = static_cast<const MD_SPAN_A_DETAIL*>(detail)->href;
    Write("<a href=\"");
    WriteEscaped({target.text, target.size});
    return Write("\">");
  }

  int WriteText(MD_TEXTTYPE type, std::string_view text) {
    if (type == MD_TEXT_ENTITY || (type == MD_TEXT_HTML && image_depth_ == 0)) return Write(text);
    return WriteEscaped(type == MD_TEXT_NULLCHAR ? " " : text);
  }

  absl::StatusOr<std::string> Finish(bool parsed) {
    if (parsed && !ExceedsLimits()) return std::move(html_);
    return absl::InvalidArgumentError(
        std::cmp_greater(depth_, kMaxElementDepth)
            ? absl::StrCat("its blocks nest more than ", kMaxElementDepth, " deep")
            : "its links or tables expand to many times the file's size");
  }

 private:
  bool ExceedsLimits() const {
    return html_.size() > max_bytes_ || std::cmp_greater(depth_, kMaxElementDepth);
  }

  int Write(std::string_view html) {
    if (!ExceedsLimits()) html_ += html;
    return ExceedsLimits() ? -1 : 0;
  }

  int WriteEscaped(std::string_view text) {
    for (size_t special; (special = text.find_first_of("&<\"")) != std::string_view::npos;) {
      Write(text.substr(0, special));
      if (Write(absl::StrCat("&#", int{text[special]}, ";")) != 0) return -1;
      text.remove_prefix(special + 1);
    }
    return Write(text);
  }

  // Removes the explicit id of a heading such as "## Limits {#limits}".
  void RemoveHeadingId() {
    const size_t start = html_.find_last_of(" >") + 1;
    if (html_.ends_with('}') && html_.compare(start, 2, "{#") == 0) html_.resize(start);
  }

  const size_t max_bytes_;
  std::string html_;
  int depth_ = 0;
  int image_depth_ = 0;  // The number of open images, whose text goes into an attribute.
};

HtmlWriter& GetHtmlWriter(void* writer) { return *static_cast<HtmlWriter*>(writer); }

template <bool is_start>
int OnBlock(MD_BLOCKTYPE type, void* detail, void* writer) {
  return GetHtmlWriter(writer).WriteBlock(type, detail, is_start);
}

template <bool is_start>
int OnSpan(MD_SPANTYPE type, void* detail, void* writer) {
  return GetHtmlWriter(writer).WriteSpan(type, detail, is_start);
}

int OnText(MD_TEXTTYPE type, const MD_CHAR* text, MD_SIZE size, void* writer) {
  return GetHtmlWriter(writer).WriteText(type, {text, size});
}

}  // namespace

absl::StatusOr<std::string> ConvertMarkdownToHtml(std::string_view markdown) {
  if (markdown.size() > kMaxMarkdownBytes) {
    return absl::InvalidArgumentError(absl::StrCat("is larger than the limit of ",
                                                   kMaxMarkdownBytes >> 20,
                                                   " MiB for Markdown: split it into several"));
  }
  constexpr MD_PARSER kParser = {
      .flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS,
      .enter_block = OnBlock<true>,
      .leave_block = OnBlock<false>,
      .enter_span = OnSpan<true>,
      .leave_span = OnSpan<false>,
      .text = OnText};
  HtmlWriter writer((size_t{1} << 20) + (16 * markdown.size()));
  return writer.Finish(md_parse(markdown.data(), markdown.size(), &kParser, &writer) == 0);
}

}  // namespace fieldstone::indexer

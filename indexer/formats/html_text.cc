#include "indexer/formats/html_text.h"

#include <libxml/HTMLparser.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "indexer/formats/block_text.h"
#include "indexer/formats/string_util.h"

namespace fieldstone::indexer {
namespace {

class KeywordSet {
 public:
  explicit KeywordSet(const char* list) : words_(absl::StrSplit(list, ' ')) {}

  bool Contains(absl::string_view word) const { return words_.contains(word); }
  bool ContainsAnyOf(absl::string_view list) const {
    for (const absl::string_view word :
         absl::StrSplit(list, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
      if (Contains(absl::AsciiStrToLower(word))) return true;
    }
    return false;
  }

 private:
  absl::flat_hash_set<absl::string_view> words_;
};

const KeywordSet kBlockElements(
    "address article aside blockquote body caption center dd details div dl dt fieldset "
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section "
    "summary table title tr ul");
// Any other element is a word boundary.
const KeywordSet kInlineElements(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp "
    "small span strike strong sub sup time tt u var wbr");
const KeywordSet kIgnoredElements(
    "audio button canvas datalist dialog iframe math noscript object pre rp rt script select style "
    "svg template textarea video xmp");
// The parser does not know that these have no content, and puts their siblings inside them.
const KeywordSet kHtml5VoidElements("embed source track wbr");
const KeywordSet kCodeElements("code kbd samp tt var");
const KeywordSet kSecondaryElements("aside blockquote dd details figure li table");
const KeywordSet kContentElements("article body h1 h2 h3 h4 h5 h6 html section");
const KeywordSet kNavigationRoles("contentinfo doc-toc menu menubar navigation search");
// The class names that site generators and their themes use for navigation.
const KeywordSet kNavigationClasses(
    "breadcrumb breadcrumbs footer nav navbar navfooter navheader navigation pagination sidebar "
    "site-footer skip-link sphinxsidebar table-of-contents toc");
const KeywordSet kNavigationIds("breadcrumbs footer menu nav navbar navigation sidebar toc");
const KeywordSet kPermalinkSymbols("# ¶ § 🔗 \u200b");
const KeywordSet kIgnoredClasses(
    "anchor-link arithmatex hash-link header-anchor headerlink katex katex-display linenos math "
    "mathjax mwe-math-element");
const KeywordSet kRobotNames("bingbot googlebot robots x-robots-tag");

class HtmlElement {
 public:
  HtmlElement(const xmlChar* name, const xmlChar** attributes)
      : name_(ToStringView(name)), attributes_(attributes) {}

  absl::string_view name() const { return name_; }

  std::optional<absl::string_view> FindAttribute(absl::string_view attribute) const {
    for (const xmlChar** pair = attributes_; pair != nullptr && pair[0] != nullptr; pair += 2) {
      if (ToStringView(pair[0]) == attribute) return ToStringView(pair[1]);
    }
    return std::nullopt;
  }
  absl::string_view GetAttribute(absl::string_view attribute) const {
    return FindAttribute(attribute).value_or("");
  }

  bool IsHeading() const {
    return name_.size() == 2 && name_[0] == 'h' && name_[1] >= '1' && name_[1] <= '6';
  }
  bool IsMain() const { return name_ == "main" || GetAttribute("role") == "main"; }

  bool IsIgnored() const {
    if (kIgnoredElements.Contains(name_)) return true;
    if (kContentElements.Contains(name_) || IsMain()) return false;
    const std::optional<absl::string_view> hidden = FindAttribute("hidden");
    return (hidden && *hidden != "until-found") ||
           kIgnoredClasses.ContainsAnyOf(GetAttribute("class"));
  }

  bool IsNavigation() const {
    if (name_ == "nav" || kNavigationRoles.ContainsAnyOf(GetAttribute("role"))) return true;
    if (kContentElements.Contains(name_)) return false;
    // A section's id is made from its heading, which may be any word.
    return kNavigationClasses.ContainsAnyOf(GetAttribute("class")) ||
           (kBlockElements.Contains(name_) && GetAttribute("class") != "section" &&
            kNavigationIds.ContainsAnyOf(GetAttribute("id")));
  }

 private:
  static absl::string_view ToStringView(const xmlChar* text) {
    return absl::NullSafeStringView(reinterpret_cast<const char*>(text));
  }

  absl::string_view name_;
  const xmlChar** attributes_;
};

// How text is treated, given the element that contains it and that element's ancestors.
struct ElementContext {
  bool ignored = false;
  bool navigation = false;  // Unlike `ignored`, it ends at a <main> within.
  bool banner = false;      // In the site's header, where only a heading can belong to the page.
  bool in_main = false;
  bool in_article = false;
  bool in_noscript = false;
  bool secondary = false;
  bool code = false;
  bool title = false;
  bool link = false;
  bool paragraph = false;
  uint8_t heading_level = 0;
};

class TextExtractor {
 public:
  // Returns false if the element is nested deeper than kMaxElementDepth.
  bool StartElement(const HtmlElement& element) {
    const ElementContext outer = context_stack_.back();
    AddBoundary(element.name());
    context_stack_.push_back(outer.ignored || kHtml5VoidElements.Contains(element.name())
                                 ? outer
                                 : ComputeContext(element, outer));
    if (context_stack_.back().in_main && !outer.in_main && !std::exchange(has_main_, true)) {
      DropPreamble();
    }
    context_stack_.back().in_noscript =
        outer.in_noscript || (!outer.ignored && element.name() == "noscript");
    if (!context_stack_.back().ignored) CollectMetadata(element, outer);
    if (element.name() == "meta" && (!outer.ignored || outer.in_noscript)) {
      CollectDirective(element);
    }
    return !is_too_deep();
  }

  void EndElement(const HtmlElement& element) {
    if (context_stack_.size() == 1) return;
    const ElementContext& outer = context_stack_[context_stack_.size() - 2];
    if (context_stack_.back().link && !outer.link) EndLink();
    if (context_stack_.back().heading_level != outer.heading_level) EndBlock();
    AddBoundary(element.name());
    context_stack_.pop_back();
  }

  void AddText(std::string_view text) {
    const ElementContext& context = context_stack_.back();
    if (!IsExtracted(context)) return;
    const bool is_permalink = context.link && context.heading_level > 0 &&
                              kPermalinkSymbols.Contains({text.data(), text.size()});
    if (is_permalink) return;
    block_.Add(text, context.code);
    if (context.link) link_text_.Add(text, /*is_code=*/true);
  }

  bool is_too_deep() const { return context_stack_.size() > kMaxElementDepth; }

  HtmlText Finish() {
    EndBlock();
    if (page_.main_heading.empty()) page_.main_heading = opening_heading_;
    if (page_.title.empty() && page_.main_heading.empty()) page_.main_heading = banner_heading_;
    return std::move(page_);
  }

 private:
  static ElementContext ComputeContext(const HtmlElement& element, ElementContext context) {
    const absl::string_view name = element.name();
    const bool is_site_level = !context.in_main && !context.in_article;
    context.ignored = element.IsIgnored();
    context.navigation |=
        element.IsNavigation() || (is_site_level && (name == "aside" || name == "footer"));
    context.banner |=
        (is_site_level && name == "header") || element.GetAttribute("role") == "banner";
    context.in_article |= name == "article" || name == "section";
    context.secondary |= kSecondaryElements.Contains(name);
    context.code |= kCodeElements.Contains(name);
    context.title = name == "title";
    context.link |= name == "a" && element.FindAttribute("href");
    if (kBlockElements.Contains(name)) context.paragraph = name == "p";
    if (element.IsHeading()) context.heading_level = name[1] - '0';
    return element.IsMain() ? ElementContext{.ignored = context.ignored, .in_main = true} : context;
  }

  bool IsExtracted(const ElementContext& context) const {
    if (context.ignored || context.navigation) return false;
    if (context.title) return true;
    return (context.in_main || !has_main_) && (!context.banner || context.heading_level > 0);
  }

  // Handles the start or end tag of `name`, in the context that precedes the tag.
  void AddBoundary(absl::string_view name) {
    if (kBlockElements.Contains(name) && context_stack_.back().heading_level == 0) EndBlock();
    if (!kInlineElements.Contains(name)) AddText(" ");
  }

  void CollectMetadata(const HtmlElement& element, const ElementContext& outer) {
    const absl::string_view name = element.name();
    if (context_stack_.back().link && !outer.link) {
      link_target_ = std::string(element.GetAttribute("href"));
    } else if (name == "img" && outer.link && IsExtracted(outer)) {
      link_text_.Add(std::string(element.GetAttribute("alt")), /*is_code=*/true);
    } else if (name == "base" && page_.base_url.empty()) {
      page_.base_url = std::string(element.GetAttribute("href"));
    } else if (name == "meta") {
      const std::string key = absl::AsciiStrToLower(element.GetAttribute("name"));
      BlockText content;
      content.Add(std::string(element.GetAttribute("content")), /*is_code=*/true);
      if (key == "keywords") {
        page_.keywords = content.Take();
      } else if (key == "description" || (element.GetAttribute("property") == "og:description" &&
                                          page_.description.empty())) {
        page_.description = content.Take();
      }
    }
  }

  void CollectDirective(const HtmlElement& meta) {
    const absl::string_view name =
        meta.FindAttribute("name").value_or(meta.GetAttribute("property"));
    if (kRobotNames.ContainsAnyOf(name) ||
        kRobotNames.ContainsAnyOf(meta.GetAttribute("http-equiv"))) {
      absl::StrAppend(&page_.robots, meta.GetAttribute("content"), ",");
    } else if (absl::AsciiStrToLower(meta.GetAttribute("http-equiv")) == "refresh" &&
               page_.refresh.empty()) {
      page_.refresh = std::string(meta.GetAttribute("content"));
      page_.refresh_in_noscript = context_stack_.back().in_noscript;
    }
  }

  // Discards the content before <main>, which belongs to the site's template, except the page's
  // heading.
  void DropPreamble() {
    EndBlock();
    if (!page_.main_heading.empty()) banner_heading_ = std::exchange(page_.main_heading, {});
    page_.headings.clear();
    if (!banner_heading_.empty()) page_.headings.push_back(banner_heading_);
    opening_heading_.clear();
    page_.first_paragraph.clear();
    page_.body.clear();
    page_.links.clear();
  }

  void EndLink() {
    std::string text = link_text_.Take();
    if (!text.empty()) page_.links.push_back({std::move(link_target_), std::move(text)});
  }

  void EndBlock() {
    std::string text = block_.Take();
    const ElementContext& context = context_stack_.back();
    if (text.empty()) return;
    if (context.title) {
      if (page_.title.empty()) page_.title = std::move(text);
    } else if (context.heading_level > 0) {
      AddHeading(std::move(text), context);
    } else {
      if (context.paragraph && !context.secondary && page_.first_paragraph.empty()) {
        page_.first_paragraph = text;
      }
      page_.body.append(page_.body.empty() ? "" : "\n").append(text);
    }
  }

  void AddHeading(std::string text, const ElementContext& context) {
    const auto set_if_empty = [&](std::string& target) {
      if (target.empty()) target = text;
    };
    if (context.heading_level == 1) {
      set_if_empty(context.banner ? banner_heading_ : page_.main_heading);
    }
    if (!context.banner && page_.body.empty()) set_if_empty(opening_heading_);
    page_.headings.push_back(std::move(text));
  }

  std::vector<ElementContext> context_stack_{ElementContext()};
  bool has_main_ = false;
  BlockText block_;
  BlockText link_text_;
  std::string link_target_;
  std::string opening_heading_;
  std::string banner_heading_;
  HtmlText page_;
};

// The parser's input callback. Parsing time is quadratic in the number of a tag's attributes, and
// this callback is the only way to stop the parser inside a tag.
struct ParserInput {
  static int Read(void* self, char* buffer, int size) {
    ParserInput& input = *static_cast<ParserInput*>(self);
    const size_t count = input.has_too_many_attributes() ? 0 : input.remaining.copy(buffer, size);
    input.remaining.remove_prefix(count);
    return static_cast<int>(count);
  }

  // The parser's attribute array has two slots per attribute, and grows by doubling.
  bool has_too_many_attributes() const { return parser.maxatts > 4 * kMaxTagAttributes; }

  std::string_view remaining;
  const htmlParserCtxt& parser;
};

TextExtractor& GetExtractor(void* parser) {
  return *static_cast<TextExtractor*>(static_cast<htmlParserCtxtPtr>(parser)->_private);
}

htmlSAXHandler MakeSaxHandlers() {
  htmlSAXHandler handlers{};
  handlers.startElement = [](void* parser, const xmlChar* name, const xmlChar** attributes) {
    if (!GetExtractor(parser).StartElement(HtmlElement(name, attributes))) {
      xmlStopParser(static_cast<htmlParserCtxtPtr>(parser));
    }
  };
  handlers.endElement = [](void* parser, const xmlChar* name) {
    if (!GetExtractor(parser).is_too_deep()) {
      GetExtractor(parser).EndElement(HtmlElement(name, nullptr));
    }
  };
  handlers.characters = [](void* parser, const xmlChar* text, int size) {
    GetExtractor(parser).AddText({reinterpret_cast<const char*>(text), static_cast<size_t>(size)});
  };
  handlers.ignorableWhitespace = handlers.characters;
  return handlers;
}

}  // namespace

absl::StatusOr<HtmlText> ExtractHtmlText(std::string_view html) {
  static std::once_flag initialized;
  std::call_once(initialized, xmlInitParser);
  const std::unique_ptr<htmlParserCtxt, void (*)(htmlParserCtxtPtr)> parser(htmlNewParserCtxt(),
                                                                            htmlFreeParserCtxt);
  TextExtractor extractor;
  *parser->sax = MakeSaxHandlers();
  parser->_private = &extractor;
  constexpr int kOptions = HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING |
                           HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC | int{XML_PARSE_HUGE};
  ParserInput input{html, *parser};
  htmlCtxtReadIO(parser.get(), ParserInput::Read, nullptr, &input, nullptr, "UTF-8", kOptions);
  if (input.has_too_many_attributes()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a tag has more than ", kMaxTagAttributes, " attributes"));
  }
  if (extractor.is_too_deep()) {
    return absl::InvalidArgumentError(
        absl::StrCat("its elements nest more than ", kMaxElementDepth, " deep"));
  }
  return extractor.Finish();
}

std::string FindDeclaredEncoding(std::string_view html) {
  constexpr size_t kHeadBytes = 4096;
  const std::string head = ToLowerAscii(html.substr(0, kHeadBytes));
  for (const absl::string_view tag : absl::StrSplit(head, '<')) {
    const bool is_meta = tag.substr(0, 4) == "meta";
    if (!is_meta && tag.substr(0, 4) != "?xml") continue;
    const std::vector<absl::string_view> words = absl::StrSplit(
        tag.substr(0, tag.find('>')), absl::ByAnyChar(" \t\r\n\"'=;/?"), absl::SkipEmpty());
    const auto key = std::ranges::find(words, is_meta ? "charset" : "encoding");
    if (words.end() - key >= 2) return std::string(key[1]);
  }
  return "";
}

}  // namespace fieldstone::indexer

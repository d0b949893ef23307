#include "indexer/formats/transcoder.h"

#include <unicode/ucnv_cb.h>

#include <utility>

namespace fieldstone::indexer {
namespace {

// Text labelled with the first encoding of each pair is decoded as the second, its superset.
constexpr std::pair<const char*, const char*> kSupersets[] = {{"us-ascii", "windows-1252"},
                                                              {"iso-8859-1", "windows-1252"},
                                                              {"iso-8859-9", "windows-1254"},
                                                              {"iso-8859-11", "windows-874"},
                                                              {"tis-620", "windows-874"},
                                                              {"gb2312", "gb18030"},
                                                              {"gbk", "gb18030"},
                                                              {"euc-kr", "windows-949"}};

// Returns an empty string for an encoding that ICU does not know.
std::string_view GetCanonicalName(const char* encoding) {
  UErrorCode error = U_ZERO_ERROR;
  const char* const name = ucnv_getAlias(encoding, 0, &error);
  return name == nullptr ? "" : name;
}

const char* GetSuperset(const char* encoding) {
  const std::string_view name = GetCanonicalName(encoding);
  for (const auto& [subset, superset] : kSupersets) {
    if (!name.empty() && name == GetCanonicalName(subset)) return superset;
  }
  return encoding;
}

// The callback for invalid input. By default ICU writes a valid substitute and reports nothing. A
// lone surrogate cannot be converted to UTF-8, so the UTF-8 converter replaces it with
// kUndecodable.
void WriteLoneSurrogate(const void* /*context*/, UConverterToUnicodeArgs* arguments,
                        const char* /*bytes*/, int32_t /*size*/, UConverterCallbackReason reason,
                        UErrorCode* error) {
  if (reason > UCNV_IRREGULAR) return;
  constexpr UChar kLowSurrogate = 0xDC00;
  *error = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(arguments, &kLowSurrogate, 1, 0, error);
}

}  // namespace

Transcoder::Transcoder(const std::string& encoding)
    : from_(ucnv_open(GetSuperset(encoding.c_str()), &error_)), to_(ucnv_open("UTF-8", &error_)) {
  ucnv_setToUCallBack(from_.getAlias(), WriteLoneSurrogate, nullptr, nullptr, nullptr, &error_);
  ucnv_setSubstChars(to_.getAlias(), kUndecodable, 1, &error_);
}

bool Transcoder::Append(std::string_view bytes, bool last, std::string& text) {
  const size_t start = text.size();
  text.resize(start + UCNV_GET_MAX_BYTES_FOR_STRING(bytes.size(), 3));
  char* out = text.data() + start;
  const char* in = bytes.data();
  ucnv_convertEx(to_.getAlias(), from_.getAlias(), &out, text.data() + text.size(), &in,
                 in + bytes.size(), pivot_.data(), &pivot_read_, &pivot_write_,
                 pivot_.data() + pivot_.size(), /*reset=*/0, /*flush=*/last ? 1 : 0, &error_);
  text.resize(out - text.data());
  return ok();
}

}  // namespace fieldstone::indexer

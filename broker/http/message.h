#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// HTTP request and response types that do not depend on the server library.
namespace fieldstone::http {

inline constexpr char kJsonType[] = "application/json";

struct Request {
  // The value of the header with this lower-case name, or empty.
  std::string_view header(const std::string& name) const;

  std::string method;
  std::string path;
  std::map<std::string, std::string> parameters;
  // Names are in lower case. The values of a repeated header are joined with commas.
  std::map<std::string, std::string> headers;
  std::string body;
  // Whether the client has disconnected or the server is stopping. Valid until the response is
  // destroyed.
  std::function<bool()> is_cancelled;
};

struct Response {
  enum class Stream : uint8_t {
    kContinues,
    kEnded,
    // The connection is closed after this chunk, so that the client sees that the body is
    // incomplete.
    kAborted,
  };

  int status = 200;
  std::map<std::string, std::string> headers;
  std::string body;
  // If set, the body is streamed: this appends the next chunk, and may block.
  std::function<Stream(std::string& chunk)> read_next_chunk;
};

Response MakeResponse(std::string type, std::string body);

// Returns {"error": {"code", "status", "message", "details"}} and a line break. `details` has one
// google.rpc.ErrorInfo.
std::string FormatErrorJson(const absl::Status& error);

// Returns FormatErrorJson() with the HTTP status for the error's code.
Response MakeErrorResponse(const absl::Status& error);

// Returns a REQUEST_TOO_LARGE error, whose HTTP status is 413.
absl::Status RequestTooLargeError(const std::string& cause);

// Like QuoteExcerpt(), for arbitrary bytes: those that are not printable ASCII are escaped.
std::string QuoteBytes(std::string_view bytes);

}  // namespace fieldstone::http

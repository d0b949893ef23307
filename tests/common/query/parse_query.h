#pragma once

#include <string_view>

#include "common/base/status_macros.h"
#include "common/query/query_compiler.h"
#include "common/query/query_parser.h"

namespace fieldstone {

// Parses and compiles `text` with default options into `query`, which must be empty.
inline absl::Status ParseQuery(std::string_view text, QuerySyntax syntax, const Schema& schema,
                               CompiledQuery& query) {
  QueryTree tree;
  RETURN_IF_ERROR(QueryParser(schema, tree).ParseText(text, syntax));
  return QueryCompiler(tree, schema, {}, query).Compile();
}

}  // namespace fieldstone

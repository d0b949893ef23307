#pragma once

#include <memory>

#include "indexer/formats/record.h"

namespace fieldstone::indexer {

// If the first object of `values` is an action of Elasticsearch's bulk format, the returned reader
// joins each action with the document that follows it. Otherwise it returns the records of `values`
// unchanged.
std::unique_ptr<RecordReader> ReadBulkActions(std::unique_ptr<RecordReader> values);

}  // namespace fieldstone::indexer

#pragma once

#include <string>

#include "google/protobuf/util/json_util.h"
#include "gtest/gtest.h"

namespace fieldstone {

// Parses proto3 JSON, and fails the test if it is invalid.
template <typename Message>
Message FromJson(const std::string& json) {
  Message message;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(json, &message).ok()) << json;
  return message;
}

}  // namespace fieldstone

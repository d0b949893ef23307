find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests spend their time in the libraries, and compile in half the time unoptimised.
add_compile_options(-O0)
# GoogleTest's macros expand to much code, so larger batches would take over 1.5 GiB.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

# Adds a GoogleTest program of the sources in DIRECTORIES, linked with LIBRARIES. With LAUNCHER, ctest
# runs it as one test through that script, and otherwise runs each of its tests alone.
function(fieldstone_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LAUNCHER" "DIRECTORIES;LIBRARIES")
  fieldstone_list_sources(sources ${arg_DIRECTORIES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} fieldstone_test_support GTest::gmock_main)
  fieldstone_use_precompiled_header(${name})
  if(arg_LAUNCHER)
    add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${arg_LAUNCHER} $<TARGET_FILE:${name}>)
  else()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
  endif()
endfunction()

fieldstone_library(fieldstone_test_support DIRECTORIES support PUBLIC fieldstone_common GTest::gmock)
target_compile_definitions(fieldstone_test_support PUBLIC
  FIELDSTONE_PROGRAM="${PROJECT_BINARY_DIR}/fieldstone")

fieldstone_test(common_test
  DIRECTORIES common/api common/base common/config common/query common/schema common/scoring
    common/text
  LIBRARIES fieldstone_api fieldstone_config simdjson::simdjson ICU::uc ${STEMMER_LIBRARY})
fieldstone_test(rpc_test DIRECTORIES common/rpc LIBRARIES fieldstone_admission fieldstone_health)

fieldstone_library(fieldstone_shard_fixtures DIRECTORIES shard/fixtures
  PUBLIC fieldstone_shard fieldstone_test_support
  PRIVATE RocksDB::rocksdb-shared)
# The reference index reads every word for every query.
target_compile_options(fieldstone_shard_fixtures PRIVATE ${FIELDSTONE_COLD_CODE})
fieldstone_test(shard_test
  DIRECTORIES shard shard/check shard/index shard/query shard/segment shard/storage
  LIBRARIES fieldstone_shard_fixtures RocksDB::rocksdb-shared)
# One ctest test, so that Kafka starts once.
fieldstone_test(replication_test DIRECTORIES shard/replication
  LAUNCHER shard/replication/with_kafka.sh
  LIBRARIES fieldstone_replication PkgConfig::RDKAFKA)

fieldstone_library(fieldstone_broker_fixtures DIRECTORIES broker/fixtures
  PUBLIC fieldstone_broker fieldstone_shard_fixtures fieldstone_shard_server fieldstone_shard_service)
fieldstone_test(broker_test
  DIRECTORIES broker/catalog broker/documents broker/reindex broker/search broker/server
    broker/shard_client
  LIBRARIES fieldstone_broker_fixtures fieldstone_health)
fieldstone_test(http_test DIRECTORIES broker/http LIBRARIES fieldstone_http)

fieldstone_test(indexer_test DIRECTORIES indexer/formats indexer/loader
  LIBRARIES fieldstone_indexer PkgConfig::ZSTD ZLIB::ZLIB)

fieldstone_test(tools_test DIRECTORIES tools/backup tools/copy tools/relevance
  LIBRARIES fieldstone_backup fieldstone_broker_fixtures fieldstone_cli)
fieldstone_test(cli_test DIRECTORIES tools/cli LIBRARIES simdjson::simdjson)
target_compile_definitions(cli_test PRIVATE
  FIELDSTONE_PYTHON_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/python/search_example.py"
  FIELDSTONE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/tools/cli/data")
fieldstone_test(crash_test DIRECTORIES crash LIBRARIES fieldstone_grpc_client fieldstone_shard_fixtures)
add_dependencies(cli_test fieldstone)
add_dependencies(crash_test fieldstone)

add_test(NAME BackupCommands COMMAND /usr/bin/python3 -B -P -m unittest tools.backup.test_commands)
add_test(NAME LostWrites COMMAND /usr/bin/python3 -B -P -m unittest tools.backup.test_lost_writes)
set_tests_properties(BackupCommands LostWrites PROPERTIES ENVIRONMENT
  "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR};FIELDSTONE=$<TARGET_FILE:fieldstone>")
add_test(NAME Layers COMMAND /usr/bin/python3 -B -P ${CMAKE_CURRENT_SOURCE_DIR}/layers/test_layers.py)

find_program(QEMU qemu-x86_64)
if(QEMU AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT FIELDSTONE_SANITIZE)
  add_test(NAME RunsOnTheOldestProcessor
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/cli/oldest_processor_test.sh $<TARGET_FILE:fieldstone>)
endif()

add_subdirectory(fuzz)
add_subdirectory(operations)

# Gives clang-tidy the example's flags. scripts/package-test builds it against the installed package.
add_library(cpp_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/search_example.cc)
target_include_directories(cpp_example PRIVATE ${FIELDSTONE_CLIENT_HEADERS})
target_link_libraries(cpp_example PRIVATE fieldstone_grpc_client)

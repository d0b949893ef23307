set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Most of a source's compile time goes to its headers, so a library's sources are compiled in
# batches. File-local names must therefore be unique within a library.
option(CMAKE_UNITY_BUILD "Compile several sources as one translation unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24 CACHE STRING "The sources in each translation unit")

# The options of code whose speed does not matter, which then compiles in two thirds of the time.
set(FIELDSTONE_COLD_CODE $<$<CONFIG:Release>:-O1>)

# GCC otherwise collects its garbage from 128 MiB on. This makes the same code, sooner.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)

# Fused multiply-adds round differently, and scores must be the same on every machine.
add_compile_options(-ffp-contract=off)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  # A forked mold holds its output open after it returns, and running that fails as "text file busy".
  add_link_options(-fuse-ld=mold -Wl,--no-fork)
endif()

set(FIELDSTONE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
if(FIELDSTONE_SANITIZE)
  add_compile_options(-fsanitize=${FIELDSTONE_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${FIELDSTONE_SANITIZE})
endif()

if(FIELDSTONE_SANITIZE MATCHES thread)
  # Under this macro protobuf's headers lay messages out differently from its library.
  add_compile_options(-U__SANITIZE_THREAD__)
endif()

option(FIELDSTONE_WERROR "Treat compiler warnings as errors" ON)

# What all of the project's own code is built with.
add_library(fieldstone_options INTERFACE)
target_include_directories(fieldstone_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(fieldstone_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${FIELDSTONE_WERROR}>:-Werror>
  # GCC takes every source of a unity build for a header.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

option(FIELDSTONE_FUZZ "Link the targets of tests/fuzz with libFuzzer; needs Clang" OFF)
if(FIELDSTONE_FUZZ)
  # Coverage of the project's own code alone guides the fuzzer.
  target_compile_options(fieldstone_options INTERFACE -fsanitize=fuzzer-no-link)
endif()

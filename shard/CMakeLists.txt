fieldstone_library(fieldstone_shard
  DIRECTORIES . check index query segment segment/kernels storage
  EXCLUDE kernels_avx2.cc kernels_avx512.cc
  PUBLIC fieldstone_common fieldstone_telemetry
  PRIVATE RocksDB::rocksdb-shared)
fieldstone_library(fieldstone_shard_server DIRECTORIES server
  PUBLIC fieldstone_admission fieldstone_rpc fieldstone_shard)
fieldstone_library(fieldstone_replication DIRECTORIES replication
  PUBLIC fieldstone_config fieldstone_shard_server
  PRIVATE PkgConfig::RDKAFKA)

# Only these two files, and functions marked FIELDSTONE_COUNTS_BITS, may use more than the baseline
# instruction set. kernel_choice.cc checks for the same features before it calls them.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(avx2 -O3 -mavx2 -mbmi -mbmi2 -mpopcnt)
  # GCC 12 warns of the deliberately undefined vectors inside its own intrinsics.
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512vl -mavx512vbmi2 -mprefer-vector-width=512
    -Wno-uninitialized $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_sources(fieldstone_shard PRIVATE
    segment/kernels/kernels_avx2.cc segment/kernels/kernels_avx512.cc)
  set_source_files_properties(segment/kernels/kernels_avx2.cc PROPERTIES COMPILE_OPTIONS "${avx2}")
  set_source_files_properties(segment/kernels/kernels_avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512}")
  # The loader picks among clones before a sanitizer is ready.
  if(NOT FIELDSTONE_SANITIZE)
    target_compile_definitions(fieldstone_shard PRIVATE FIELDSTONE_CLONE_FOR_POPCNT)
  endif()
endif()
set_source_files_properties(segment/kernels/kernels_portable.cc PROPERTIES COMPILE_OPTIONS -O3)
# A precompiled header fits only the options that it was made with.
file(GLOB kernels segment/kernels/kernels_*.cc)
set_source_files_properties(${kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

add_custom_target(fuzzers)

foreach(main libfuzzer_main seeds_main)
  add_library(${main} OBJECT ${main}.cc)
  target_link_libraries(${main} PRIVATE fieldstone_options)
endforeach()

# Adds the program `name`_fuzzer from the file of that name. Under the fuzz preset it is a fuzzer,
# and otherwise a test that runs its seeds.
function(fieldstone_fuzzer name)
  set(program ${name}_fuzzer)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE fieldstone_common ${ARGN})
  add_dependencies(fuzzers ${program})
  if(FIELDSTONE_FUZZ)
    target_link_libraries(${program} PRIVATE libfuzzer_main)
    target_compile_options(${program} PRIVATE -O1)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${program} PRIVATE seeds_main)
    add_test(NAME ${program}.RunsItsSeeds COMMAND ${program})
  endif()
endfunction()

fieldstone_fuzzer(analyzer)
fieldstone_fuzzer(document)
fieldstone_fuzzer(query)
fieldstone_fuzzer(segment fieldstone_shard_fixtures)

if(FIELDSTONE_FUZZ)
  # Tracing comparisons is slow, and helps little where the input is edits and not data.
  target_compile_options(fieldstone_shard PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

# Compiles the files below DIRECTORY into TARGET, as the definition of
# `std::span<const EmbeddedFile> FUNCTION()`, which HEADER declares.
function(fieldstone_embed target directory header function)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS
    ${directory}/*.css ${directory}/*.html ${directory}/*.js ${directory}/*.svg ${directory}/*.ts)
  add_custom_command(
    OUTPUT ${target}_files.cc
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${target}_files.cc -DDIRECTORY=${directory} "-DFILES=${files}"
      -DHEADER=${header} -DFUNCTION=${function} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${target}_files.cc)
  # scripts/lint parses the unity batches without running the command above.
  set_source_files_properties(${target}_files.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# The command above runs what follows.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  return()
endif()
set(source "#include \"${HEADER}\"\n\nusing std::operator\"\"sv;\n\n")
string(APPEND source "constexpr fieldstone::EmbeddedFile kFiles[] = {\n")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH name ${DIRECTORY} ${file})
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND source "    {\"${name}\", \"${bytes}\"sv},\n")
endforeach()
string(APPEND source
  "};\n\nstd::span<const fieldstone::EmbeddedFile> ${FUNCTION}() { return kFiles; }\n")
file(WRITE ${OUTPUT} "${source}")

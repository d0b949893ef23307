cmake_minimum_required(VERSION 3.25)
project(SearchExample LANGUAGES CXX)

find_package(Fieldstone 0.1 REQUIRED)

add_executable(search_example search_example.cc)
target_link_libraries(search_example PRIVATE Fieldstone::client)

cmake_minimum_required(VERSION 4.4)
project(Intarsia VERSION 0.1.0 LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Intarsia needs GCC 16 or newer, not ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

option(INTARSIA_PYTHON "Build the Python package" OFF)
option(INTARSIA_TESTS "Build the C++ tests and examples" OFF)
option(INTARSIA_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

include(cmake/Components.cmake)
add_subdirectory(src)
add_library(Intarsia::intarsia ALIAS intarsia_driver)
add_subdirectory(cli)

if(INTARSIA_PYTHON)
  add_subdirectory(python)
endif()

if(INTARSIA_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()

# Settings that every target of the project shares.
add_library(intarsia_settings INTERFACE)
target_include_directories(intarsia_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(intarsia_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare
  # The evaluator and the simulator must round exactly as written.
  -ffp-contract=off
  $<$<BOOL:${INTARSIA_WERROR}>:-Werror>)

# intarsia_component(<folder> <library>...)
# Builds the sources under src/<folder> as intarsia_<folder>, which may use the given libraries.
function(intarsia_component folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(intarsia_${folder} STATIC ${sources})
  target_link_libraries(intarsia_${folder} PUBLIC intarsia_settings ${ARGN})
endfunction()

# intarsia_test(<folder> <library>...)
# Builds the sources under tests/<folder> as the GoogleTest program <folder>_test.
function(intarsia_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${folder}_test PRIVATE INTARSIA_TEST_DIR="${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Optimising a test takes longer than running it.
  target_compile_options(${folder}_test PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test)
endfunction()

# intarsia_find_python_package(<variable> <package>)
# Unless the variable is set, sets it to the folder of an installed Python package, or to nothing.
function(intarsia_find_python_package variable package)
  if(NOT ${variable})
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
    execute_process(COMMAND ${Python_EXECUTABLE} -P -c
      "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    set(${variable} "${folder}" PARENT_SCOPE)
  endif()
endfunction()

find_package(CLI11 REQUIRED)

# The Python package links the commands too, so that a wheel holds the compiler once.
add_library(intarsia_cli STATIC bench.cpp cli.cpp commands.cpp explain.cpp explanation.cpp feeds.cpp kernels.cpp
  lanes.cpp npy.cpp page.cpp peak.cpp text.cpp timing.cpp)
target_include_directories(intarsia_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(intarsia_cli PRIVATE INTARSIA_VERSION="${PROJECT_VERSION}")
target_link_libraries(intarsia_cli PUBLIC intarsia_driver PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# In any kind of build, the loop that measures the peak must be fused multiply-adds on registers.
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")

if(NOT SKBUILD)
  add_executable(intarsia main.cpp)
  target_link_libraries(intarsia PRIVATE intarsia_cli)
  set_target_properties(intarsia PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

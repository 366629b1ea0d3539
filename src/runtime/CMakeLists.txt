# What the runtime needs besides its sources. Both libraries are used as headers only.
find_package(FlatBuffers REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(schema ${CMAKE_CURRENT_SOURCE_DIR}/description.fbs)
set(header ${CMAKE_CURRENT_BINARY_DIR}/description_generated.h)
add_custom_command(OUTPUT ${header} DEPENDS ${schema}
  COMMAND flatbuffers::flatc --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${schema})

intarsia_component(runtime intarsia_support Threads::Threads)
target_sources(intarsia_runtime PRIVATE ${header})
target_include_directories(intarsia_runtime SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${XXHASH_INCLUDE_DIR}
  $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)

# wgpu-native is opened at run time. Its header, and the version that must match, come from the wgpu package.
intarsia_find_python_package(INTARSIA_WGPU_PACKAGE wgpu)
set(wgpu_version_file ${INTARSIA_WGPU_PACKAGE}/backends/wgpu_native/__init__.py)
if(NOT EXISTS ${wgpu_version_file})
  message(FATAL_ERROR "Python has no wgpu package. Install it, or set Python_EXECUTABLE or INTARSIA_WGPU_PACKAGE.")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wgpu_version_file})
file(STRINGS ${wgpu_version_file} wgpu_version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" wgpu_version "${wgpu_version}")
set_property(SOURCE webgpu/api.cpp PROPERTY COMPILE_DEFINITIONS INTARSIA_WGPU_VERSION="${wgpu_version}")
target_include_directories(intarsia_runtime SYSTEM PRIVATE ${INTARSIA_WGPU_PACKAGE}/resources)

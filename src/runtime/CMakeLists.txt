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

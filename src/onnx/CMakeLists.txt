# The importer's parser is generated from the schema that the onnx Python package ships.
find_package(Protobuf REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -P -c "import importlib.util as u; print(u.find_spec('onnx').origin)"
  OUTPUT_VARIABLE onnx_module OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
cmake_path(REPLACE_FILENAME onnx_module onnx.proto OUTPUT_VARIABLE shipped_schema)
if(NOT onnx_module OR NOT EXISTS ${shipped_schema})
  message(FATAL_ERROR "${Python_EXECUTABLE} has no onnx package. Install it, or set Python_EXECUTABLE.")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped_schema})

# In a namespace of our own, the classes cannot clash with those of a program that also links ONNX.
file(READ ${shipped_schema} schema_text)
string(REPLACE "package onnx;" "package intarsia.onnx.proto;" schema_text "${schema_text}")
set(schema ${CMAKE_CURRENT_BINARY_DIR}/onnx.proto)
file(CONFIGURE OUTPUT ${schema} CONTENT "@schema_text@" @ONLY)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/onnx.pb.h)
add_custom_command(OUTPUT ${generated} DEPENDS ${schema}
  COMMAND protobuf::protoc --cpp_out=lite:. onnx.proto)
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)

intarsia_component(onnx intarsia_graph)
target_sources(intarsia_onnx PRIVATE ${generated})
target_include_directories(intarsia_onnx SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(intarsia_onnx PRIVATE protobuf::libprotobuf-lite)

# LLVM is linked statically and used through its C interface, so that it stays private to Intarsia and costs
# little to compile against.
find_program(INTARSIA_LLVM_CONFIG llvm-config-22 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(INTARSIA_ZSTD zstd REQUIRED)

function(query_llvm result)
  execute_process(COMMAND ${INTARSIA_LLVM_CONFIG} --link-static ${ARGN}
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(output UNIX_COMMAND "${output}")
  set(${result} ${output} PARENT_SCOPE)
endfunction()
query_llvm(llvm_headers --includedir)
query_llvm(llvm_libraries --libfiles x86codegen passes)

intarsia_component(target intarsia_kernel)
target_include_directories(intarsia_target SYSTEM PRIVATE ${llvm_headers})
target_link_libraries(intarsia_target PRIVATE ${llvm_libraries} ZLIB::ZLIB ${INTARSIA_ZSTD})
target_link_options(intarsia_target INTERFACE LINKER:--gc-sections LINKER:--exclude-libs,ALL)

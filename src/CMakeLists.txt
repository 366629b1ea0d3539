# The layers, lowest first. A folder includes only what it links here.
intarsia_component(support fmt::fmt ${CMAKE_DL_LIBS})
intarsia_component(index intarsia_support)
intarsia_component(ir intarsia_index)
intarsia_component(graph intarsia_ir)
add_subdirectory(onnx) # Links intarsia_graph.
intarsia_component(machine intarsia_index)
intarsia_component(kernel intarsia_ir intarsia_machine)
intarsia_component(plan intarsia_graph intarsia_machine)
intarsia_component(schedule intarsia_plan intarsia_kernel)
add_subdirectory(target) # Links intarsia_kernel.
add_subdirectory(runtime) # Links intarsia_support.
intarsia_component(driver intarsia_runtime intarsia_onnx intarsia_schedule intarsia_target nlohmann_json::nlohmann_json)
# The compile cache tells one build of the compiler from another by this.
target_link_options(intarsia_driver INTERFACE LINKER:--build-id=sha1)

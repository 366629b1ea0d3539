find_package(GTest REQUIRED)

intarsia_test(support intarsia_support)
intarsia_test(index intarsia_index)
intarsia_test(ir intarsia_graph intarsia_kernel)
intarsia_test(graph intarsia_graph)
intarsia_test(onnx intarsia_onnx)
target_include_directories(onnx_test SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/src/onnx) # The generated classes.
intarsia_test(plan intarsia_plan)
intarsia_test(runtime intarsia_runtime)
intarsia_test(driver intarsia_driver)
intarsia_test(kernel intarsia_driver)
intarsia_test(passes intarsia_driver)
intarsia_test(schedule intarsia_driver)

find_package(GTest REQUIRED)

intarsia_test(support intarsia_support)
intarsia_test(onnx intarsia_onnx)
target_include_directories(onnx_test SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/src/onnx) # The generated classes.
intarsia_test(runtime intarsia_runtime)
intarsia_test(driver intarsia_driver)

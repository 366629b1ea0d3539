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
intarsia_test(nvrtc intarsia_target)

foreach(library cuda_driver old_wgpu)
  add_library(${library} SHARED stand_ins/${library}.cpp)
  target_include_directories(${library} PRIVATE .)
  target_link_libraries(${library} PRIVATE intarsia_settings)
endforeach()
intarsia_find_python_package(INTARSIA_WGPU_PACKAGE wgpu)
intarsia_test(devices intarsia_runtime cuda_driver)
add_dependencies(devices_test old_wgpu)
target_include_directories(devices_test SYSTEM PRIVATE ${INTARSIA_WGPU_PACKAGE}/resources)
target_compile_definitions(devices_test PRIVATE
  INTARSIA_STAND_IN_DRIVER="$<TARGET_FILE:cuda_driver>" INTARSIA_OLD_WGPU="$<TARGET_FILE:old_wgpu>")

# Every test above opens the GPU libraries that Python's packages hold, where those are installed.
intarsia_find_python_package(INTARSIA_NVIDIA_PACKAGE nvidia)
file(GLOB webgpu_library ${INTARSIA_WGPU_PACKAGE}/resources/libwgpu_native-release.so)
file(GLOB nvrtc_library ${INTARSIA_NVIDIA_PACKAGE}/cu13/lib/libnvrtc.so.13)
get_directory_property(tests TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT
  INTARSIA_WEBGPU_LIBRARY=${webgpu_library} INTARSIA_NVRTC_LIBRARY=${nvrtc_library})

# ASan's dlopen forgets the caller's search path, by which NVRTC finds its builtins. And lavapipe is unloaded before
# the leak check, which then cannot see what it still points to.
set_property(TEST nvrtc APPEND PROPERTY ENVIRONMENT_MODIFICATION
  LD_LIBRARY_PATH=path_list_append:${INTARSIA_NVIDIA_PACKAGE}/cu13/lib)
set_property(TEST devices APPEND PROPERTY ENVIRONMENT VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1)

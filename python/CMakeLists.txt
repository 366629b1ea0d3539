find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  native/arrays.cpp native/dlpack.cpp native/kernels.cpp native/language.cpp native/module.cpp)
target_compile_definitions(_native PRIVATE INTARSIA_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE intarsia_cli Python::NumPy)
# Other packages in the process may bring their own LLVM, protobuf or C++ library, which must not meet ours.
target_link_options(_native PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION intarsia)
else()
  # The package is assembled from links, so that an edit to its Python takes effect without a build.
  set(package ${PROJECT_BINARY_DIR}/python/intarsia)
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/intarsia)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${source} intarsia/*.py intarsia/*.pyi intarsia/py.typed)
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    file(MAKE_DIRECTORY ${package}/${folder})
    file(CREATE_LINK ${source}/${file} ${package}/${file} SYMBOLIC)
  endforeach()

  # As much of an installed package's metadata as lets torch.compile find its backend.
  file(STRINGS ${PROJECT_SOURCE_DIR}/pyproject.toml entry_points REGEX "^entry-points\\.")
  list(TRANSFORM entry_points REPLACE "^entry-points\\.([^.]+)\\.(.+) = \"(.+)\"$" "[\\1]\n\\2 = \\3\n")
  set(metadata ${PROJECT_BINARY_DIR}/python/intarsia.dist-info)
  file(WRITE ${metadata}/entry_points.txt ${entry_points})
  file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: intarsia\nVersion: ${PROJECT_VERSION}\n")
endif()

# The layers, lowest first. A folder includes only what it links here.
intarsia_component(support fmt::fmt)
add_subdirectory(runtime) # Links intarsia_support.

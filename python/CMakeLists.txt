find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(fmt REQUIRED)

nanobind_add_module(_native NB_STATIC NB_DOMAIN tiepoint NB_SUPPRESS_WARNINGS)
tiepoint_sources(_native native)
tiepoint_target(_native)
target_compile_definitions(_native PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE tiepoint::tiepoint tiepoint_catalogue fmt::fmt)
target_link_options(_native PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL)
install(TARGETS _native LIBRARY DESTINATION tiepoint COMPONENT python EXCLUDE_FROM_ALL)

# The package is also laid out in the build tree, where the tests import it.
set(package ${PROJECT_BINARY_DIR}/python/tiepoint)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tiepoint tiepoint/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tiepoint/${module} ${package}/${module} SYMBOLIC)
endforeach()

# Every Highway target compiles each kernel again, so only AVX2, SSE4, NEON and the baseline are built.
# The kernels allow any number of lanes, but AVX-512 is untested: take HWY_AVX3 off this list to try it.
# SVE and RVV vectors have no size and cannot be members of a struct.
set(TIEPOINT_SKIPPED_TARGETS
    "HWY_SSSE3|HWY_AVX3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV"
    CACHE STRING "Highway targets that are not compiled")

# The rooms of lib/tiepoint/ that need neither OpenCV nor libvips.
set(TIEPOINT_ESTIMATOR_ROOMS core geometry ransac refine robust models estimate)

# The settings shared by every target of the project.
function(tiepoint_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-psabi -fno-math-errno)
  # GCC takes the parts of a unity file for headers, where private types would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Inside a project that chose no build type, the library would be many times slower.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  target_compile_definitions(${target} PRIVATE "HWY_DISABLED_TARGETS=(${TIEPOINT_SKIPPED_TARGETS})")
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden)
endfunction()

# Sets `result` to the names of the folders in `parent` that hold source files, at any depth.
function(tiepoint_folders result parent)
  cmake_path(ABSOLUTE_PATH parent NORMALIZE)
  file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${parent} ${parent}/*.cpp)
  list(FILTER folders INCLUDE REGEX "/")
  list(TRANSFORM folders REPLACE "/.*" "")
  list(REMOVE_DUPLICATES folders)
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Adds to `target` every source file under the given folders. With CMAKE_UNITY_BUILD each folder is
# compiled as one file, so that Eigen's templates are instantiated once. Two kinds of file stand
# alone: a Highway kernel, which includes itself again for each CPU, and one that configures Eigen.
function(tiepoint_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    cmake_path(GET folder FILENAME group)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    foreach(source ${sources})
      file(STRINGS ${source} marks REGEX "^#(include.*(foreach_target|/model-inl)\\.h|define EIGEN_)")
      if(marks MATCHES "EIGEN_")
        set_property(SOURCE ${source} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
      elseif(NOT marks)
        set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
      elseif(CMAKE_CXX_FLAGS MATCHES "sanitize=[a-z,-]*address")
        # Tracking the scope of each temporary vector keeps it in memory, at many times the cost.
        set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -fno-sanitize-address-use-after-scope)
      endif()
    endforeach()
  endforeach()
endfunction()

# Parses once what nearly every file of `target` includes, and any more headers that are given.
function(tiepoint_precompile target)
  target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h ${ARGN})
endfunction()

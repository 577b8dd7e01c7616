find_package(benchmark REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenCV 4.6 REQUIRED COMPONENTS calib3d features2d)

# Builds build/bench/NAME_bench from NAME.cpp. The tests' generators make its data.
function(tiepoint_bench name)
  add_executable(${name}_bench ${name}.cpp)
  tiepoint_target(${name}_bench)
  target_include_directories(${name}_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_bench PRIVATE TIEPOINT_ASSETS="${PROJECT_SOURCE_DIR}/assets")
  target_link_libraries(${name}_bench PRIVATE tiepoint::tiepoint fmt::fmt ${ARGN})
endfunction()

tiepoint_bench(estimators benchmark::benchmark_main opencv_calib3d)
tiepoint_bench(features benchmark::benchmark_main opencv_features2d)
tiepoint_bench(width)

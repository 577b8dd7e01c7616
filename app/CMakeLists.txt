find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCV 4.6 REQUIRED COMPONENTS calib3d) # Only for `compare`.
find_package(tomlplusplus REQUIRED)

add_executable(tiepoint_app)
tiepoint_target(tiepoint_app)
tiepoint_sources(tiepoint_app ../app)
tiepoint_precompile(tiepoint_app <nlohmann/json.hpp> <opencv2/core/mat.hpp>)
target_compile_definitions(tiepoint_app PRIVATE TIEPOINT_VERSION="${PROJECT_VERSION}")
target_link_libraries(tiepoint_app PRIVATE
  tiepoint::tiepoint tiepoint_catalogue CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  opencv_calib3d tomlplusplus::tomlplusplus)
target_link_options(tiepoint_app PRIVATE LINKER:--as-needed)
set_target_properties(tiepoint_app PROPERTIES OUTPUT_NAME tiepoint
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O1) # CLI11 compiles slowly.

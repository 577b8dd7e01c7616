find_package(Ceres 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)

# One test program per room, from the folder of that name.
function(tiepoint_tests room)
  add_executable(${room}_tests)
  tiepoint_target(${room}_tests)
  tiepoint_sources(${room}_tests ${room})
  target_include_directories(${room}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${room}_tests PRIVATE TIEPOINT_ASSETS="${PROJECT_SOURCE_DIR}/assets")
  target_compile_options(${room}_tests PRIVATE -O1) # Halves the time to compile.
  target_link_libraries(${room}_tests PRIVATE GTest::gmock_main fmt::fmt ${ARGN})
  add_test(NAME ${room} COMMAND ${room}_tests)
endfunction()

tiepoint_tests(core tiepoint::estimators)
tiepoint_tests(estimate tiepoint::estimators)

if(TIEPOINT_ESTIMATORS_ONLY)
  return()
endif()

find_package(OpenCV 4.6 REQUIRED COMPONENTS core imgproc)
tiepoint_tests(features tiepoint::tiepoint opencv_imgproc)
tiepoint_tests(io tiepoint::tiepoint opencv_imgproc PkgConfig::VIPS)
tiepoint_tests(stitch tiepoint::tiepoint opencv_imgproc)
tiepoint_tests(cloud tiepoint::tiepoint)
add_subdirectory(../examples/tutorial tutorial)
tiepoint_tests(tutorial tutorial_experiments)

if(TIEPOINT_APP)
  find_package(nlohmann_json REQUIRED)
  tiepoint_tests(app tiepoint::tiepoint opencv_imgproc nlohmann_json::nlohmann_json)
  target_compile_definitions(app_tests PRIVATE TIEPOINT_PROGRAM="$<TARGET_FILE:tiepoint_app>")
  add_dependencies(app_tests tiepoint_app)
endif()

find_package(Boost 1.74 REQUIRED)
find_package(Ceres 2.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(Threads REQUIRED)

add_library(tiepoint_estimators STATIC)
add_library(tiepoint::estimators ALIAS tiepoint_estimators)
tiepoint_target(tiepoint_estimators)
tiepoint_sources(tiepoint_estimators
  tiepoint/core tiepoint/ransac tiepoint/refine tiepoint/models tiepoint/estimate)
target_include_directories(tiepoint_estimators PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tiepoint_estimators
  PUBLIC Eigen3::Eigen hwy::hwy Threads::Threads
  PRIVATE Boost::headers Ceres::ceres fmt::fmt)

if(TIEPOINT_ESTIMATORS_ONLY)
  return()
endif()

find_package(OpenCV 4.6 REQUIRED COMPONENTS core imgproc features2d)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET GLOBAL vips-cpp gmodule-no-export-2.0)
pkg_get_variable(VIPS_LIBRARY_FOLDER vips libdir)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET liblzf)

add_library(tiepoint STATIC)
add_library(tiepoint::tiepoint ALIAS tiepoint)
tiepoint_target(tiepoint)
tiepoint_sources(tiepoint tiepoint/io tiepoint/features tiepoint/stitch tiepoint/cloud tiepoint/plot)
set_source_files_properties(tiepoint/io/vips.cpp PROPERTIES
  COMPILE_DEFINITIONS TIEPOINT_VIPS_LIBDIR="${VIPS_LIBRARY_FOLDER}")
target_link_libraries(tiepoint
  PUBLIC tiepoint::estimators opencv_core
  PRIVATE Boost::headers nlohmann_json::nlohmann_json
          Ceres::ceres fmt::fmt PkgConfig::VIPS PkgConfig::GLIB PkgConfig::LZF
          opencv_imgproc opencv_features2d)

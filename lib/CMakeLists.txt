include(../cmake/EstimatorDependencies.cmake)

# Every room that is not among the estimators' belongs to the library for photos.
tiepoint_folders(photo_rooms tiepoint)
list(REMOVE_ITEM photo_rooms ${TIEPOINT_ESTIMATOR_ROOMS})
list(TRANSFORM photo_rooms PREPEND tiepoint/)
list(TRANSFORM TIEPOINT_ESTIMATOR_ROOMS PREPEND tiepoint/ OUTPUT_VARIABLE estimator_rooms)

add_library(tiepoint_estimators STATIC)
add_library(tiepoint::estimators ALIAS tiepoint_estimators)
tiepoint_target(tiepoint_estimators)
tiepoint_sources(tiepoint_estimators ${estimator_rooms})
target_include_directories(tiepoint_estimators PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tiepoint_estimators
  PUBLIC Eigen3::Eigen hwy::hwy Threads::Threads
  PRIVATE Boost::headers Ceres::ceres fmt::fmt)
tiepoint_precompile(tiepoint_estimators)

if(TIEPOINT_ESTIMATORS_ONLY)
  return()
endif()

include(../cmake/PhotoDependencies.cmake)
find_package(nanoflann REQUIRED) # Only headers, so an installed library does not need it.
pkg_check_modules(VIPS REQUIRED vips>=8.14) # Not linked; see io/photo/libvips.h.

add_library(tiepoint STATIC)
add_library(tiepoint::tiepoint ALIAS tiepoint)
tiepoint_target(tiepoint)
tiepoint_sources(tiepoint ${photo_rooms})
target_compile_definitions(tiepoint PRIVATE TIEPOINT_VIPS_LIBDIR="${VIPS_LIBDIR}")
target_include_directories(tiepoint SYSTEM PRIVATE ${VIPS_INCLUDE_DIRS})
target_link_libraries(tiepoint
  PUBLIC tiepoint::estimators opencv_core
  PRIVATE Boost::headers nlohmann_json::nlohmann_json $<BUILD_INTERFACE:nanoflann::nanoflann>
          Ceres::ceres fmt::fmt PkgConfig::GLIB PkgConfig::FORMATS
          opencv_imgproc opencv_features2d)
tiepoint_precompile(tiepoint <opencv2/imgproc.hpp>)

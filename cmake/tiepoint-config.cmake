# Gives tiepoint::estimators and, if it was built, tiepoint::tiepoint. Ask for
# `COMPONENTS estimators` to need neither OpenCV nor libvips.
include(${CMAKE_CURRENT_LIST_DIR}/EstimatorDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/estimators.cmake)

if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/photos.cmake AND NOT tiepoint_FIND_COMPONENTS STREQUAL "estimators")
  include(${CMAKE_CURRENT_LIST_DIR}/PhotoDependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/photos.cmake)
endif()

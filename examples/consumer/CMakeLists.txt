# A project of its own that uses Tiepoint: installed, or fetched if TIEPOINT_GIT_URL is set.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(TIEPOINT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tiepoint GIT_REPOSITORY ${TIEPOINT_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tiepoint)
else()
  find_package(tiepoint 0.1 REQUIRED)
endif()

add_executable(estimate estimate.cpp)
target_link_libraries(estimate PRIVATE tiepoint::estimators)

if(TARGET tiepoint::tiepoint)
  add_executable(panorama panorama.cpp)
  target_link_libraries(panorama PRIVATE tiepoint::tiepoint)
endif()

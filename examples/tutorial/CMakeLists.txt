add_library(tutorial_experiments STATIC experiments.cpp)
tiepoint_target(tutorial_experiments)
target_include_directories(tutorial_experiments PUBLIC .)
target_link_libraries(tutorial_experiments PUBLIC tiepoint::estimators)

add_executable(tutorial main.cpp)
tiepoint_target(tutorial)
target_link_libraries(tutorial PRIVATE tutorial_experiments tiepoint::tiepoint fmt::fmt)
set_target_properties(tutorial PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

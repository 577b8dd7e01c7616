add_executable(circle circle.cpp)
tiepoint_target(circle)
target_include_directories(circle PRIVATE .) # Highway includes the file again by its name.
target_link_libraries(circle PRIVATE tiepoint::estimators)
set_target_properties(circle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

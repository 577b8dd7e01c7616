include(CMakePackageConfigHelpers)

# The headers that the docs show to users. Only these and what they include are installed.
set(public_headers estimate/*.h geometry/camera.h ransac/statistics.h)
set(photo_headers cloud/planes.h cloud/registration.h features/two_view.h io/camera_file.h
                  opencv/find_homography.h stitch/alignment_file.h stitch/stitch.h)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tiepoint)
set_target_properties(tiepoint_estimators PROPERTIES EXPORT_NAME estimators)
install(TARGETS tiepoint_estimators EXPORT estimators)
install(EXPORT estimators NAMESPACE tiepoint:: DESTINATION ${package_folder})
if(TARGET tiepoint)
  list(APPEND public_headers ${photo_headers})
  install(TARGETS tiepoint EXPORT photos)
  install(EXPORT photos NAMESPACE tiepoint:: DESTINATION ${package_folder})
endif()
if(TARGET tiepoint_app)
  install(TARGETS tiepoint_app)
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tiepoint)
endif()
list(TRANSFORM public_headers PREPEND ${PROJECT_SOURCE_DIR}/lib/tiepoint/)
install(CODE "set(source [[${PROJECT_SOURCE_DIR}/lib]])
              set(public [[${public_headers}]])
              set(destination [[${CMAKE_INSTALL_INCLUDEDIR}]])"
        SCRIPT cmake/InstallHeaders.cmake)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)

write_basic_package_version_file(tiepoint-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/tiepoint-config.cmake cmake/EstimatorDependencies.cmake
              cmake/PhotoDependencies.cmake ${PROJECT_BINARY_DIR}/tiepoint-config-version.cmake
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tiepoint authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libvips42 (>= 8.14)") # Loaded at run time, so not found by itself.
# The program runs without these. A project that links the libraries needs them.
file(STRINGS scripts/packages.txt development_packages REGEX "^(lib|nlohmann).*-dev$")
list(FILTER development_packages EXCLUDE REGEX "gtest|gmock|benchmark|cli11|nanoflann|toml|vips")
list(JOIN development_packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)

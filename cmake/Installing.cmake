include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tiepoint)
set_target_properties(tiepoint_estimators PROPERTIES EXPORT_NAME estimators)
install(TARGETS tiepoint_estimators EXPORT estimators)
install(EXPORT estimators NAMESPACE tiepoint:: DESTINATION ${package_folder})
if(TARGET tiepoint)
  install(TARGETS tiepoint EXPORT photos)
  install(EXPORT photos NAMESPACE tiepoint:: DESTINATION ${package_folder})
endif()
if(TARGET tiepoint_app)
  install(TARGETS tiepoint_app)
  install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/tiepoint)
endif()
install(DIRECTORY lib/tiepoint TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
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
list(FILTER development_packages EXCLUDE REGEX "gtest|gmock|benchmark|cli11|toml|vips")
list(JOIN development_packages ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)

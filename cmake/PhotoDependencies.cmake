# Read by the build and by the installed package.
find_package(OpenCV 4.6 REQUIRED COMPONENTS core imgproc features2d)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET gobject-2.0 gmodule-no-export-2.0)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET liblzf tinyxml2 yaml-cpp)

# Read by the build and by the installed package.
find_package(Boost 1.74 REQUIRED)
find_package(Ceres 2.1 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(Threads REQUIRED)

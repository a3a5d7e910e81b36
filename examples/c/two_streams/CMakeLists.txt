# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/two_streams
cmake_minimum_required(VERSION 3.16)
project(two_streams CXX)

find_package(tidegate 0.2 REQUIRED)

add_executable(two_streams main.cpp)
set_target_properties(two_streams PROPERTIES CXX_STANDARD 17)
target_compile_definitions(two_streams PRIVATE SHADER="${CMAKE_CURRENT_SOURCE_DIR}/scale.spv")
# Or tidegate::static.
target_link_libraries(two_streams PRIVATE tidegate::tidegate)

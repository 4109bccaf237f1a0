cmake_minimum_required(VERSION 3.25)
project(optimised LANGUAGES CXX)

add_compile_options(-O2)
add_link_options(-O2 $<$<CXX_COMPILER_ID:Clang>:-fuse-ld=lld>)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
set(CMAKE_UNITY_BUILD ON)

add_subdirectory("${BOBBIN_SOURCE}" bobbin)
add_executable(thread_locals thread_locals.cpp)
target_link_libraries(thread_locals PRIVATE bobbin::bobbin)

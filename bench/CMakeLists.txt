# bobbin's benchmark program and its C++ peers. scripts/bench builds and runs them.

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS context fiber)
find_package(TBB CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(bench_harness STATIC harness/harness.cpp)
target_compile_features(bench_harness PUBLIC cxx_std_20)
target_compile_options(bench_harness PUBLIC ${BOBBIN_WARNINGS})
target_include_directories(bench_harness PUBLIC .)

file(GLOB sources CONFIGURE_DEPENDS "bobbin/*.cpp")
bobbin_add_program(bobbin_bench ${sources})
target_link_libraries(bobbin_bench PRIVATE bench_harness bobbin::http)

file(GLOB sources CONFIGURE_DEPENDS "hooks/*.cpp")
add_library(hooks_bench_objects OBJECT ${sources})
target_link_libraries(hooks_bench_objects PUBLIC bench_harness bobbin::bobbin)
bobbin_use_client_libraries(hooks_bench_objects)
add_executable(hooked_bench)
target_link_libraries(hooked_bench PRIVATE hooks_bench_objects bobbin::hooks)
find_library(JEMALLOC jemalloc REQUIRED)
add_executable(jemalloc_bench)
target_link_libraries(jemalloc_bench PRIVATE hooks_bench_objects bobbin::hooks ${JEMALLOC})
add_executable(glibc_bench)
target_link_libraries(glibc_bench PRIVATE hooks_bench_objects)

# scripts/bench compiles these itself, to time that. This gives the linter their flags.
foreach(program IN ITEMS bobbin standard)
  add_library(build_time_${program} OBJECT EXCLUDE_FROM_ALL build_time/${program}.cpp)
  target_link_libraries(build_time_${program} PRIVATE bobbin::bobbin)
endforeach()

foreach(peer IN ITEMS asio fiber pthreads tbb)
  add_executable(${peer}_bench peers/cpp/${peer}.cpp)
  target_link_libraries(${peer}_bench PRIVATE bench_harness Threads::Threads)
endforeach()
target_link_libraries(asio_bench PRIVATE Boost::headers)
target_link_libraries(fiber_bench PRIVATE Boost::context Boost::fiber)
target_link_libraries(tbb_bench PRIVATE TBB::tbb)

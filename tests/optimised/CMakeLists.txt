# Builds the library and a program together at -O2 -flto, with each compiler, so that the optimiser sees every switch.

if(BOBBIN_SANITIZE)
  return()
endif()

foreach(compiler IN ITEMS g++ clang++-19)
  add_test(NAME LinkTimeOptimised.${compiler}
           COMMAND "${CMAKE_CTEST_COMMAND}"
                   --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/program" "${CMAKE_CURRENT_BINARY_DIR}/${compiler}"
                   --build-generator "${CMAKE_GENERATOR}" --build-noclean
                   --build-options "-DCMAKE_CXX_COMPILER=${compiler}" "-DBOBBIN_SOURCE=${PROJECT_SOURCE_DIR}"
                                   -DCMAKE_UNITY_BUILD=ON
                   --test-command thread_locals)
  set_tests_properties(LinkTimeOptimised.${compiler} PROPERTIES TIMEOUT 900 PROCESSORS 2 LABELS nested)
endforeach()

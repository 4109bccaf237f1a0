add_test(NAME CompileErrors.ACallableOfTheWrongShapeGetsOneShortError
         COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DHEADERS=${PROJECT_SOURCE_DIR}/include"
                 "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/wrong_shapes.cxx"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/check_errors.cmake")

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE genreg::genreg)

genreg_test_program(genreg_dll_tests host.cpp)
target_link_libraries(genreg_dll_tests PRIVATE plugin)

# Settings for the project's own tests, examples and benchmarks. None of them reaches a user's build.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(MSVC)
  set(GENREG_WARNINGS /W4 /permissive-)
else()
  set(GENREG_WARNINGS
    -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wcast-qual
    -Wundef -Wformat=2 -Wnon-virtual-dtor -Wdouble-promotion)
endif()

function(genreg_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE genreg::genreg)
  target_compile_options(${name} PRIVATE ${GENREG_WARNINGS})
endfunction()

find_package(Threads REQUIRED)

foreach(example quick_start find_stale_handle streaming)
  genreg_program(${example} ${example}.cpp)
  add_test(NAME example_${example} COMMAND ${example})
endforeach()
target_link_libraries(streaming PRIVATE Threads::Threads)

# The report names files as the compiler saw them; this keeps the checkout's place out of it.
if(NOT MSVC)
  target_compile_options(find_stale_handle PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()

find_package(Threads)

foreach(example quick_start find_stale_handle streaming)
  genreg_program(${example} ${example}.cpp)
  if(NOT (EMSCRIPTEN AND example STREQUAL streaming)) # no threads there
    add_test(NAME example_${example} COMMAND ${example})
  endif()
endforeach()
target_link_libraries(streaming PRIVATE $<TARGET_NAME_IF_EXISTS:Threads::Threads>)

# The report names files as the compiler saw them; this keeps the checkout's place out of it.
if(NOT MSVC)
  target_compile_options(find_stale_handle PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()

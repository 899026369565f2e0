find_package(Threads)

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  include(FetchContent)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.4.0 GIT_SHALLOW TRUE)
  FetchContent_MakeAvailable(Catch2)
  set(Catch2_VERSION_MAJOR 3)
endif()

if(Catch2_VERSION_MAJOR EQUAL 2)
  add_library(catch_main STATIC support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
else()
  add_library(catch_main INTERFACE)
  target_link_libraries(catch_main INTERFACE Catch2::Catch2WithMain)
endif()

function(genreg_test_program name)
  genreg_program(${name} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/support/target.cpp)
  target_compile_definitions(${name} PRIVATE GENREG_CATCH_VERSION=${Catch2_VERSION_MAJOR})
  target_link_libraries(${name} PRIVATE catch_main $<TARGET_NAME_IF_EXISTS:Threads::Threads>)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

genreg_test_program(genreg_tests
  00_founding_scenarios.cpp
  handles.cpp resolve.cpp resolve_each.cpp release.cpp frames.cpp slots.cpp leases.cpp reentry.cpp
  fences.cpp gpu_lifetimes.cpp epochs.cpp imports.cpp pending.cpp pins.cpp unique_lease.cpp
  transient_pool.cpp timeline.cpp registry_group.cpp side_table.cpp
  diagnostics/rejections.cpp diagnostics/findings.cpp diagnostics/text.cpp diagnostics/lifetimes.cpp
  observer.cpp memory.cpp failures.cpp awkward_types.cpp render_graph.cpp
  model/random.cpp model/random_layer.cpp model/exhaustive.cpp
  manual/guide.cpp manual/engine.cpp manual/recipes.cpp support/heap.cpp)

# A program of its own, so that a ThreadSanitizer build need compile nothing else.
genreg_test_program(genreg_thread_tests threads/races.cpp threads/lanes.cpp threads/sweeps.cpp threads/layer.cpp)

if(WIN32)
  add_subdirectory(windows)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/extract_snippets.cmake)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
extract_snippets(OUT_DIR ${CMAKE_CURRENT_BINARY_DIR}/snippets PAGES ${pages}
  USERS manual/readme.cpp manual/guide.cpp manual/engine.cpp manual/recipes.cpp manual/tracy.cpp)

genreg_program(readme manual/readme.cpp)
add_test(NAME readme COMMAND readme)
set_tests_properties(readme PROPERTIES PASS_REGULAR_EXPRESSION "velocity[\r\n]+wrong_frame")
foreach(program readme genreg_tests)
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/snippets)
endforeach()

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
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

# Files that instantiate the same registries are compiled as one, which halves the time of a build.
function(compiled_together group)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  set(${group} ${ARGN} PARENT_SCOPE)
endfunction()

compiled_together(core
  resolve.cpp resolve_each.cpp release.cpp frames.cpp slots.cpp leases.cpp reentry.cpp
  fences.cpp epochs.cpp imports.cpp pending.cpp pins.cpp unique_lease.cpp render_graph.cpp nothing_to_destroy.cpp)
compiled_together(memory gpu_lifetimes.cpp memory.cpp failures.cpp awkward_types.cpp)
compiled_together(layer transient_pool.cpp timeline.cpp side_table.cpp)
compiled_together(diagnostics
  diagnostics/rejections.cpp diagnostics/findings.cpp diagnostics/text.cpp diagnostics/lifetimes.cpp
  observer.cpp registry_group.cpp)
compiled_together(model model/random.cpp model/random_layer.cpp model/exhaustive.cpp)
compiled_together(manual manual/guide.cpp manual/engine.cpp manual/recipes.cpp)
compiled_together(threads threads/races.cpp threads/lanes.cpp threads/sweeps.cpp threads/layer.cpp)

genreg_test_program(genreg_tests
  00_founding_scenarios.cpp handles.cpp ${core} ${memory} ${layer} ${diagnostics} ${model} ${manual} support/heap.cpp)

# A program of its own, so that a ThreadSanitizer build need compile nothing else.
genreg_test_program(genreg_thread_tests ${threads})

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

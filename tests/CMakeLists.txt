find_package(Threads)

find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  include(FetchContent)
  set(Catch2_VERSION_MAJOR 3)
  FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.4.0 GIT_SHALLOW TRUE)
  FetchContent_MakeAvailable(Catch2)
endif()

genreg_program(genreg_tests
  00_founding_scenarios.cpp
  handles.cpp resolve.cpp resolve_each.cpp release.cpp frames.cpp slots.cpp leases.cpp reentry.cpp
  fences.cpp gpu_lifetimes.cpp epochs.cpp imports.cpp pending.cpp
  pins.cpp threads.cpp diagnostics.cpp render_graph.cpp
  memory.cpp failures.cpp awkward_types.cpp model/random.cpp model/exhaustive.cpp
  support/target.cpp)
target_compile_definitions(genreg_tests PRIVATE GENREG_CATCH_VERSION=${Catch2_VERSION_MAJOR})
target_link_libraries(genreg_tests PRIVATE $<TARGET_NAME_IF_EXISTS:Threads::Threads>)

if(Catch2_VERSION_MAJOR EQUAL 2)
  add_library(catch_main OBJECT support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(genreg_tests PRIVATE catch_main)
else()
  target_link_libraries(genreg_tests PRIVATE Catch2::Catch2WithMain)
endif()

add_test(NAME genreg_tests COMMAND genreg_tests)

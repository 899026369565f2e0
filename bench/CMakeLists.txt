find_package(benchmark REQUIRED)
find_package(Threads REQUIRED)

# The unoptimised file comes last, so that the linker prefers the optimised copy of whatever they share.
genreg_program(genreg_bench
  main.cpp release.cpp resolve.cpp frame.cpp iteration.cpp threads.cpp lives.cpp recycling.cpp layer.cpp sweeps.cpp
  operations.cpp support/harness.cpp support/report.cpp support/chart.cpp resolve_unoptimised.cpp)
target_link_libraries(genreg_bench PRIVATE benchmark::benchmark Threads::Threads)
set_source_files_properties(resolve_unoptimised.cpp PROPERTIES COMPILE_OPTIONS -O0)

function(optional_peer name header package)
  find_path(GENREG_${name}_DIR ${header})
  if(GENREG_${name}_DIR)
    target_include_directories(genreg_bench SYSTEM PRIVATE ${GENREG_${name}_DIR})
    target_compile_definitions(genreg_bench PRIVATE GENREG_HAVE_${name})
  else()
    message(NOTICE "genreg: skipping a peer, because ${header} is not installed (${package})")
  endif()
endfunction()

optional_peer(ENTT entt/entity/storage.hpp "micromamba create -p build/tools/entt -c conda-forge entt")
optional_peer(COLONY plf_colony.h "apt: libplf-colony-dev")
optional_peer(MOODYCAMEL concurrentqueue/concurrentqueue.h "apt: libconcurrentqueue-dev")

add_test(NAME benchmark_results COMMAND genreg_bench --check)

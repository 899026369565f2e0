find_package(benchmark REQUIRED)
find_package(Threads REQUIRED)

# The unoptimised file comes last, so that the linker prefers the optimised copy of whatever they share.
set(every_version version.cpp release.cpp resolve.cpp frame.cpp iteration.cpp operations.cpp lives.cpp threads.cpp
  support/harness.cpp resolve_unoptimised.cpp)
set(program main.cpp support/report.cpp support/chart.cpp)
genreg_program(genreg_bench ${program} recycling.cpp layer.cpp sweeps.cpp ${every_version})
target_link_libraries(genreg_bench PRIVATE benchmark::benchmark Threads::Threads)
set_source_files_properties(resolve_unoptimised.cpp PROPERTIES COMPILE_OPTIONS -O0)

# For bench/against: the same workloads on another version's headers, in namespaces of their own.
if(GENREG_EARLIER_HEADERS)
  add_library(genreg_earlier STATIC ${every_version})
  target_include_directories(genreg_earlier PRIVATE ${GENREG_EARLIER_HEADERS})
  target_compile_features(genreg_earlier PRIVATE cxx_std_20)
  target_compile_definitions(genreg_earlier PRIVATE genreg=earlier_genreg bench=earlier_bench)
  genreg_program(genreg_against ${program} ${every_version})
  target_compile_definitions(genreg_against PRIVATE GENREG_AGAINST)
  target_link_libraries(genreg_against PRIVATE genreg_earlier benchmark::benchmark Threads::Threads)
endif()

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

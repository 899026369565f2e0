cmake_minimum_required(VERSION 3.21)

# The header states the version, so that a copied header still says which one it is.
file(STRINGS include/genreg/generational_registry.hpp genreg_version REGEX "string_view version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" genreg_version "${genreg_version}")

project(genreg
  VERSION ${genreg_version}
  DESCRIPTION "Frame handles and leases for render engines"
  LANGUAGES CXX)

add_library(genreg INTERFACE)
add_library(genreg::genreg ALIAS genreg)
target_compile_features(genreg INTERFACE cxx_std_20)
target_include_directories(genreg INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

option(GENREG_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

if(GENREG_INSTALL)
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/genreg)

  install(DIRECTORY include/genreg TYPE INCLUDE PATTERN __pycache__ EXCLUDE)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/genreg) # TYPE DOC is the parent project's folder
  install(TARGETS genreg EXPORT genreg INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT genreg NAMESPACE genreg:: FILE genregConfig.cmake DESTINATION ${package_dir})

  # Before 1.0, a new minor version may break programs.
  write_basic_package_version_file(genregConfigVersion.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(FILES ${PROJECT_BINARY_DIR}/genregConfigVersion.cmake DESTINATION ${package_dir})

  # The .pc file finds the headers from its own place, so an installed tree can be moved.
  file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/genreg.pc.in genreg.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/genreg.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)
endif()

# A parent project gets the one target and nothing else.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME genreg-${PROJECT_VERSION})
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "${PROJECT_SOURCE_DIR}/build/")
include(CPack)

option(GENREG_TESTS "Build the tests (needs Catch2)" OFF)
option(GENREG_EXAMPLES "Build the examples that need only the standard library" OFF)
option(GENREG_VULKAN "Build the Vulkan example (needs Vulkan, glslang and stb)" OFF)
option(GENREG_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)

include(cmake/own_programs.cmake)
enable_testing()

if(GENREG_TESTS)
  add_subdirectory(tests)
endif()
if(GENREG_EXAMPLES)
  add_subdirectory(examples)
endif()
if(GENREG_VULKAN)
  add_subdirectory(examples/vulkan)
endif()
if(GENREG_BENCHMARKS)
  add_subdirectory(bench)
endif()

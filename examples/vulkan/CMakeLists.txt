cmake_minimum_required(VERSION 3.21)
project(genreg_vulkan LANGUAGES CXX)

if(NOT TARGET genreg::genreg)
  add_subdirectory(../.. genreg)
  include(../../cmake/own_programs.cmake)
endif()

# The program loads Vulkan at run time, so building it takes only the headers.
find_path(VULKAN_HPP_DIR vulkan/vulkan_raii.hpp HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_program(GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
find_path(STB_DIR stb_image_write.h PATH_SUFFIXES stb)
if(NOT VULKAN_HPP_DIR OR NOT GLSLANG OR NOT STB_DIR)
  message(FATAL_ERROR "The Vulkan example needs Vulkan-Hpp, glslang and stb. On Debian or Ubuntu: "
    "apt-get install libvulkan-dev glslang-tools libstb-dev mesa-vulkan-drivers")
endif()

foreach(shader fill scene outline temporal copy bindless)
  set(source ${PROJECT_SOURCE_DIR}/shaders/${shader}.comp)
  add_custom_command(OUTPUT ${shader}.spv.h
    COMMAND ${GLSLANG} -V --target-env vulkan1.2 --quiet --vn ${shader}_spv -o ${shader}.spv.h ${source}
    DEPENDS ${source} shaders/common.glsl VERBATIM)
  list(APPEND spirv ${shader}.spv.h)
endforeach()

add_custom_target(genreg_shaders DEPENDS ${spirv})

genreg_program(genreg_vulkan main.cpp plumbing/gpu.cpp plumbing/stb.cpp)
genreg_program(genreg_bindless bindless.cpp)
foreach(program genreg_vulkan genreg_bindless)
  add_dependencies(${program} genreg_shaders)
  target_include_directories(${program} SYSTEM PRIVATE ${VULKAN_HPP_DIR} ${STB_DIR} ${PROJECT_BINARY_DIR})
  target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

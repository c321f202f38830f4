# A project of its own, which gives its kernel rtdet's image choice and cache:
#   cmake -S examples/own_kernels -B build/own && cmake --build build/own && build/own/scale
cmake_minimum_required(VERSION 3.22)
project(own_kernels LANGUAGES C)

if(NOT TARGET rtdet::rtdet)
  add_subdirectory(../.. rtdet EXCLUDE_FROM_ALL)
endif()

add_executable(scale main.c)
target_link_libraries(scale PRIVATE rtdet::rtdet ${CMAKE_DL_LIBS})

# Source and PTX for every GPU, and a ready cubin for the sm_8x family.
rtdet_add_module(my_kernels scale SOURCE scale.cu ARCHS 80)
rtdet_embed_bundle(scale my_kernels)

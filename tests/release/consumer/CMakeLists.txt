# Programs that use an installed rtdet, whose prefix is in CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
find_package(rtdet 0.1 REQUIRED)

foreach(library rtdet rtdet_static)
  if(TARGET rtdet::${library})
    add_executable(nms_with_${library} gpu_nms.c)
    target_link_libraries(nms_with_${library} PRIVATE rtdet::${library} ${CMAKE_DL_LIBS})
  endif()
endforeach()

option(OWN_KERNELS "Also build the example that embeds a kernel; needs NVRTC" OFF)
if(OWN_KERNELS)
  add_subdirectory(../../../examples/own_kernels own_kernels)
endif()

# find_package(rtdet) gives rtdet::rtdet, rtdet::rtdet_static (not from a wheel), rtdet::torch (on
# Linux), and the functions rtdet_add_module and rtdet_embed_bundle.
if(CMAKE_VERSION VERSION_LESS 3.22)
  set(rtdet_FOUND FALSE)
  set(rtdet_NOT_FOUND_MESSAGE "rtdet needs CMake 3.22 or later. With an older one, use pkg-config.")
  return()
endif()
cmake_policy(VERSION 3.22)

if(NOT WIN32)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/rtdetTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/RtdetEmbed.cmake)

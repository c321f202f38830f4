# A framework's library with a hidden copy of rtdet: from RTDET_SOURCE if that is set, else installed.
cmake_minimum_required(VERSION 3.22)
project(framework LANGUAGES C)

if(RTDET_SOURCE)
  add_subdirectory(${RTDET_SOURCE} rtdet)
else()
  find_package(rtdet REQUIRED)
endif()

add_library(framework SHARED framework.c)
target_link_libraries(framework PRIVATE rtdet::rtdet_static)
install(TARGETS framework DESTINATION framework)

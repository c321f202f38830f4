# Settles which NVRTCs compile the kernels, and prints what the build will then cover.

rtdet_find_nvrtc(nvrtcs)
rtdet_normalize_archs(archs ${RTDET_ARCHS})

string(REPLACE ";" " " arch_words "${archs}")
file(MD5 ${PROJECT_SOURCE_DIR}/embed/plan.c plan_version)
set(question "${arch_words} ${nvrtcs} ${plan_version}")
if(NOT RTDET_COVERAGE_OF STREQUAL question)
  set(root ${PROJECT_SOURCE_DIR})
  set(sources embed/coverage.c embed/plan.c runtime/nvrtc.c runtime/platform_posix.c
              runtime/text.c runtime/versions.c)
  list(TRANSFORM sources PREPEND ${root}/)
  set(program ${PROJECT_BINARY_DIR}/coverage/rtdet-coverage)
  try_compile(built ${PROJECT_BINARY_DIR}/coverage SOURCES ${sources}
              CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${root}"
              LINK_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS}
              OUTPUT_VARIABLE log COPY_FILE ${program})
  if(NOT built)
    message(FATAL_ERROR "Cannot build the program that examines NVRTC:\n${log}")
  endif()
  execute_process(COMMAND ${program} "${arch_words}" ${nvrtcs} RESULT_VARIABLE status
                  OUTPUT_VARIABLE report ERROR_VARIABLE report)
  if(NOT status MATCHES "^[03]$")
    message(FATAL_ERROR "${report}")
  endif()
  string(STRIP "${report}" report)
  string(REPLACE "\n" ";" report "${report}")
  set(RTDET_COVERAGE "${report}" CACHE INTERNAL "")
  set(RTDET_COVERAGE_STATUS ${status} CACHE INTERNAL "")
  set(RTDET_COVERAGE_OF "${question}" CACHE INTERNAL "")
endif()

list(JOIN RTDET_COVERAGE "\n     " report)
message(STATUS "rtdet covers:\n     ${report}")
if(RTDET_COVERAGE_STATUS EQUAL 3)
  message(WARNING "This build covers less than sm_50 and driver 384: older machines will need an "
                  "NVRTC of their own. For the full range, add NVRTC 11.8 to RTDET_BUILD_NVRTC "
                  "(pip install nvidia-cuda-nvrtc-cu11).")
endif()

# Settles which NVRTCs compile the kernels, and prints what the build will then cover.

function(rtdet_coverage_program result)
  if(CMAKE_CROSSCOMPILING)
    rtdet_host_program(program coverage/rtdet-coverage)
    set(${result} ${program} PARENT_SCOPE)
    return()
  endif()
  set(sources nvrtc.c ptx.c text.c versions.c ${RTDET_PLATFORM_SOURCES} ${RTDET_PROGRAM_SOURCES})
  list(TRANSFORM sources PREPEND runtime/)
  list(APPEND sources embed/coverage.c embed/plan.c)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
  set(program ${PROJECT_BINARY_DIR}/coverage/rtdet-coverage${CMAKE_EXECUTABLE_SUFFIX})
  try_compile(built ${PROJECT_BINARY_DIR}/coverage SOURCES ${sources}
              CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}"
              LINK_OPTIONS ${RTDET_PROGRAM_OPTIONS} LINK_LIBRARIES ${RTDET_SYSTEM_LIBRARIES}
              OUTPUT_VARIABLE log COPY_FILE ${program})
  if(NOT built)
    message(FATAL_ERROR "Cannot build the program that examines NVRTC:\n${log}")
  endif()
  set(${result} ${program} PARENT_SCOPE)
endfunction()

rtdet_find_nvrtc(nvrtcs)
rtdet_normalize_archs(archs ${RTDET_ARCHS})

string(REPLACE ";" " " arch_words "${archs}")
file(MD5 ${PROJECT_SOURCE_DIR}/embed/plan.c plan_version)
set(question "${arch_words} ${nvrtcs} ${plan_version}")
if(NOT RTDET_COVERAGE_OF STREQUAL question)
  rtdet_coverage_program(program)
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

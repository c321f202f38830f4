# libcuda.so.1 (or nvcuda.dll) and, in twins/, every module compiled for the CPU. Never installed.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# ThreadSanitizer cannot follow fibers. It still sees the driver's lock.
add_compile_options(-fno-sanitize=thread)

set(system $<IF:$<BOOL:${WIN32}>,system_windows.cpp,system_posix.cpp>)

add_library(emulated_driver SHARED contexts.cpp images.cpp modules.cpp threads.cpp ${system})
target_compile_features(emulated_driver PRIVATE cxx_std_17)
target_link_libraries(emulated_driver PRIVATE ${RTDET_SYSTEM_LIBRARIES})
if(WIN32)
  set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME nvcuda PREFIX "")
  add_library(shared_begin OBJECT shared_marker.cpp)
  add_library(shared_end OBJECT shared_marker.cpp fused_multiply_add.cpp)
  target_compile_definitions(shared_begin PRIVATE MARKER=emulator_shared_begin)
  target_compile_definitions(shared_end PRIVATE MARKER=emulator_shared_end)
else()
  set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
endif()
# Checks on the scheduler would only slow the tests of the kernels.
set_source_files_properties(threads.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_library(emulated_nvrtc MODULE images.cpp nvrtc.cpp ${system})
target_link_libraries(emulated_nvrtc PRIVATE ${RTDET_SYSTEM_LIBRARIES})
target_compile_features(emulated_nvrtc PRIVATE cxx_std_17)

# `name` is what the kernels' names begin with, a dot, and anything.
function(add_twin name source)
  set(folder ${PROJECT_SOURCE_DIR}/tests/emulator)
  add_library(twin.${name} MODULE ${source})
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
  target_compile_options(twin.${name} PRIVATE -include ${folder}/cuda_shim.h -fno-strict-aliasing
                         -fno-sanitize=thread)
  target_compile_definitions(twin.${name} PRIVATE ${ARGN})
  target_include_directories(twin.${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(twin.${name} PRIVATE emulated_driver)
  if(WIN32)
    # Options come before the twin's own object, and libraries after it.
    target_compile_definitions(twin.${name} PRIVATE EMULATOR_TWIN)
    target_link_options(twin.${name} PRIVATE $<TARGET_OBJECTS:shared_begin>)
    target_link_libraries(twin.${name} PRIVATE $<TARGET_OBJECTS:shared_end>)
    add_dependencies(twin.${name} shared_begin shared_end)
  endif()
  set_target_properties(twin.${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_STANDARD 14
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/emulator/twins)
endfunction()

get_property(modules GLOBAL PROPERTY RTDET_MODULES)
foreach(module ${modules})
  foreach(property source defines tiers)
    get_property(${property} GLOBAL PROPERTY RTDET_${module}_${property})
  endforeach()
  list(TRANSFORM tiers REPLACE "a?:.*" "")
  # Some modules try the sizes that Turing gets (kernels/base/sizes.cuh).
  if(module MATCHES "_bf16$|^nms_f64$")
    list(APPEND defines __CUDA_ARCH__=750)
  endif()
  foreach(tier ${tiers})
    add_twin(${module}.t${tier} ${source} ${defines} RTDET_TIER=${tier})
  endforeach()
endforeach()

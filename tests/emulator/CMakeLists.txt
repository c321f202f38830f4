# libcuda.so.1 and, in twins/, every module compiled for the CPU. Never installed.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# ThreadSanitizer cannot follow fibers. It still sees the driver's lock.
add_compile_options(-fno-sanitize=thread)

add_library(emulated_driver SHARED contexts.cpp images.cpp modules.cpp threads.cpp)
target_compile_features(emulated_driver PRIVATE cxx_std_17)
target_link_libraries(emulated_driver PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
# Checks on the scheduler would only slow the tests of the kernels.
set_source_files_properties(threads.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_library(emulated_nvrtc MODULE images.cpp nvrtc.cpp)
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
  set_target_properties(twin.${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_STANDARD 14
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/emulator/twins)
endfunction()

get_property(modules GLOBAL PROPERTY RTDET_MODULES)
foreach(module ${modules})
  foreach(property source defines tiers)
    get_property(${property} GLOBAL PROPERTY RTDET_${module}_${property})
  endforeach()
  list(TRANSFORM tiers REPLACE ":.*" "")
  foreach(tier ${tiers})
    add_twin(${module}.t${tier} ${source} ${defines} RTDET_TIER=${tier})
  endforeach()
endforeach()

# The package is whole in <build>/python/rtdet, so that PYTHONPATH=<build>/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rtdet)
include(${PROJECT_SOURCE_DIR}/cmake/StablePython.cmake)

add_library(rtdet_native MODULE native/module.c native/options.c native/tensors.c ../xla/xla.c)
if(NOT WIN32)
  target_sources(rtdet_native PRIVATE ../xla/xla_threads.c)
endif()
target_include_directories(rtdet_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rtdet_native PRIVATE rtdet rtdet_stable_python)
set_target_properties(rtdet_native PROPERTIES OUTPUT_NAME _native PREFIX ""
                      SUFFIX ${RTDET_EXTENSION_SUFFIX} LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rtdet/*.py rtdet/*.pyi
     rtdet/py.typed)
foreach(source ${sources})
  configure_file(${source} ${source} COPYONLY)
endforeach()
if(WIN32)
  add_custom_target(rtdet_package ALL ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:rtdet>
                    $<TARGET_FILE:rtdet-cache> ${package} VERBATIM)
else()
  file(CREATE_LINK ../../rtdet-cache ${package}/rtdet-cache SYMBOLIC)
  add_library(rtdet_torch_mark SHARED ../libtorch/mark.c)
  set_target_properties(rtdet_torch_mark PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)
endif()

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set_target_properties(rtdet_native PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS rtdet_native DESTINATION rtdet)
  if(NOT WIN32)
    install(TARGETS rtdet_torch_mark DESTINATION rtdet)
  endif()
endif()

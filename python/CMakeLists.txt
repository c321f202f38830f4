# The package is whole in <build>/python/rtdet, so that PYTHONPATH=<build>/python imports it.
find_package(Python 3.7 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/rtdet)

Python_add_library(rtdet_native MODULE native/arguments.c native/module.c native/xla.c)
target_compile_definitions(rtdet_native PRIVATE Py_LIMITED_API=0x03070000)
target_link_libraries(rtdet_native PRIVATE rtdet)
set_target_properties(rtdet_native PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rtdet/*.py rtdet/*.pyi)
foreach(source ${sources})
  configure_file(${source} ${source} COPYONLY)
endforeach()
file(CREATE_LINK ../../rtdet-cache ${package}/rtdet-cache SYMBOLIC)

if(SKBUILD)
  set_target_properties(rtdet_native PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS rtdet_native rtdet rtdet-cache DESTINATION rtdet)
endif()

# ONNX Runtime's custom operators. The library links nothing of ONNX Runtime's, and lies beside librtdet.
add_library(rtdet_onnxruntime MODULE attributes.c mmcv_layers.c mmcv_samplers.c mmcv_selections.c
            outcome.c registration.c run.c table_nodes.c tensors.c)
target_link_libraries(rtdet_onnxruntime PRIVATE rtdet rtdet_insides)
set_target_properties(rtdet_onnxruntime PROPERTIES INSTALL_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
if(WIN32)
  set_target_properties(rtdet_onnxruntime PROPERTIES PREFIX "")
else()
  # ONNX Runtime closes it after each session, which would drop the kernels that are loaded.
  target_link_options(rtdet_onnxruntime PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS rtdet_onnxruntime DESTINATION rtdet)
else()
  install(TARGETS rtdet_onnxruntime
          DESTINATION $<IF:$<BOOL:${WIN32}>,${CMAKE_INSTALL_BINDIR},${CMAKE_INSTALL_LIBDIR}>)
endif()
if(RTDET_PYTHON)
  add_custom_target(rtdet_onnxruntime_in_package ALL ${CMAKE_COMMAND} -E copy_if_different
                    $<TARGET_FILE:rtdet_onnxruntime> ${PROJECT_BINARY_DIR}/python/rtdet VERBATIM)
endif()

# librtdet_torch.so, for Linux. It needs no torch to build, and exports nothing.
add_library(rtdet_torch SHARED arguments.c call.c generated/forms.c register.c tensors.c torch_api.c)
add_library(rtdet::torch ALIAS rtdet_torch)
target_include_directories(rtdet_torch PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rtdet_torch PRIVATE rtdet ${RTDET_SYSTEM_LIBRARIES})
# torch throws through our kernels, and keeps their addresses to the end.
target_compile_options(rtdet_torch PRIVATE -fexceptions)
target_link_options(rtdet_torch PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
# A program calls nothing of it, so a linker would drop it.
target_link_options(rtdet_torch INTERFACE
                    "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:rtdet::torch>,--pop-state")
set_target_properties(rtdet_torch PROPERTIES EXPORT_NAME torch INSTALL_RPATH $ORIGIN
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(nms_example nms.c)
target_link_libraries(nms_example PRIVATE rtdet::rtdet_static)

add_subdirectory(own_kernels)

add_executable(rtdet-pack compile.c link.c main.c plan.c sources.c)
add_executable(rtdet::pack ALIAS rtdet-pack)
target_link_libraries(rtdet-pack PRIVATE rtdet_formats)

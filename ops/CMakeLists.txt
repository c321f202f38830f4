add_library(rtdet_ops OBJECT check.c each_call.c gpu_call.c host_call.c steps_call.c)
target_link_libraries(rtdet_ops PRIVATE rtdet_settings)
rtdet_api_sources(own_bundle.c table.c)

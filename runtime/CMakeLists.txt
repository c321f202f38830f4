# What the packer needs. It stands apart so that a change to the rest recompiles no kernel.
add_library(rtdet_formats OBJECT
  bundle.c bundle_writer.c error.c hash.c nvrtc.c platform_posix.c settings.c text.c versions.c)
target_include_directories(rtdet_formats PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rtdet_formats PUBLIC rtdet_dependencies)

add_library(rtdet_loader OBJECT
  cache.c cache_entry.c choice.c context.c driver.c module.c nvrtc_search.c offline.c warm.c)
target_link_libraries(rtdet_loader PUBLIC rtdet_formats)

add_library(rtdet_entry_points OBJECT bundle_api.c core_api.c)
target_link_libraries(rtdet_entry_points PUBLIC rtdet_formats)
set(RTDET_RUNTIME_OBJECTS rtdet_formats rtdet_loader rtdet_entry_points PARENT_SCOPE)

# For programs that use the runtime's insides beside librtdet, whose entry points they must not hide.
add_library(rtdet_insides STATIC)
target_link_libraries(rtdet_insides PUBLIC rtdet_formats rtdet_loader)

add_library(rtdet_settings INTERFACE)
target_include_directories(rtdet_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(rtdet_settings INTERFACE ${RTDET_SYSTEM_LIBRARIES})

# What the packer needs. It stands apart so that a change to the rest recompiles no kernel.
add_library(rtdet_formats OBJECT bundle.c bundle_writer.c error.c hash.c nvrtc.c ptx.c settings.c
            text.c versions.c ${RTDET_PLATFORM_SOURCES})
target_include_directories(rtdet_formats SYSTEM PRIVATE ${RTDET_XXHASH_FOLDER})
target_link_libraries(rtdet_formats PUBLIC rtdet_settings)

add_library(rtdet_compression OBJECT compression.c)
target_link_libraries(rtdet_compression PUBLIC rtdet_settings rtdet_zstd)

add_library(rtdet_loader OBJECT
  archs.c binary_file.c cache.c cache_entry.c choice.c context.c driver.c module.c nvrtc_search.c
  offline.c tensor_cores.c warm.c)
target_link_libraries(rtdet_loader PUBLIC rtdet_settings)

# For sources that define rtdet_* functions. Each library compiles these for itself, because the
# shared one exports them and the static one hides them.
function(rtdet_api_sources)
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    set_property(GLOBAL APPEND PROPERTY RTDET_API_SOURCES ${source})
  endforeach()
endfunction()
rtdet_api_sources(bundle_api.c core_api.c)

# For programs that use the runtime's insides beside librtdet, whose entry points they must not hide.
add_library(rtdet_insides STATIC)
target_link_libraries(rtdet_insides PUBLIC rtdet_compression rtdet_formats rtdet_loader)

# For programs that define RT_MAIN.
add_library(rtdet_program INTERFACE)
target_sources(rtdet_program INTERFACE ${RTDET_PROGRAM_SOURCES})
target_link_options(rtdet_program INTERFACE ${RTDET_PROGRAM_OPTIONS})

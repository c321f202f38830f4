# The shared and the static library.
get_property(sources GLOBAL PROPERTY RTDET_API_SOURCES)
foreach(objects rtdet_formats rtdet_loader rtdet_ops ${RTDET_OPERATOR_OBJECTS})
  list(APPEND sources $<TARGET_OBJECTS:${objects}>)
endforeach()

add_library(rtdet SHARED ${sources})
add_library(rtdet_static STATIC ${sources})
foreach(library rtdet rtdet_static)
  add_library(rtdet::${library} ALIAS ${library})
  target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}
                             PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${RTDET_SYSTEM_LIBRARIES})
endforeach()
target_compile_definitions(rtdet_static PRIVATE RTDET_STATIC)
set_target_properties(rtdet PROPERTIES DEFINE_SYMBOL RTDET_BUILDING_SHARED)
target_link_libraries(rtdet PRIVATE rtdet_compression)

if(WIN32)
  # rtdet.dll and rtdet.lib, whichever the compiler; so the static library needs its own name.
  set_target_properties(rtdet PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
else()
  set_target_properties(rtdet_static PROPERTIES OUTPUT_NAME rtdet)
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  target_link_options(rtdet PRIVATE LINKER:--exclude-libs,ALL LINKER:--version-script=${exports})
  set_target_properties(rtdet PROPERTIES LINK_DEPENDS ${exports})
  # A wheel holds a plain librtdet.so, because it cannot hold the links of a versioned one.
  if(NOT SKBUILD)
    set_target_properties(rtdet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  endif()
endif()

# The static library carries its zstd, so that an installed one needs nothing else. On Linux that
# copy is joined to its only caller and made local: it can neither be exported by, nor collide with
# the zstd of, whoever links rtdet.
if(RTDET_ZSTD_LIBRARY AND NOT RTDET_ZSTD_STATIC_IS_PIC)
  target_sources(rtdet_static PRIVATE $<TARGET_OBJECTS:rtdet_compression>)
  target_link_libraries(rtdet_static PRIVATE ${RTDET_ZSTD_LIBRARY})
  string(PREPEND RTDET_SYSTEM_FLAGS "-lzstd ")
elseif(WIN32)
  target_sources(rtdet_static PRIVATE $<TARGET_OBJECTS:rtdet_compression>)
  if(RTDET_ZSTD_LIBRARY)
    target_link_libraries(rtdet_static PRIVATE ${RTDET_ZSTD_LIBRARY})
    string(PREPEND RTDET_SYSTEM_FLAGS "-lzstd ")
  else()
    target_sources(rtdet_static PRIVATE $<TARGET_OBJECTS:rtdet_zstd>)
  endif()
else()
  set(zstd ${RTDET_ZSTD_LIBRARY})
  if(NOT zstd)
    set(zstd $<TARGET_FILE:rtdet_zstd>)
    set_target_properties(rtdet_zstd PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  endif()
  set_target_properties(rtdet_compression PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  set(sealed ${PROJECT_BINARY_DIR}/compression_with_zstd.o)
  add_custom_command(
    OUTPUT ${sealed} DEPENDS rtdet_compression $<TARGET_OBJECTS:rtdet_compression> ${zstd}
    COMMAND ${CMAKE_LINKER} -r -o ${sealed} $<TARGET_OBJECTS:rtdet_compression> ${zstd}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=rt_* ${sealed}
    COMMENT "Making zstd private to the static library" VERBATIM)
  target_sources(rtdet_static PRIVATE ${sealed})
endif()

add_executable(rtdet-pack compile.c link.c main.c output.c plan.c sources.c store.c)
target_link_libraries(rtdet-pack PRIVATE rtdet_compression rtdet_formats rtdet_program)
set_target_properties(rtdet-pack PROPERTIES EXPORT_NAME pack)

# The store must not give out what a packer with other rules has made.
set(hashes)
foreach(file embed/compile.c embed/plan.c runtime/bundle_format.h runtime/bundle_writer.c
             runtime/nvrtc.c runtime/ptx.c runtime/versions.c runtime/versions.h)
  file(SHA256 ${PROJECT_SOURCE_DIR}/${file} hash)
  string(APPEND hashes ${hash})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
endforeach()
string(SHA256 hash ${hashes})
set_source_files_properties(store.c PROPERTIES COMPILE_DEFINITIONS RT_PACKER_HASH="${hash}")

if(CMAKE_CROSSCOMPILING)
  rtdet_host_program(packer embed/rtdet-pack)
  add_executable(rtdet::pack IMPORTED GLOBAL)
  set_target_properties(rtdet::pack PROPERTIES IMPORTED_LOCATION ${packer})
else()
  add_executable(rtdet::pack ALIAS rtdet-pack)
endif()

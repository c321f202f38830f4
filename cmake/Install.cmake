# Installs the libraries, programs and headers, and what CMake and pkg-config find them by. Nothing
# that is installed holds the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

if(SKBUILD)
  # A wheel has no room for a second copy of the images.
  set(libraries rtdet)
  set(bin rtdet)
  set(lib rtdet)
  set(include rtdet/include)
  set(package_files rtdet/cmake)
  set(notices ${SKBUILD_METADATA_DIR}/licenses)
else()
  set(libraries rtdet rtdet_static)
  set(bin ${CMAKE_INSTALL_BINDIR})
  set(lib ${CMAKE_INSTALL_LIBDIR})
  set(include ${CMAKE_INSTALL_INCLUDEDIR})
  set(package_files ${lib}/cmake/rtdet)
  set(notices ${CMAKE_INSTALL_DATAROOTDIR}/doc/rtdet)
endif()

# The way from one installed folder to another.
function(rtdet_way result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from} OUTPUT_VARIABLE way)
  set(${result} ${way} PARENT_SCOPE)
endfunction()

rtdet_way(bin_to_lib ${bin} ${lib})
set_target_properties(rtdet-cache PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS ${libraries} rtdet-cache rtdet-pack EXPORT rtdet RUNTIME DESTINATION ${bin}
        LIBRARY DESTINATION ${lib} ARCHIVE DESTINATION ${lib} INCLUDES DESTINATION ${include})
if(TARGET rtdet_torch)
  install(TARGETS rtdet_torch EXPORT rtdet LIBRARY DESTINATION ${lib})
endif()
install(DIRECTORY include/rtdet DESTINATION ${include})

set(generated ${PROJECT_BINARY_DIR}/package)
write_basic_package_version_file(${generated}/rtdetConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT rtdet NAMESPACE rtdet:: FILE rtdetTargets.cmake DESTINATION ${package_files})
install(FILES cmake/rtdetConfig.cmake ${generated}/rtdetConfigVersion.cmake embed/RtdetEmbed.cmake
        DESTINATION ${package_files})

# Where both libraries lie, -lrtdet takes the shared one. So the static one has a file of its own.
rtdet_way(to_include ${lib}/pkgconfig ${include})
foreach(library ${libraries})
  string(REPLACE _ - name ${library})
  set(flags "-L\${libdir} -lrtdet")
  if(library STREQUAL rtdet_static)
    set(flags "\${libdir}/$<TARGET_FILE_NAME:rtdet_static> ${RTDET_SYSTEM_FLAGS}")
  endif()
  configure_file(cmake/rtdet.pc.in ${generated}/${name}.pc.in @ONLY)
  file(GENERATE OUTPUT ${generated}/${name}.pc INPUT ${generated}/${name}.pc.in)
  install(FILES ${generated}/${name}.pc DESTINATION ${lib}/pkgconfig)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)
rtdet_install_notices(${notices})

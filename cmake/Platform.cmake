# What differs between Linux and Windows, and between native builds and cross builds.
if(WIN32)
  set(RTDET_PLATFORM_SOURCES paths.c platform_windows.c platform_windows_files.c)
  set(RTDET_PROGRAM_SOURCES program_windows.c)
  set(RTDET_SYSTEM_LIBRARIES advapi32)
  set(RTDET_SYSTEM_FLAGS -ladvapi32)
else()
  find_package(Threads REQUIRED)
  set(RTDET_PLATFORM_SOURCES paths.c platform_posix.c)
  set(RTDET_SYSTEM_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
  set(RTDET_SYSTEM_FLAGS "-lpthread -ldl -lm")
endif()
if(MINGW)
  set(RTDET_PROGRAM_OPTIONS -municode)
  # So that no DLL of the compiler's has to ship.
  add_link_options(-static)
endif()

# A program that a cross build runs, by its place in a native build.
function(rtdet_host_program result name)
  if(NOT EXISTS "${RTDET_HOST_BUILD}/${name}")
    message(FATAL_ERROR "A cross build runs ${name} of a build for this machine. Make one from the "
                        "same sources, and name its folder with -DRTDET_HOST_BUILD=.")
  endif()
  set(${result} ${RTDET_HOST_BUILD}/${name} PARENT_SCOPE)
endfunction()

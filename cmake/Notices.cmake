# The licences of the code that is linked in ask that their text go with every binary.

# Installs the first of some files that exists.
function(rtdet_install_notice destination name)
  foreach(file ${ARGN})
    if(EXISTS ${file})
      file(REAL_PATH ${file} file)
      install(FILES ${file} DESTINATION ${destination} RENAME ${name}.txt)
      return()
    endif()
  endforeach()
  message(WARNING "The licence of ${name} was not found, so it will not be installed. Add it before "
                  "you pass this build on.")
endfunction()

# From the sources that were used, else from the system's package: Debian's, Fedora's or Arch's.
function(rtdet_install_notices destination)
  set(debian /usr/share/doc)
  set(others /usr/share/licenses)
  cmake_path(GET RTDET_ZSTD_HEADER PARENT_PATH zstd)
  rtdet_install_notice(${destination} zstd ${zstd}/../LICENSE ${debian}/libzstd-dev/copyright
                       ${others}/libzstd/LICENSE ${others}/zstd/LICENSE)
  rtdet_install_notice(${destination} xxHash ${RTDET_XXHASH_FOLDER}/LICENSE
                       ${debian}/libxxhash-dev/copyright ${others}/xxhash-libs/LICENSE
                       ${others}/xxhash/LICENSE)
  if(MINGW)
    rtdet_install_notice(${destination} mingw-w64 ${debian}/mingw-w64-common/copyright
                         ${others}/mingw64-crt/COPYING)
  endif()
endfunction()

# Finds the sources of zstd and xxHash, and packs them into the sdist, so that it builds where
# nothing but a package index can be reached.
set(RTDET_PACKED ${PROJECT_SOURCE_DIR}/third_party)

set(RTDET_zstd_URL https://github.com/facebook/zstd/releases/download/v1.5.6/zstd-1.5.6.tar.gz)
set(RTDET_zstd_SHA256 8c29e06cf42aacc1eafc4077ae2ec6c6fcb96a626157e0593d5e82a34fd403c1)
set(RTDET_zstd_FILES LICENSE lib/*.h lib/common/*.[ch] lib/compress/*.[ch] lib/decompress/*.[ch])
set(RTDET_xxhash_URL https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.2.tar.gz)
set(RTDET_xxhash_SHA256 baee0c6afd4f03165de7a4e67988d16f0f2b257b51d0e3cb91909302a26a79c4)
set(RTDET_xxhash_FILES LICENSE xxhash.h)

# Not FetchContent, whose failure ends the run with pages of its own.
function(_rtdet_download name folder)
  file(DOWNLOAD ${RTDET_${name}_URL} ${folder}.tar.gz STATUS status INACTIVITY_TIMEOUT 20 TIMEOUT 120)
  list(GET status 1 reason)
  set(hash)
  if(EXISTS ${folder}.tar.gz)
    file(SHA256 ${folder}.tar.gz hash)
  endif()
  if(NOT hash STREQUAL RTDET_${name}_SHA256)
    string(REPLACE "\"No error\"" "another file came" reason "${reason}")
    message(FATAL_ERROR
      "rtdet needs zstd and xxHash. The headers of ${name} are not installed, and its sources could "
      "not be downloaded (${reason}). Install both with one of:\n"
      "  apt install libzstd-dev libxxhash-dev\n"
      "  dnf install libzstd-devel xxhash-devel\n"
      "  conda install -c conda-forge zstd xxhash\n"
      "Or install rtdet from a wheel or from its sdist, which carry both.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${folder}.tar.gz DESTINATION ${folder}.unpacked)
  file(GLOB unpacked ${folder}.unpacked/*)
  file(RENAME ${unpacked} ${folder})
endfunction()

# The folder that the user names, else the sdist's, else a download.
function(rtdet_sources_of name result)
  string(TOUPPER FETCHCONTENT_SOURCE_DIR_${name} variable)
  set(folder ${PROJECT_BINARY_DIR}/downloads/${name})
  if(${variable})
    set(folder ${${variable}})
  elseif(EXISTS ${RTDET_PACKED}/${name})
    set(folder ${RTDET_PACKED}/${name})
  elseif(NOT EXISTS ${folder})
    _rtdet_download(${name} ${folder})
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

function(rtdet_pack_sources)
  foreach(name zstd xxhash)
    rtdet_sources_of(${name} folder)
    list(TRANSFORM RTDET_${name}_FILES PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
    file(GLOB files RELATIVE ${folder} ${patterns})
    foreach(file ${files})
      configure_file(${folder}/${file} ${RTDET_PACKED}/${name}/${file} COPYONLY)
    endforeach()
  endforeach()
endfunction()

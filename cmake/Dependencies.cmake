# zstd and xxHash: the system's, else fetched at a pinned hash. FETCHCONTENT_SOURCE_DIR_ZSTD and
# FETCHCONTENT_SOURCE_DIR_XXHASH name unpacked sources to use instead of either.
include(CheckCSourceCompiles)
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# A static zstd leaves librtdet.so with no dependency but libc, if it can go into a shared library.
function(rtdet_find_system_zstd result)
  find_path(RTDET_ZSTD_INCLUDE zstd.h)
  find_library(RTDET_ZSTD_STATIC libzstd.a)
  find_library(RTDET_ZSTD_SHARED zstd)
  if(RTDET_ZSTD_INCLUDE AND RTDET_ZSTD_STATIC)
    set(CMAKE_REQUIRED_INCLUDES ${RTDET_ZSTD_INCLUDE})
    set(CMAKE_REQUIRED_LIBRARIES ${RTDET_ZSTD_STATIC})
    set(CMAKE_REQUIRED_FLAGS -fPIC)
    set(CMAKE_REQUIRED_LINK_OPTIONS -shared LINKER:--exclude-libs,ALL)
    check_c_source_compiles("#include <zstd.h>
      int main(void) { return (int)(ZSTD_decompress(0, 0, 0, 0) + ZSTD_compress(0, 0, 0, 0, 1)); }"
      RTDET_ZSTD_STATIC_IS_PIC)
  endif()
  if(RTDET_ZSTD_STATIC_IS_PIC)
    set(${result} ${RTDET_ZSTD_STATIC} PARENT_SCOPE)
  elseif(RTDET_ZSTD_INCLUDE AND RTDET_ZSTD_SHARED)
    set(${result} ${RTDET_ZSTD_SHARED} PARENT_SCOPE)
  endif()
endfunction()

# Only the sources are wanted from an archive, so SOURCE_SUBDIR names a folder with no CMake file.
function(rtdet_fetch name url sha256 result)
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${result} ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

if(NOT FETCHCONTENT_SOURCE_DIR_ZSTD)
  rtdet_find_system_zstd(RTDET_ZSTD_LIBRARY)
endif()
if(RTDET_ZSTD_LIBRARY)
  set(RTDET_ZSTD_HEADER ${RTDET_ZSTD_INCLUDE}/zstd.h)
  add_library(rtdet_zstd INTERFACE)
  target_include_directories(rtdet_zstd SYSTEM INTERFACE ${RTDET_ZSTD_INCLUDE})
  target_link_libraries(rtdet_zstd INTERFACE ${RTDET_ZSTD_LIBRARY})
else()
  rtdet_fetch(zstd https://github.com/facebook/zstd/releases/download/v1.5.6/zstd-1.5.6.tar.gz
              8c29e06cf42aacc1eafc4077ae2ec6c6fcb96a626157e0593d5e82a34fd403c1 zstd_folder)
  set(RTDET_ZSTD_HEADER ${zstd_folder}/lib/zstd.h)
  file(GLOB zstd_sources ${zstd_folder}/lib/common/*.c ${zstd_folder}/lib/compress/*.c
       ${zstd_folder}/lib/decompress/*.c)
  if(NOT zstd_sources)
    message(FATAL_ERROR "zstd's sources are not in ${zstd_folder}/lib.")
  endif()
  add_library(rtdet_zstd STATIC ${zstd_sources})
  target_compile_definitions(rtdet_zstd PRIVATE ZSTD_DISABLE_ASM ZSTD_TRACE=0)
  target_compile_options(rtdet_zstd PRIVATE -w)
  target_include_directories(rtdet_zstd SYSTEM PUBLIC ${zstd_folder}/lib)
endif()

if(NOT FETCHCONTENT_SOURCE_DIR_XXHASH)
  find_path(RTDET_XXHASH_INCLUDE xxhash.h)
  set(RTDET_XXHASH_FOLDER ${RTDET_XXHASH_INCLUDE})
endif()
if(NOT RTDET_XXHASH_FOLDER)
  rtdet_fetch(xxhash https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.2.tar.gz
              baee0c6afd4f03165de7a4e67988d16f0f2b257b51d0e3cb91909302a26a79c4 RTDET_XXHASH_FOLDER)
endif()

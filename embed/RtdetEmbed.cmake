# Compiles kernels into a bundle and embeds it.
include_guard(GLOBAL)

option(RTDET_SEARCH_TOOLKITS "Fall back on the NVRTC of an installed CUDA toolkit" ON)

# The NVRTC libraries in or below `places`. One that is reached by several names counts once.
function(_rtdet_nvrtcs_in result)
  set(found)
  foreach(place ${ARGN})
    set(files ${place})
    if(IS_DIRECTORY ${place})
      set(patterns . lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} nvidia/cuda_nvrtc/lib nvidia/cu13/lib)
      set(name libnvrtc.so.*)
      if(CMAKE_HOST_WIN32)
        set(patterns . bin bin/x64 Library/bin nvidia/cuda_nvrtc/bin nvidia/cu13/bin/x86_64)
        set(name nvrtc64_*_0.dll)
      endif()
      list(TRANSFORM patterns PREPEND ${place}/)
      list(TRANSFORM patterns APPEND /${name})
      file(GLOB files ${patterns})
    endif()
    foreach(file ${files})
      if(EXISTS ${file})
        file(REAL_PATH ${file} file)
        list(APPEND found ${file})
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Those of RTDET_BUILD_NVRTC; else those of the Python environment; else a toolkit's.
function(rtdet_find_nvrtc result)
  set(found)
  foreach(place ${RTDET_BUILD_NVRTC})
    _rtdet_nvrtcs_in(here ${place})
    if(NOT here)
      message(FATAL_ERROR "RTDET_BUILD_NVRTC names ${place}, but no NVRTC library is there.")
    endif()
    list(APPEND found ${here})
  endforeach()
  if(NOT found)
    find_package(Python QUIET COMPONENTS Interpreter)
    if(Python_FOUND)
      execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
                      OUTPUT_VARIABLE places)
      list(FILTER places INCLUDE REGEX "-packages$")
      _rtdet_nvrtcs_in(found ${places})
    endif()
  endif()
  foreach(place ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX}
                /usr/local/cuda /usr)
    if(NOT found AND RTDET_SEARCH_TOOLKITS)
      _rtdet_nvrtcs_in(found ${place})
    endif()
  endforeach()
  if(NOT found)
    message(FATAL_ERROR
      "No NVRTC was found. It compiles the kernels, and needs no GPU or CUDA toolkit. Run\n"
      "  pip install --target nvrtc11 nvidia-cuda-nvrtc-cu11\n"
      "and configure again with -DRTDET_BUILD_NVRTC=$PWD/nvrtc11.")
  endif()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Turns "sm_75, 8.6+PTX" into 75;86.
function(rtdet_normalize_archs result)
  string(TOLOWER "${ARGN}" text)
  string(REGEX REPLACE "sm_|compute_|\\+ptx|\\." "" text "${text}")
  string(REGEX MATCHALL "[^,; ]+" archs "${text}")
  foreach(arch ${archs})
    if(NOT arch MATCHES "^[0-9][0-9][0-9]?$")
      message(FATAL_ERROR "\"${arch}\" in \"${ARGN}\" is not a GPU; write sm_86, 86 or 8.6.")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES archs)
  set(${result} ${archs} PARENT_SCOPE)
endfunction()

# rtdet_add_module(<bundle> <name> SOURCE file.cu [GROUP group] [TIERS sm:isa...] [ARCHS sm...]
#                  [DEFINES name=value...] [OPTIONS nvrtc-option...] [INCLUDE_DIRECTORIES dir...])
#
# Adds a module to a bundle: its source, PTX for each tier (50:6.0 unless given), and a cubin for
# each of ARCHS. A tier such as 90a:8.0 is for exactly that GPU.
function(rtdet_add_module bundle name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SOURCE;GROUP"
                        "TIERS;ARCHS;DEFINES;OPTIONS;INCLUDE_DIRECTORIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCE)
    message(FATAL_ERROR "rtdet_add_module(${bundle} ${name}) needs SOURCE, and only known keywords.")
  endif()
  get_property(nvrtcs GLOBAL PROPERTY RTDET_NVRTCS)
  if(NOT nvrtcs)
    rtdet_find_nvrtc(nvrtcs)
    set_property(GLOBAL PROPERTY RTDET_NVRTCS ${nvrtcs})
  endif()
  if(NOT arg_TIERS)
    set(arg_TIERS 50:6.0)
  endif()
  if(NOT arg_GROUP)
    set(arg_GROUP ${name})
  endif()
  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  rtdet_normalize_archs(cubins ${arg_ARCHS})

  set(arguments name=${name} group=${arg_GROUP} option=--std=c++14)
  if(RTDET_IMAGE_STORE)
    list(APPEND arguments store=${RTDET_IMAGE_STORE})
  endif()
  foreach(folder ${arg_INCLUDE_DIRECTORIES})
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND arguments include=${folder})
  endforeach()
  list(TRANSFORM nvrtcs PREPEND nvrtc=)
  list(TRANSFORM cubins PREPEND cubin=)
  list(TRANSFORM arg_TIERS PREPEND tier=)
  list(TRANSFORM arg_DEFINES PREPEND option=-D)
  list(TRANSFORM arg_OPTIONS PREPEND option=)

  set(part ${CMAKE_CURRENT_BINARY_DIR}/${bundle}.${name}.part)
  add_custom_command(
    OUTPUT ${part} DEPFILE ${part}.d DEPENDS rtdet::pack ${arg_SOURCE}
    COMMAND rtdet::pack compile ${part} ${part}.d ${arg_SOURCE} ${arguments} ${nvrtcs} ${cubins}
            ${arg_TIERS} ${arg_DEFINES} ${arg_OPTIONS}
    COMMENT "Compiling module ${name}" VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY RTDET_PARTS_${bundle} ${part})
endfunction()

# rtdet_embed_bundle(<target> <bundle>)
#
# Writes the modules that this folder has added to <bundle>.bundle, and compiles that into the
# target as `const void *const <bundle>` and `const size_t <bundle>_size`.
function(rtdet_embed_bundle target bundle)
  get_property(parts DIRECTORY PROPERTY RTDET_PARTS_${bundle})
  if(NOT parts)
    message(FATAL_ERROR "The bundle ${bundle} has no module in this folder: use rtdet_add_module.")
  endif()
  if(NOT RTDET_ZSTD_LEVEL)
    set(RTDET_ZSTD_LEVEL 9)
  endif()
  set(settings level=${RTDET_ZSTD_LEVEL})
  # Only the highest levels are slow enough to be worth a bundle's room in the store.
  if(RTDET_IMAGE_STORE AND RTDET_ZSTD_LEVEL GREATER 15)
    list(APPEND settings store=${RTDET_IMAGE_STORE})
  endif()
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${bundle})
  add_custom_command(
    OUTPUT ${stem}.bundle ${stem}.bundle.c DEPENDS rtdet::pack ${parts}
    COMMAND rtdet::pack link ${stem}.bundle ${stem}.bundle.c ${bundle} ${settings} ${parts}
    COMMENT "Linking bundle ${bundle}" VERBATIM)
  target_sources(${target} PRIVATE ${stem}.bundle.c)
endfunction()

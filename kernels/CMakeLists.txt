# generated/operators.cmake lists what the declarations give, by the functions below.
set(RTDET_OPS "" CACHE STRING "The operators whose GPU kernels are embedded; empty for all")
option(RTDET_TRIM_HOST "Leave out the host code too of the operators that are not in RTDET_OPS" OFF)

# What a family's operators share.
add_library(rtdet_operators OBJECT boxes/nms_call.c regions/sampling_call.c)
target_link_libraries(rtdet_operators PRIVATE rtdet_settings)
rtdet_api_sources(generated/table.c)

# Sets `embedded`, the operators that have kernels, and `built`, those that have host code.
macro(choose_operators)
  set(known ${ARGN})
  string(REGEX MATCHALL "[^,; ]+" embedded "${RTDET_OPS}")
  foreach(operator ${embedded})
    if(NOT operator IN_LIST known)
      list(JOIN known ", " listed)
      message(FATAL_ERROR "RTDET_OPS names ${operator}, but the operators are: ${listed}")
    endif()
  endforeach()
  if(NOT embedded)
    set(embedded ${known})
  endif()
  set(built ${known})
  if(RTDET_TRIM_HOST)
    set(built ${embedded})
  endif()
  foreach(operator ${known})
    rtdet_api_sources(generated/${operator}.c)
    if(NOT operator IN_LIST built)
      set_source_files_properties(generated/${operator}.c DIRECTORY ${PROJECT_SOURCE_DIR}
                                  PROPERTIES COMPILE_DEFINITIONS RT_IS_ABSENT)
    endif()
  endforeach()
endmacro()

foreach(type f16 bf16 f32 f64)
  string(TOUPPER RT_${type} type_macro_${type})
endforeach()
# float32 whose matrix products may round their operands.
set(type_macro_tf32 RT_F32 RT_ALLOW_TF32)

function(operator_source operator source)
  if(operator IN_LIST built)
    target_sources(rtdet_operators PRIVATE ${source})
  endif()
endfunction()

# Compiles `source` once for each of the types that follow.
function(operator_host_source operator source)
  if(NOT operator IN_LIST built)
    return()
  endif()
  foreach(type ${ARGN})
    if(NOT TARGET rtdet_host_${type})
      add_library(rtdet_host_${type} OBJECT)
      target_compile_definitions(rtdet_host_${type} PRIVATE RT_TYPE=${type_macro_${type}})
      target_link_libraries(rtdet_host_${type} PRIVATE rtdet_settings)
    endif()
    target_sources(rtdet_host_${type} PRIVATE ${source})
  endforeach()
endfunction()

# Makes the module <name>_<type> for each type.
function(operator_modules operator name source)
  cmake_parse_arguments(PARSE_ARGV 3 arg EARLY_CUBINS "" "TYPES;DEFINES;HIGHER_TIERS")
  if(NOT operator IN_LIST embedded)
    return()
  endif()
  cmake_path(ABSOLUTE_PATH source)
  set(tiers 50:6.0 ${arg_HIGHER_TIERS})
  foreach(type ${arg_TYPES})
    rtdet_normalize_archs(archs ${RTDET_ARCHS})
    # float64 is for checking gradients, and not worth its cubins' size.
    if(type STREQUAL f64)
      set(archs)
    elseif(NOT arg_EARLY_CUBINS)
      list(REMOVE_ITEM archs 50 60 70)
    endif()
    set(defines RT_MODULE=${name}_${type} RT_TYPE=${type_macro_${type}} ${arg_DEFINES})
    rtdet_add_module(rt_operators ${name}_${type} GROUP ${operator} SOURCE ${source}
                     TIERS ${tiers} ARCHS ${archs} DEFINES ${defines}
                     INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
    # The tests compile the same for the emulated driver.
    set_property(GLOBAL APPEND PROPERTY RTDET_MODULES ${name}_${type})
    foreach(property source defines tiers)
      set_property(GLOBAL PROPERTY RTDET_${name}_${type}_${property} ${${property}})
    endforeach()
  endforeach()
endfunction()

include(generated/operators.cmake)
rtdet_embed_bundle(rtdet_operators rt_operators)

get_property(object_libraries DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
set(RTDET_OPERATOR_OBJECTS ${object_libraries} PARENT_SCOPE)

# Each operator's folder has an operator.cmake, which calls the three functions below.
set(operators box_iou box_iou_rotated deform_conv deform_roi_pool focal_loss ms_deform_attn nms
    nms_rotated roi_align roi_align_lattice roi_align_rotated roi_crop roi_pool soft_nms)

set(RTDET_OPS "" CACHE STRING "The operators whose GPU kernels are embedded; empty for all")
option(RTDET_TRIM_HOST "Leave out the host code too of the operators that are not in RTDET_OPS" OFF)
string(REGEX MATCHALL "[^,; ]+" embedded "${RTDET_OPS}")
foreach(operator ${embedded})
  if(NOT operator IN_LIST operators)
    list(JOIN operators ", " known)
    message(FATAL_ERROR "RTDET_OPS names ${operator}, but the operators are: ${known}")
  endif()
endforeach()

set(built ${operators})
if(RTDET_TRIM_HOST AND embedded)
  set(built ${embedded})
  list(REMOVE_DUPLICATES built)
  include(${PROJECT_SOURCE_DIR}/cmake/AbsentOperators.cmake)
  rtdet_define_absent_operators(KNOWN ${operators} PRESENT ${built})
endif()

# What several operators use.
add_library(rtdet_operators OBJECT ../ops/check.c ../ops/gpu_call.c boxes/box_pairs_check.c
            boxes/nms_call.c regions/roi_check.c regions/sampling_call.c)
target_link_libraries(rtdet_operators PRIVATE rtdet_settings)
rtdet_api_sources(../ops/own_bundle.c)

foreach(type f16 bf16 f32 f64)
  string(TOUPPER RT_${type} type_macro_${type})
endforeach()

# float32 whose matrix products may round their operands.
set(type_macro_tf32 RT_F32 RT_ALLOW_TF32)

function(operator_sources)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  rtdet_api_sources(${ARGN})
endfunction()

# Compiles `source` once for each type.
function(operator_host_version source)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" TYPES)
  foreach(type ${arg_TYPES})
    if(NOT TARGET rtdet_host_${type})
      add_library(rtdet_host_${type} OBJECT)
      target_compile_definitions(rtdet_host_${type} PRIVATE RT_TYPE=${type_macro_${type}})
      target_link_libraries(rtdet_host_${type} PRIVATE rtdet_settings)
    endif()
    target_sources(rtdet_host_${type} PRIVATE ${folder}/${source})
  endforeach()
endfunction()

# Makes the module <family>_<type> from <family>.cu for each type. With VARIANT NAME MACRO, it is
# <family>_<NAME>_<type>, and MACRO is defined.
function(operator_modules family)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "TYPES;HIGHER_TIERS;VARIANT")
  if(embedded AND NOT operator IN_LIST embedded)
    return()
  endif()
  set(source ${folder}/${family}.cu)
  if(arg_VARIANT)
    list(POP_FRONT arg_VARIANT variant)
    string(APPEND family _${variant})
  endif()
  set(tiers 50:6.0 ${arg_HIGHER_TIERS})
  foreach(type ${arg_TYPES})
    # float64 is for checking gradients, and not worth its cubins' size.
    set(archs ${RTDET_ARCHS})
    if(type STREQUAL f64)
      set(archs)
    endif()
    set(defines RT_MODULE=${family}_${type} RT_TYPE=${type_macro_${type}} ${arg_VARIANT})
    rtdet_add_module(rt_operators ${family}_${type} GROUP ${operator} SOURCE ${source}
                     TIERS ${tiers} ARCHS ${archs} DEFINES ${defines}
                     INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR})
    # The tests compile the same for the emulated driver.
    set_property(GLOBAL APPEND PROPERTY RTDET_MODULES ${family}_${type})
    foreach(property source defines tiers)
      set_property(GLOBAL PROPERTY RTDET_${family}_${type}_${property} ${${property}})
    endforeach()
  endforeach()
endfunction()

foreach(operator ${built})
  file(GLOB folder */${operator})
  include(${folder}/operator.cmake)
endforeach()
rtdet_embed_bundle(rtdet_operators rt_operators)

get_property(object_libraries DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
set(RTDET_OPERATOR_OBJECTS ${object_libraries} PARENT_SCOPE)

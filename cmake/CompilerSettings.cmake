set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# So that a build can be copied to the machine that has the GPU.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Without -ffp-contract=off, the host could decide otherwise than a GPU about the same boxes.
# Without -fno-trapping-math, GCC vectorizes no loop that chooses between two results.
# -Wpedantic and -Wvla keep out what MSVC lacks.
if(MSVC)
  add_compile_options(/fp:precise /utf-8)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-trapping-math
                      "$<$<COMPILE_LANGUAGE:C>:-Wconversion;-Wpedantic;-Wstrict-prototypes;-Wvla>")
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC clears a call's structs with `rep stos`, which is slow to start.
  add_compile_options($<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()
if(MINGW)
  # Its isfinite and isnan convert to float in a branch that is not taken.
  add_compile_options(-Wno-float-conversion)
endif()
if(RTDET_WERROR)
  add_compile_options($<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
endif()
if(RTDET_SANITIZE)
  add_compile_options(-fsanitize=${RTDET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RTDET_SANITIZE})
endif()

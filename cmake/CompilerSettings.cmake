set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# So that a build can be copied to the machine that has the GPU.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Without -ffp-contract=off, the host could decide otherwise than a GPU about the same boxes.
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off
                    "$<$<COMPILE_LANGUAGE:C>:-Wconversion;-Wstrict-prototypes>")
if(RTDET_WERROR)
  add_compile_options(-Werror)
endif()
if(RTDET_SANITIZE)
  add_compile_options(-fsanitize=${RTDET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RTDET_SANITIZE})
endif()

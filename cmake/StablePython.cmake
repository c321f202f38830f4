# rtdet_stable_python: what an extension needs to load in every Python from 3.7 on. Free-threaded
# Python has no stable ABI, so there it loads in the one version that it is built for.
set(RTDET_PYTHON_INCLUDE "" CACHE PATH "The folder of Python.h. Empty: that of the Python found.")

add_library(rtdet_stable_python INTERFACE)

set(headers ${RTDET_PYTHON_INCLUDE})
if(NOT headers AND NOT (WIN32 AND CMAKE_CROSSCOMPILING))
  find_package(Python 3.7 REQUIRED COMPONENTS Interpreter Development.Module)
  set(headers ${Python_INCLUDE_DIRS})
elseif(NOT EXISTS "${headers}/Python.h")
  message(FATAL_ERROR "RTDET_PYTHON_INCLUDE must name the folder of the target's Python.h.")
endif()
target_include_directories(rtdet_stable_python SYSTEM INTERFACE ${headers})

set(is_free_threaded)
foreach(folder ${headers})
  if(NOT is_free_threaded AND EXISTS ${folder}/pyconfig.h)
    file(STRINGS ${folder}/pyconfig.h is_free_threaded REGEX "^#define Py_GIL_DISABLED 1")
  endif()
endforeach()
if(NOT is_free_threaded)
  target_compile_definitions(rtdet_stable_python INTERFACE Py_LIMITED_API=0x03070000)
endif()

if(WIN32)
  set(RTDET_EXTENSION_SUFFIX .pyd)
  target_link_libraries(rtdet_stable_python INTERFACE ${headers}/../libs/python3.lib)
  # Python's headers define it only for MSVC.
  target_compile_definitions(rtdet_stable_python INTERFACE $<$<BOOL:${MINGW}>:MS_WIN64>)
elseif(is_free_threaded)
  set(RTDET_EXTENSION_SUFFIX .so)
else()
  set(RTDET_EXTENSION_SUFFIX .abi3.so)
endif()

# cmake -B build -DCMAKE_PREFIX_PATH=<where ONNX Runtime is>
cmake_minimum_required(VERSION 3.22)
project(run_model LANGUAGES CXX)

# Nothing of rtdet's is linked: ONNX Runtime loads its library by path.
find_path(ORT_INCLUDE onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ORT_LIBRARY onnxruntime REQUIRED)
add_executable(run_model run_model.cpp)
target_compile_features(run_model PRIVATE cxx_std_17)
target_include_directories(run_model SYSTEM PRIVATE ${ORT_INCLUDE})
target_link_libraries(run_model PRIVATE ${ORT_LIBRARY})

# cmake -S . -B build "-DCMAKE_PREFIX_PATH=/path/to/libtorch;/path/to/rtdet"
cmake_minimum_required(VERSION 3.22)
project(run_model LANGUAGES C CXX)

find_package(Torch 2.10 REQUIRED)
find_package(rtdet REQUIRED)

add_executable(run_model run_model.cpp)
target_link_libraries(run_model PRIVATE ${TORCH_LIBRARIES} rtdet::torch)

enable_language(CXX)
add_subdirectory(emulator)

add_executable(probe probe/jobs.c probe/probe.c)
target_link_libraries(probe PRIVATE rtdet rtdet_insides)
rtdet_add_module(sample_bundle sample SOURCE probe/sample.cu TIERS 50:6.0 80:7.0 90:8.1 ARCHS 75 100)
rtdet_embed_bundle(probe sample_bundle)
add_twin(sample.all probe/sample_twin.cpp)
add_twin(scale.all probe/example_twin.cpp RTDET_TIER=50)

add_library(file_faults MODULE probe/file_faults.c)
target_compile_options(file_faults PRIVATE -fno-sanitize=all)
target_link_options(file_faults PRIVATE -fno-sanitize=all)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS})

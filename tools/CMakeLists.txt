# rtdet-cache reaches the kernels through librtdet's public API. For the cache's files it has its own
# copy of the runtime, which keeps those calls out of the API.
add_executable(rtdet-cache cache/arguments.c cache/doctor.c cache/doctor_files.c cache/entries.c
               cache/fatbin.c cache/main.c cache/output.c cache/self_test.c cache/warm.c)
target_link_libraries(rtdet-cache PRIVATE rtdet rtdet_insides rtdet_program)
set_target_properties(rtdet-cache PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(RTDET_TESTS)
  add_executable(call_cost benchmark/call_cost.c)
  target_link_libraries(call_cost PRIVATE rtdet rtdet_insides)
endif()

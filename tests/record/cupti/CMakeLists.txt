# A fake libcupti and a job for each CUDA release, built against its headers: build/fakes/cupti12/job.
foreach(release 12 13)
  if(NOT CUDA${release}_FOLDER)
    continue()
  endif()
  set(folder ${CMAKE_BINARY_DIR}/fakes/cupti${release})
  add_library(fake_cupti${release} SHARED fake_cupti.cpp)
  set_target_properties(fake_cupti${release} PROPERTIES OUTPUT_NAME cupti SOVERSION ${release}
                                                        LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_include_directories(fake_cupti${release} SYSTEM PUBLIC ${CUDA${release}_FOLDER}/include)
  target_compile_definitions(fake_cupti${release}
                             PRIVATE REAL_CUPTI="${CUDA${release}_FOLDER}/lib/libcupti.so.${release}")
  add_executable(cuda_job${release} job.cpp)
  set_target_properties(cuda_job${release} PROPERTIES OUTPUT_NAME job RUNTIME_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(cuda_job${release} PRIVATE fake_cupti${release})
  add_dependencies(fakes cuda_job${release})
endforeach()

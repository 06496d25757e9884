find_package(GTest REQUIRED)

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS */*.cpp)
add_executable(tests ${TEST_SOURCES})
compile_by_folder(tests)
set_target_properties(tests PROPERTIES OUTPUT_NAME accelscope-tests)
target_include_directories(tests PRIVATE .)
target_compile_options(tests PRIVATE -O0) # The work is done in the core, and this compiles faster.
target_link_libraries(tests PRIVATE accelscope_server accelscope_dump GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)
add_dependencies(tests accelscope make-example fake_drivers)

find_path(CUDA_HEADERS cuda.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include)
if(CUDA_HEADERS)
  target_include_directories(tests SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

# One library under each driver's name: LD_LIBRARY_PATH=build/fakes/cuda makes a machine with GPUs.
file(GLOB FAKE_SOURCES CONFIGURE_DEPENDS link/fakes/*.cpp)
add_library(fake_drivers MODULE ${FAKE_SOURCES})
compile_by_folder(fake_drivers)
set_target_properties(fake_drivers PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fakes)
target_include_directories(fake_drivers PRIVATE . ../src)
foreach(name cuda/libcuda.so.1 cuda/libnvidia-ml.so.1 ascend/libascendcl.so ascend/libdcmi.so)
  cmake_path(GET name PARENT_PATH vendor)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/fakes/${vendor})
  file(CREATE_LINK ../libfake_drivers.so ${CMAKE_BINARY_DIR}/fakes/${name} SYMBOLIC)
endforeach()

include(GoogleTest)
gtest_discover_tests(tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} PROPERTIES TIMEOUT 600)

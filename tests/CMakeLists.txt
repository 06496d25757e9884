find_package(GTest REQUIRED)

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS */*.cpp)
add_executable(tests ${TEST_SOURCES})
compile_by_folder(tests)
set_target_properties(tests PROPERTIES OUTPUT_NAME accelscope-tests)
target_include_directories(tests PRIVATE .)
target_compile_options(tests PRIVATE -O0) # The work is done in the core, and this compiles faster.
target_link_libraries(tests PRIVATE accelscope_server accelscope_dump GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)
add_dependencies(tests accelscope make-example)

include(GoogleTest)
gtest_discover_tests(tests DISCOVERY_MODE PRE_TEST WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} PROPERTIES TIMEOUT 600)

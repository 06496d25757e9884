find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB TEST_SOURCES CONFIGURE_DEPENDS */*.cpp)
add_executable(tests ${TEST_SOURCES})
compile_by_folder(tests)
set_target_properties(tests PROPERTIES OUTPUT_NAME accelscope-tests)
target_include_directories(tests PRIVATE .)
target_compile_options(tests PRIVATE -O0) # The work is done in the core; this halves the compile time.
target_compile_definitions(tests PRIVATE BUILD_FOLDER="$<TARGET_FILE_DIR:accelscope>" SOURCE_FOLDER="${CMAKE_SOURCE_DIR}")
target_link_libraries(tests PRIVATE accelscope_core GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json)
add_dependencies(tests accelscope make-example)

include(GoogleTest)
gtest_discover_tests(tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)

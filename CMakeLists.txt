cmake_minimum_required(VERSION 3.25)
file(STRINGS src/base/version.h version REGEX kVersion)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(accelscope VERSION ${version} LANGUAGES CXX)

option(ACCELSCOPE_TESTS "Build the tests" OFF)
option(ACCELSCOPE_WERROR "Treat warnings as errors" OFF)
set(ACCELSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, as given to -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths, every checkout shares the cached objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

# g++ 12 reports overlaps inside std::string (GCC bug 105329) and reads of an empty std::optional (80635) that
# cannot happen, and takes a folder's sources for headers.
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized;-Wno-subobject-linkage>" $<$<BOOL:${ACCELSCOPE_WERROR}>:-Werror>)
add_compile_options(-ffile-prefix-map=${CMAKE_SOURCE_DIR}/=)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64) # Fused multiply-adds would round otherwise than x86-64 does.
  add_compile_options(-ffp-contract=off)
endif()
if(ACCELSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${ACCELSCOPE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -Og -g1)
  if(ACCELSCOPE_SANITIZE MATCHES address)
    # ASan finds these two kinds of fault anyway, and they are slow to compile.
    add_compile_options(-fno-sanitize=null,object-size -D_GLIBCXX_ASSERTIONS)
  endif()
  add_link_options(-fsanitize=${ACCELSCOPE_SANITIZE})
endif()

# scripts/portable-libraries writes a toolchain that sets this. All but the C library is then linked in, and hidden.
if(ACCELSCOPE_PORTABLE_LIBRARIES)
  include_directories(SYSTEM ${ACCELSCOPE_PORTABLE_LIBRARIES}/include)
  add_compile_options(-Wno-array-bounds -Wno-stringop-overflow -Wno-dangling-reference) # g++ 14 on fmt 9
  add_link_options(-static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE_LIBS REQUIRED IMPORTED_TARGET libisal libzstd liblz4 sqlite3 re2 libutf8proc hwloc)
pkg_check_modules(EDITLINE REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)

# Most of a small file's compile time goes into the standard headers, so each folder is compiled as one.
# Names in unnamed namespaces must therefore be unique within a folder.
function(compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# What runs inside a user's process. It brings no shared library of anyone else's along.
file(GLOB INJECT_SOURCES CONFIGURE_DEPENDS src/numeric/*.cpp src/inject/*.cpp src/inject/config/*.cpp
     src/inject/recording/*.cpp)
add_library(accelscope_inject STATIC ${INJECT_SOURCES})
compile_by_folder(accelscope_inject)
set_source_files_properties(src/numeric/kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(accelscope_dump SHARED src/inject/api/dump_api.cpp)
file(GLOB CUPTI_SOURCES CONFIGURE_DEPENDS src/inject/cupti/*.cpp)
add_library(accelscope_cupti MODULE ${CUPTI_SOURCES})
compile_by_folder(accelscope_cupti)
foreach(target accelscope_inject accelscope_dump accelscope_cupti)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_definitions(${target} PRIVATE FMT_HEADER_ONLY)
  target_include_directories(${target} PRIVATE src PUBLIC $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/include>)
endforeach()
set_target_properties(accelscope_dump PROPERTIES SOVERSION 1)
target_link_options(accelscope_dump PRIVATE LINKER:--version-script=${CMAKE_SOURCE_DIR}/src/inject/api/exports.map)
target_link_options(accelscope_cupti PRIVATE LINKER:--version-script=${CMAKE_SOURCE_DIR}/src/inject/cupti/exports.map
                                             LINKER:-z,nodelete)
foreach(target accelscope_dump accelscope_cupti)
  target_link_libraries(${target} PRIVATE accelscope_inject Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT ACCELSCOPE_SANITIZE) # A sanitizer's runtime comes with the program.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endforeach()
if(NOT ACCELSCOPE_SANITIZE) # A job can have loaded an older libstdc++ than ours.
  target_link_options(accelscope_cupti PRIVATE -static-libstdc++)
endif()

file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS src/*.cpp)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(cli|cli/dump|cli/bandwidth|server|python|numeric|inject|inject/[a-z]+)/[^/]*$")
add_library(accelscope_core STATIC ${CORE_SOURCES})
compile_by_folder(accelscope_core)
# bench/simulated_cores.cpp takes their place.
set_source_files_properties(src/base/parallel.cpp src/base/pipeline.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Python's module needs PIC. Hidden symbols keep the core as fast as it is without.
set_target_properties(accelscope_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(accelscope_core PUBLIC src)
target_link_libraries(accelscope_core PUBLIC accelscope_inject fmt::fmt PkgConfig::CORE_LIBS Threads::Threads
                                             simdjson::simdjson ${CMAKE_DL_LIBS}
                      PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(src/bandwidth/streaming.cpp src/profile/formats/chrome/patterns.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/bandwidth/cuda/kernels.ptx)
file(READ src/bandwidth/cuda/kernels.ptx PTX)
file(CONFIGURE OUTPUT generated/kernels.ptx.inc CONTENT [[R"ptx(@PTX@)ptx"]] @ONLY)
target_include_directories(accelscope_core PRIVATE ${CMAKE_BINARY_DIR}/generated)

include(cmake/python.cmake)
add_subdirectory(ui)

file(GLOB SERVER_SOURCES CONFIGURE_DEPENDS src/server/*.cpp)
add_library(accelscope_server STATIC ${SERVER_SOURCES})
compile_by_folder(accelscope_server)
target_link_libraries(accelscope_server PUBLIC accelscope_core
                      PRIVATE accelscope_assets PkgConfig::HTTPLIB nlohmann_json::nlohmann_json)

file(GLOB_RECURSE CLI_SOURCES CONFIGURE_DEPENDS src/cli/*.cpp)
add_executable(accelscope ${CLI_SOURCES})
compile_by_folder(accelscope)
target_link_libraries(accelscope PRIVATE accelscope_server spdlog::spdlog CLI11::CLI11 PkgConfig::EDITLINE
                                          nlohmann_json::nlohmann_json)
# Called by this name, it behaves as that program. The link is not installed, so that it hides no real one.
add_custom_command(TARGET accelscope POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink accelscope nvbandwidth)
add_dependencies(accelscope accelscope_cupti)

# Of the libraries that are compiled in.
set(LICENSES ${CMAKE_BINARY_DIR}/ui/licenses)
if(ACCELSCOPE_PORTABLE_LIBRARIES)
  list(APPEND LICENSES ${ACCELSCOPE_PORTABLE_LIBRARIES}/licenses)
endif()
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()

add_executable(make-example examples/make_example.cpp)
target_link_libraries(make-example PRIVATE fmt::fmt)

add_executable(simulated-cores EXCLUDE_FROM_ALL bench/simulated_cores.cpp $<TARGET_OBJECTS:accelscope>)
target_link_libraries(simulated-cores PRIVATE $<TARGET_PROPERTY:accelscope,LINK_LIBRARIES>)

add_executable(baseline EXCLUDE_FROM_ALL bench/baseline.cpp)
target_link_libraries(baseline PRIVATE simdjson::simdjson PkgConfig::CORE_LIBS)

# Without libFuzzer this cannot be linked; it is declared all the same, so that it is linted.
if(ACCELSCOPE_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/fuzzer.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE accelscope_core)

if(ACCELSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Bundles the page and compiles it into the program.
find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

set(installed ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
file(GLOB_RECURSE PAGE_SOURCES CONFIGURE_DEPENDS src/*)
set(licenses ${CMAKE_CURRENT_BINARY_DIR}/licenses/viewer)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/licenses)

add_custom_command(OUTPUT ${generated} BYPRODUCTS ${licenses}
                   COMMAND test ${installed} -nt package-lock.json || ${NPM} ci --ignore-scripts --include=dev
                   COMMAND ${NODE} build.js ${generated} ${licenses}
                   DEPENDS package-lock.json build.js tsconfig.json ${PAGE_SOURCES} ${CMAKE_SOURCE_DIR}/docs/queries.md
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                   COMMENT "Bundling the viewer")

add_library(accelscope_assets STATIC ${generated})
target_include_directories(accelscope_assets PRIVATE ${CMAKE_SOURCE_DIR}/src)
target_compile_options(accelscope_assets PRIVATE -Wno-overlength-strings)
